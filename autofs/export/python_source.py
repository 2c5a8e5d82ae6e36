"""The code that a Python export embeds, extracted from the runtime's own modules."""

import ast
import base64
import re
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import autofs.runtime
from autofs.export.python_minifier import minify_module, resolve_conditions
from autofs.export.standalone import StandalonePredictor
from autofs.export.standalone_columns import ColumnPredictor

LINE_WIDTH = 120
# In dependency order. They share one namespace in the export, which keeps only what it references.
_MODULES = (
    "runtime/cells",
    "runtime/inputs",
    "runtime/text/markup",
    "runtime/text/tokenizer",
    "runtime/text/terms",
    "runtime/text/matcher",
    "runtime/formulas",
    "runtime/evidence",
    "runtime/packing",
    "export/standalone",
    "export/standalone_columns",
)
_MATRIX_KEYS = {"LinearMap": "weights", "Trees": "values"}
_PUBLIC_NAMES = frozenset({"CLASSES", "InputError", "TERMS", "predict", "predict_proba"})
_ENTRY_POINTS = """
class InputError(TypeError, ValueError):
    pass

CLASSES = MODEL["classifier"]["classes"]
TERMS = MODEL["counter"]["terms"]
predictor = {predictor_class}(MODEL, {root})

def predict(texts):
    return predictor.map_texts(predictor.select_labels, texts)

def predict_proba(texts):
    return predictor.map_texts(predictor.compute_probabilities, texts)
"""
_MAIN_TEMPLATE = """
if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit("This takes no arguments. Give it {description} on standard input.")
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    sys.stdout.reconfigure(encoding="utf-8")
    for {row} in {rows}:
        (label,) = predict([{row}])
        print(label if isinstance(label, str) and label.isprintable() else repr(label))
"""
_TEXT_MAIN = _MAIN_TEMPLATE.format(description="one text a line", row="line", rows="sys.stdin")
_TABLE_MAIN = "\nimport csv\n" + _MAIN_TEMPLATE.format(
    description="CSV with a header", row="record", rows="csv.DictReader(sys.stdin)"
)
_IMPORT = re.compile(r"^(?:import|from) \S+.*\n", re.MULTILINE)


class StemmerSource(NamedTuple):
    class_name: str
    code: str


def build_runtime_source(model: dict[str, Any], stemmer_class_name: str | None) -> str:
    """Return the minified code that `model`, from `encode_model`, uses. The code reads it as the constant MODEL."""
    root = f"lambda word: {stemmer_class_name}().stemWord(word)" if stemmer_class_name else "str"
    predictor_class = _get_predictor_class(model)
    entry_points = _ENTRY_POINTS.format(predictor_class=predictor_class.__name__, root=root)
    tree = ast.parse(
        _read_modules() + entry_points + (_TABLE_MAIN if predictor_class is ColumnPredictor else _TEXT_MAIN)
    )
    resolve_conditions(tree, _list_constants(model))
    return _minify_cached(ast.unparse(tree))


def _get_predictor_class(model: dict[str, Any]) -> type[StandalonePredictor]:
    return ColumnPredictor if model["counter"]["type"] == "FeatureReader" else StandalonePredictor


@cache
def _read_modules() -> str:
    """Return the source of _MODULES, without their imports of each other."""
    package_directory = Path(autofs.runtime.__file__).parents[1]
    sources = ((package_directory / f"{module}.py").read_text(encoding="utf-8") for module in _MODULES)
    statements = (statement for source in sources for statement in ast.parse(source).body)
    return "\n".join(
        ast.unparse(statement)
        for statement in statements
        if not (isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("autofs"))
    )


@lru_cache(32)
def _minify_cached(source: str) -> str:
    return minify_module(source, _PUBLIC_NAMES)


def _list_constants(model: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """For each class or function, list the values that some of its variables take, together, under `model`."""
    predictor = _get_predictor_class(model)(model, root=str)
    nodes = list(_iter_dicts([model["weighter"], model["reducer"], model["classifier"]]))
    return {
        "": [{"TYPE_CHECKING": False}],
        # Its other branch only speeds up long texts.
        "_mask_long_numbers": [{"text": "", "len": len, "_MIN_FAST_MASK_LENGTH": 1}],
        "StandalonePredictor": [{"self": predictor}],
        "TermMatcher": [{"self": predictor.matcher}],
        "Tokenizer": [{"self": predictor.matcher.tokenizer}],
        "normalize_text": [{"case_folding": model["counter"]["rules"]["case_folding"]}],
        "transform_frequency": [{"name": model["weighter"]["frequency"]}],
        "decode_numbers": [{"data": node} for node in nodes if node["type"] == "array"],
        "_compile_transform": [{"kind": node["type"]} for node in nodes],
        "_compile_linear_map": [
            {"layout": node[_MATRIX_KEYS[node["type"]]]["type"]} for node in nodes if node["type"] in _MATRIX_KEYS
        ],
    }


def _iter_dicts(value: Any) -> Iterator[dict[str, Any]]:
    """Yield the encoded components and arrays in `value`."""
    if isinstance(value, dict):
        yield value
        value = [] if value["type"] == "array" else list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _iter_dicts(item)


@cache
def build_stemmer_source(language: str, packed: bool = False) -> StemmerSource | None:
    """Return the installed Snowball stemmer for `language`, with its licence, or None if there is none."""
    spec = find_spec("snowballstemmer")
    module = f"{language}_stemmer.py"
    if not (spec and spec.origin and language.isidentifier() and Path(spec.origin).with_name(module).is_file()):
        return None
    paths = (Path(spec.origin).with_name(name) for name in ("among.py", "basestemmer.py", module))
    code = _IMPORT.sub("", "\n".join(path.read_text(encoding="utf-8") for path in paths))
    package = distribution("snowballstemmer")
    licence = next(file for file in package.files or () if file.name == "COPYING").read_text(encoding="utf-8")
    credit = f"The {language} stemmer of snowballstemmer {package.version}, without comments and unused methods."
    class_name = re.findall(r"class (\w+)\(BaseStemmer\)", code)[0]
    # Its names stay, so that they differ from the short ones of the runtime.
    code = minify_module(code, {class_name, "stemWord"}, shortens_names=False)
    if packed:
        credit += "\nIt is compressed, to keep this file small. Print _STEMMER to read it."
        compressed = zlib.compress(code.encode(), zlib.Z_BEST_COMPRESSION)
        literal = format_multiline_string(base64.b85encode(compressed).decode())
        expression = f'zlib.decompress(base64.b85decode("".join({literal}.split()))).decode()'
        code = f"import base64, zlib\n_STEMMER = {expression}\nexec(_STEMMER)"
    return StemmerSource(class_name, _format_comment(f"{credit}\n\n{licence.strip()}") + "\n\n" + code)


def format_multiline_string(base85: str) -> str:
    """Return `base85` as a triple-quoted literal. Its alphabet has no quote or backslash."""
    lines = (base85[start : start + LINE_WIDTH] for start in range(0, len(base85), LINE_WIDTH))
    return "\n".join(['"""', *lines]) + '"""'


def _format_comment(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in text.split("\n"))
