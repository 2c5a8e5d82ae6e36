"""The stored format of a model: which class each type tag denotes, and which attribute each key holds.

Tags and keys never change. To rename an attribute, change its entry in `attribute_by_key`. Released pickles also
name each class and its module, so those stay.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any

from autofs.errors import InputError
from autofs.runtime.metadata import ModelMetadata

# Format 2 added the keys `case_folding`, `allow_empty`, `evidence` and `min_confidence`, and class labels that are not
# strings.
FORMAT = 2


@dataclass(frozen=True)
class ComponentSchema:
    """How one built-in class is stored. `missing_values` fills the keys that an earlier format lacks.

    `record_classes` has the keys whose attribute is a record, stored through `to_dict`.
    """

    module: str
    class_name: str
    attribute_by_key: Mapping[str, str] = field(default_factory=dict)
    missing_values: Mapping[str, Any] = field(default_factory=dict)
    record_classes: Mapping[str, Any] = field(default_factory=dict)


def _map_keys(*keys: str, **attribute_by_key: str) -> dict[str, str]:
    """Map each of `keys` to the attribute of the same name. Pass `key="attribute"` where the names differ."""
    return {key: key for key in keys} | attribute_by_key


_COUNTER_KEYS = ("terms", "rules", "lead", "text_columns", "label_column", "weight_column")
SCHEMAS = {
    "Model": ComponentSchema(
        "model",
        "Model",
        _map_keys("counter", "weighter", "reducer", "classifier", about="metadata"),
        record_classes={"about": ModelMetadata},
    ),
    "TextRules": ComponentSchema(
        "counter",
        "TextRules",
        _map_keys("language", "roots", "banned", "stop_words", "strip", "html", "case_folding"),
        missing_values={"case_folding": "unicode"},
    ),
    "TermCounter": ComponentSchema(
        "counter", "TermCounter", _map_keys(*_COUNTER_KEYS), missing_values={"weight_column": ""}
    ),
    "FeatureReader": ComponentSchema(
        "columns", "FeatureReader", _map_keys(*_COUNTER_KEYS, "layout", "types", "categories")
    ),
    "InputLayout": ComponentSchema(
        "feature_table",
        "InputLayout",
        _map_keys("width", "names", "feature_names", "categorical_names", "first_index", "has_fixed_width"),
    ),
    "ColumnEncoder": ComponentSchema(
        "encoder",
        "ColumnEncoder",
        _map_keys("indices", "fills", "is_logged", "centers", "scales", "lower", "upper")
        | _map_keys("indicator_indices", "indicator_values"),
    ),
    "Weighter": ComponentSchema(
        "weighter",
        "Weighter",
        _map_keys(
            "frequency", "factors", "norm", "mean_length", "length_power", "length_features", "k1", "b", "encoder"
        ),
        missing_values={"encoder": None},
    ),
    "Classifier": ComponentSchema(
        "classifier",
        "Classifier",
        _map_keys(
            "scoring", "classes", "multilabel", "offsets", "scale", "shift", "allow_empty", "evidence", "min_confidence"
        ),
        missing_values={"allow_empty": False, "evidence": None, "min_confidence": 0.0},
    ),
    "Evidence": ComponentSchema(
        "evidence", "Evidence", _map_keys("codes", "step", "margin_weight", "bias", "odds_weight")
    ),
    "LinearMap": ComponentSchema("maps", "LinearMap", _map_keys("weights", "bias")),
    "Rectifier": ComponentSchema("maps", "Rectifier"),
    "Presence": ComponentSchema("maps", "Presence"),
    "Chain": ComponentSchema("maps", "Chain", _map_keys("parts")),
    "Sum": ComponentSchema("maps", "Sum", _map_keys("parts")),
    "Stock": ComponentSchema("maps", "Stock", _map_keys("estimator", "method", "needs_dense", "scikit_learn")),
    "Shares": ComponentSchema("shares", "Shares"),
    "Trees": ComponentSchema("trees", "Trees", _map_keys("roots", "columns", "thresholds", "children", "values")),
    "Neighbours": ComponentSchema("documents", "Neighbours", _map_keys("documents", "values", "default", "k")),
    "Kernel": ComponentSchema(
        "documents", "Kernel", _map_keys("documents", "then", "kind", "gamma", "offset", "degree")
    ),
}
_TAG_BY_PATH = {f"{__package__}.{schema.module}.{schema.class_name}": tag for tag, schema in SCHEMAS.items()}
_plugin_classes: dict[str, type] = {}


def check_format(format_number: int, subject: str) -> None:
    """Raise InputError if `format_number` is newer than FORMAT. `subject` starts the message."""
    if format_number > FORMAT:
        raise InputError(
            f"{subject} is in format {format_number}, and this autofs reads formats up to {FORMAT}. Upgrade autofs."
        )


def register_class(component_class: type) -> None:
    """Make a plugin's class loadable. Built-in classes are resolved through SCHEMAS alone."""
    if not component_class.__module__.startswith(f"{__package__}."):
        _plugin_classes[get_tag(component_class)] = component_class
        # Format 1 stored the class name alone. It also identifies a class whose script ran under another module name.
        _plugin_classes[component_class.__name__] = component_class


def get_tag(component_class: type) -> str:
    """Return the type tag of a class. A plugin's tag is `module.name`; no built-in tag contains a dot."""
    path = f"{component_class.__module__}.{component_class.__name__}"
    return _TAG_BY_PATH.get(path, path)


def is_builtin(component_class: type) -> bool:
    return get_tag(component_class) in SCHEMAS


def get_class(tag: str) -> Any:
    """Return the class that `tag` denotes. A plugin's module is never imported, as that would run its code."""
    schema = SCHEMAS.get(tag)
    if schema:
        return getattr(import_module(f"{__package__}.{schema.module}"), schema.class_name)
    class_name = tag.rpartition(".")[2]
    plugin_class = _plugin_classes.get(tag) or _plugin_classes.get(class_name)
    if plugin_class:
        return plugin_class
    raise InputError(
        f"This model has a component of type {tag!r}, which is not built in. Import the module that defines it first."
    )


def get_stored_fields(component: Any) -> dict[str, Any]:
    """Return a component's state by stored key. A plugin's keys are the names of its dataclass fields."""
    schema = SCHEMAS.get(get_tag(type(component)))
    if schema:
        values = {key: getattr(component, attribute) for key, attribute in schema.attribute_by_key.items()}
        return values | {key: values[key].to_dict() for key in schema.record_classes}
    return {definition.name: getattr(component, definition.name) for definition in fields(component)}


def get_init_arguments(component_class: type, stored_fields: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `stored_fields`, of any released format, to keyword arguments of `component_class`."""
    schema = SCHEMAS.get(get_tag(component_class))
    if schema is None:
        return dict(stored_fields)
    unknown_keys = sorted(stored_fields.keys() - schema.attribute_by_key.keys())
    if unknown_keys:
        raise ValueError(f"{schema.class_name} has no key {unknown_keys[0]!r}")
    migrated_fields = {**schema.missing_values, **stored_fields}
    for key, record_class in schema.record_classes.items():
        migrated_fields[key] = record_class.from_dict(migrated_fields[key])
    return {schema.attribute_by_key[key]: value for key, value in migrated_fields.items()}
