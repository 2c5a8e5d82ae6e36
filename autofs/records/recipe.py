"""A recipe: the configuration of a pipeline, from tokenization to the classifier."""

import json
from typing import Any

from autofs.features import MIN_TEXT_COUNT
from autofs.methods import Method, get_method, list_methods

_UNLIMITED_TERM_COUNT = 1_000_000_000

# The keys that are not a method's hyperparameters, with their neutral values.
DEFAULT_CHOICES: dict[str, Any] = {
    "terms": "words",
    "lead": 0,
    "min_df": MIN_TEXT_COUNT,
    "max_df": 1.0,
    "scorer": "ig",
    "combine": "max",
    "selector": "top-k",
    "k": _UNLIMITED_TERM_COUNT,
    "weighting": "log-tf-idf",
    "norm": "l2",
    "length_power": 0,
    "length_features": False,
    "reducer": None,
    "clusters": None,
    "classifier": "linear-svm",
    "distil": False,
    "balance": 0,
}
PRECISIONS = (4, 8)
"""The bits of a quantized weight."""
RANKING_KEYS = ("terms", "min_df", "max_df", "scorer", "combine")


class Recipe(dict[str, Any]):
    """Flat JSON data: the keys of DEFAULT_CHOICES, and hyperparameters as `method.hyperparameter`.

    A recipe whose weights are quantized also has the key `precision`. A `kind` is one of `methods.KINDS`.
    """

    @classmethod
    def from_choices(cls, **choices: Any) -> "Recipe":
        return cls(DEFAULT_CHOICES | choices)

    def get_method(self, kind: str) -> Method:
        return get_method(kind, self[kind])

    def get_hyperparameters(self, kind: str) -> dict[str, Any]:
        method = self.get_method(kind)
        return {name: self.get(f"{method.name}.{name}", default) for name, default in method.defaults.items()}

    def call_method(self, kind: str, *inputs: Any) -> Any:
        """Call the method of `kind` on `inputs`, with this recipe's hyperparameters."""
        method = self.get_method(kind)
        output = method(*inputs, **self.get_hyperparameters(kind))
        if kind != "classifier" or method.is_built_in:
            return output
        from autofs.methods.classifiers._estimator_conversion import prepare_plugin_output

        return prepare_plugin_output(method.name, output)

    def uses_distillation(self, kind: str) -> bool:
        """Return whether the method of `kind` is trained on a teacher's probabilities."""
        if kind == "classifier" and self["reducer"]:
            return False
        return bool(self["distil"]) and self.get_method(kind).accepts_soft

    @property
    def precision(self) -> int | None:
        """The bits of each weight, one of PRECISIONS, or None if the weights are not quantized."""
        return self.get("precision")

    @property
    def max_size(self) -> int:
        """The largest size that may be requested of the selector."""
        return int(min(self["k"], self["clusters"]) if self.get_method("selector").clusters else self["k"])

    @property
    def pool(self) -> int | None:
        """The number of top-ranked terms that the selector receives, or None for all."""
        selector = self.get_method("selector")
        return self["k"] if selector.clusters else self.get_hyperparameters("selector").get("pool", selector.pool)

    @property
    def seed_recipe(self) -> "Recipe | None":
        """The recipe whose subsets this one's genetic selector starts from, if any."""
        seed_selector = self.get_hyperparameters("selector").get("seeds")
        return Recipe(self, selector=seed_selector) if self["selector"] == "nsga2" else None

    @property
    def keeps_documents(self) -> bool:
        """Whether the fitted model stores vectors of training documents. Its methods need not be registered."""
        declared = {(method.kind, method.name) for method in list_methods() if method.keeps_documents}
        return any(
            (kind, self[kind]) in declared or self.get(f"{self[kind]}.keeps_documents")
            for kind in ("reducer", "classifier")
        )

    @property
    def key(self) -> str:
        """A cache key that is equal for equal recipes."""
        return json.dumps(self, sort_keys=True)

    @property
    def ranking_key(self) -> str:
        """A cache key that is equal for recipes whose scorers rank the terms identically."""
        lead = self["lead"] if self.get_method("scorer").pool else 0
        return json.dumps([[self[name] for name in RANKING_KEYS], self.get_hyperparameters("scorer"), lead])

    @property
    def path_key(self) -> str:
        """A cache key that is equal for recipes whose selectors return the same subsets."""
        selector = self.get_method("selector")
        if selector.wrapper:
            return self.key
        max_size = None if selector.extends else self.max_size
        options = [self["lead"], self["balance"], self.uses_distillation("selector"), self.pool, max_size]
        return json.dumps([self.ranking_key, selector.name, self.get_hyperparameters("selector"), options])


BASELINE_RECIPE = Recipe.from_choices()
