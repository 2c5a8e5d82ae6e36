"""Specializes `runtime.js` to one model."""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from autofs.export.components import iter_components, list_text_terms
from autofs.export.javascript import unicode
from autofs.export.javascript.minifier import minify, resolve_directives
from autofs.export.javascript.patterns import WHITE_SPACE_MEMBERS, translate_pattern
from autofs.runtime.cells import MAX_MAGNITUDE, MISSING_MARKERS, normalize_column_name
from autofs.runtime.columns import FeatureReader
from autofs.runtime.counter import TextRules
from autofs.runtime.evidence import MIN_EVIDENCE_LOGIT, MIN_ODDS
from autofs.runtime.formulas import LENGTH_LIMIT, POSITION_DECAY
from autofs.runtime.maps import Chain, LinearMap, Presence, Rectifier, Sum
from autofs.runtime.model import Model
from autofs.runtime.schema import get_stored_fields
from autofs.runtime.shares import Shares
from autofs.runtime.text import tokenizer
from autofs.runtime.text.terms import MAX_SHAPE_DIGITS, is_shape, parse_character_ngram
from autofs.runtime.trees import Trees
from autofs.runtime.weighter import Weighter

ArrayEmbedder = Callable[[np.ndarray], str]
"""Stores an array in the module, and returns the expression that decodes it."""

_RUNTIME_PATH = Path(__file__).with_name("runtime.js")
_COLUMNS_PATH = Path(__file__).with_name("columns.js")
_COLUMNS_DIRECTIVE = "// #include columns.js"
_PLACEHOLDER = re.compile(r"\$([A-Z][A-Z0-9_]*)")
_INTEGER = re.compile(r"\b\d+\b")
_BASIC_PLANE_END = 0x10000
_ELEMENTWISE_FUNCTIONS = {Presence: "binarize", Rectifier: "rectify", Shares: "normalizeShares"}
# `</script` and `<!--` end or alter an HTML script element; the rest are line terminators, or reorder or hide text.
_UNSAFE_IN_STRING = re.compile(r"<(?=[/!]|(?i:script))|[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


def format_literal(value: Any) -> str:
    """Return `value` as JSON that is also safe as JavaScript inside an HTML script element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE_IN_STRING.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def build_program(model: Model, embed_array: ArrayEmbedder, is_for_report: bool = False) -> str:
    """Return the minified code of `model`, which reads the constants CLASSES, TERMS and ARRAYS."""
    features = _list_features(model) | ({"report"} if is_for_report else set())
    expressions = _build_expressions(model, embed_array)
    if "decodeQuantized" in expressions["MAPS"]:
        features.add("quantized")
    literals = _build_unicode_literals() | _build_text_literals(model) | _build_number_literals(model)
    if isinstance(model.counter, FeatureReader):
        literals |= _build_column_literals(model.counter, model.weighter)

    def extract_literal(match: re.Match[str]) -> str:
        """Replace an array's index or size with a placeholder, so that models of any size share minified code."""
        name = f"INTEGER_{len(literals)}"
        literals[name] = match[0]
        return f"${name}"

    expressions = {name: _INTEGER.sub(extract_literal, expression) for name, expression in expressions.items()}
    source = _RUNTIME_PATH.read_text(encoding="utf-8")
    source = resolve_directives(source.replace(_COLUMNS_DIRECTIVE, _COLUMNS_PATH.read_text(encoding="utf-8")), features)
    # Expressions name the runtime's functions, so they are minified with it. Literals hold users' text, and are not.
    code = _minify_cached(_PLACEHOLDER.sub(lambda match: expressions.get(match[1], match[0]), source))
    return _PLACEHOLDER.sub(lambda match: literals[match[1]], code)


_minify_cached = lru_cache(32)(minify)


def _list_features(model: Model) -> set[str]:
    """Return the names for which `#if` in `runtime.js` holds."""
    terms = list_text_terms(model)
    rules = model.counter.rules
    weighter = model.weighter
    classifier = model.classifier
    reader = model.counter if isinstance(model.counter, FeatureReader) else None
    is_used = {
        "turkish": rules.case_folding == "turkish",
        "merges_dotless_i": rules.case_folding == "merge-i",
        "merges_dotted_i": rules.case_folding != "unicode",
        "removed_patterns": rules.banned or "urls" in rules.strip,
        "strips_numbers": "numbers" in rules.strip,
        "strips_punctuation": "punctuation" in rules.strip,
        "drops_tokens": rules.stop_words or set(rules.strip) - {"urls"},
        "character_ngrams": any(map(parse_character_ngram, terms)),
        "shapes": any(map(is_shape, terms)),
        "space": tokenizer.SPACE in terms,
        "has_respelled_terms": list(map(unicode.respell, terms)) != list(model.counter.terms),
        "columns": reader,
        "text": reader and reader.text_columns,
        "fixed_width": reader and reader.layout.has_fixed_width,
        "encoder": weighter.encoder,
        "lead": model.counter.lead and weighter.frequency != "binary",
        f"frequency_{weighter.frequency}": True,
        f"norm_{weighter.norm}": True,
        "factors": weighter.factors is not None,
        "length_features": weighter.length_features is not None,
        "network": any(isinstance(component, Rectifier) for component in iter_components(model)),
        "float32_scores": classifier.offsets.dtype == np.float32,
        "evidence": classifier.evidence,
        "min_confidence": classifier.min_confidence,
        "multilabel": classifier.multilabel,
        "allow_empty": classifier.multilabel and classifier.allow_empty,
    }
    return {name for name, value in is_used.items() if value}


def _build_expressions(model: Model, embed_array: ArrayEmbedder) -> dict[str, str]:
    maps: list[str] = []

    def compile_transform(transform: Any, values: str, indices: str) -> tuple[str, str]:
        """Return the expression of the output for the input `values`, and the further argument for its indices."""
        if isinstance(transform, LinearMap | Trees):
            maps.append(_compile_map(transform, embed_array))
            return f"maps[{len(maps) - 1}]({values}{indices})", ""
        if isinstance(transform, Chain):
            for part in transform.parts:
                values, indices = compile_transform(part, values, indices)
            return values, indices
        if isinstance(transform, Sum):
            total, *addends = (compile_transform(part, values, indices)[0] for part in transform.parts)
            for addend in addends:
                total = f"addVectors({total},{addend})"
            return total, ""
        return f"{_ELEMENTWISE_FUNCTIONS[type(transform)]}({values})", indices

    classifier_input = compile_transform(model.reducer or Chain([]), "values", ",indices")
    scores, _ = compile_transform(model.classifier.scoring, *classifier_input)
    evidence = model.classifier.evidence
    term_evidence = ""
    if evidence:
        term_evidence = f"maps[{len(maps)}]({''.join(classifier_input)})"
        maps.append(f"createDenseMap({embed_array(evidence.codes)},[0])")
    factors = model.weighter.factors
    encoder = model.weighter.encoder
    encoder_arrays = get_stored_fields(encoder).values() if encoder else ()
    return {
        "ENCODER": f"[{','.join(map(embed_array, encoder_arrays))}]",
        "SCORES": scores,
        "TERM_EVIDENCE": term_evidence,
        "MAPS": f"[{','.join(maps)}]",
        "FACTORS": "0" if factors is None else embed_array(factors),
        "OFFSETS": embed_array(model.classifier.offsets),
        "SHIFT": embed_array(model.classifier.shift),
    }


def _compile_map(transform: LinearMap | Trees, embed_array: ArrayEmbedder) -> str:
    if isinstance(transform, LinearMap):
        return _compile_linear_map(transform, embed_array)
    arrays = ",".join(map(embed_array, (transform.roots, transform.columns, transform.thresholds, transform.children)))
    return f"createTrees({arrays},{_compile_linear_map(LinearMap(transform.values), embed_array)})"


def _compile_linear_map(linear_map: LinearMap, embed_array: ArrayEmbedder) -> str:
    weights = linear_map.weights
    bias = f"new Float32Array({weights.shape[1]})" if linear_map.bias is None else embed_array(linear_map.bias)
    if not sparse.issparse(weights):
        return f"createDenseMap({embed_array(weights)},{bias})"
    matrix = sparse.csr_matrix(weights)
    arrays = ",".join(map(embed_array, (matrix.data, matrix.indices, matrix.indptr)))
    return f"createSparseMap({arrays},{bias})"


@cache
def _build_unicode_literals() -> dict[str, str]:
    """Return the regular expressions that every model shares, derived from those of the Python tokenizer."""
    letter = rf"(?!{translate_pattern(tokenizer.UNSPACED, respells=False)})[\p{{L}}\p{{N}}]"
    # By the time that numbers are masked, JavaScript's white space is Python's.
    long_number = translate_pattern(tokenizer.LONG_NUMBER).replace(WHITE_SPACE_MEMBERS, r"\s")
    basic_plane = "".join(map(chr, range(_BASIC_PLANE_END)))
    non_address_code_points = set(map(ord, tokenizer.NON_ADDRESS_CHARACTER.findall(basic_plane)))
    non_address_code_points -= set(unicode.get_respelling_table().values())
    non_decimal_digits = unicode.format_code_points(unicode.list_non_decimal_digits())
    return {
        "NEWER_CHARACTERS": f"/[{unicode.format_code_points(unicode.list_newer_code_points())}]/gu",
        "NEWER_CHARACTER_OFFSET": str(unicode.NEWER_CHARACTER_OFFSET),
        "WORD": rf"/(?:{letter}[\p{{M}}\u200c\u200d]*)+/u",
        "LONG_NUMBER": f"/{long_number}/gu",
        "ADDRESS": f"/({translate_pattern(tokenizer.ADDRESS)})/u",
        "NON_ADDRESS_CHARACTER": f"/[{unicode.format_code_points(non_address_code_points)}]/g",
        "NUMBER_TOKEN": rf"/^[D\p{{Nd}}{non_decimal_digits}]+$/u",
    }


def _format_regex(pattern: re.Pattern[str]) -> str:
    return f"/{translate_pattern(pattern)}/gu"


def _list_removed_patterns(rules: TextRules) -> list[re.Pattern[str]]:
    patterns = list(map(tokenizer.compile_banned_pattern, rules.banned))
    return [*patterns, tokenizer.WHOLE_URL] if "urls" in rules.strip else patterns


def _build_text_literals(model: Model) -> dict[str, str]:
    terms = list_text_terms(model)
    rules = model.counter.rules
    dropped_tokens = [*rules.stop_words, tokenizer.EMAIL] if "emails" in rules.strip else rules.stop_words
    character_ngrams = filter(None, map(parse_character_ngram, terms))
    return {
        "REMOVED_PATTERNS": f"[{','.join(map(_format_regex, _list_removed_patterns(rules)))}]",
        "DROPPED_TOKENS": format_literal(list(map(unicode.respell, dropped_tokens))),
        "RESPELLED_TERMS": format_literal(list(map(unicode.respell, terms))),
        "MAX_NGRAM_LENGTH": str(max(map(len, character_ngrams), default=0)),
    }


def _build_column_literals(reader: FeatureReader, weighter: Weighter) -> dict[str, str]:
    layout = reader.layout
    indices = np.flatnonzero(reader.types).tolist()
    categories = map(reader.categories.get, reader.column_names)
    input_columns = zip(indices, layout.get_positions(reader.column_names), categories, strict=True)
    text_names = list(map(normalize_column_name, reader.text_columns))
    return {
        "INPUT_COLUMNS": format_literal(list(input_columns)),
        "TEXT_COLUMNS": format_literal(list(zip(text_names, layout.get_positions(text_names), strict=True))),
        "INPUT_WIDTH": str(layout.width),
        "MISSING_MARKERS": format_literal(sorted(MISSING_MARKERS)),
        "MAX_MAGNITUDE": _format_number(MAX_MAGNITUDE),
        "FIRST_INDICATOR": str(len(reader.terms) + (0 if weighter.length_features is None else 2)),
    }


def _build_number_literals(model: Model) -> dict[str, str]:
    weighter = model.weighter
    classifier = model.classifier
    single_precision = {
        "LEAD": model.counter.lead,
        "MEAN_LENGTH": weighter.mean_length,
        "LENGTH_POWER": weighter.length_power,
        "K1": weighter.k1,
        "K1_PLUS_ONE": weighter.k1 + 1,
        "B": weighter.b,
        "ONE_MINUS_B": 1 - weighter.b,
    }
    numbers = {name: float(np.float32(value)) for name, value in single_precision.items()} | {
        "POSITION_DECAY": POSITION_DECAY,
        "LENGTH_LIMIT": LENGTH_LIMIT,
        "MAX_SHAPE_DIGITS": MAX_SHAPE_DIGITS,
        "NORM_POWER": 2 if weighter.norm == "l2" else 1,
        "SCALE": classifier.scale,
        "CLASS_COUNT": len(classifier.classes),
        "MIN_CONFIDENCE": classifier.min_confidence,
        "MIN_LOGIT": MIN_EVIDENCE_LOGIT,
        "MIN_ODDS": MIN_ODDS,
    }
    if classifier.evidence:
        numbers["EVIDENCE_BIAS"] = classifier.evidence.bias
        numbers["EVIDENCE_STEP"] = classifier.evidence.step
        numbers["MARGIN_WEIGHT"] = classifier.evidence.margin_weight
        numbers["ODDS_WEIGHT"] = classifier.evidence.odds_weight
    literals = {name: _format_number(value) for name, value in numbers.items()}
    if weighter.length_features is not None:
        for name, statistics in zip(("TOKEN", "CHARACTER"), weighter.length_features.T, strict=True):
            literals[f"{name}_STATISTICS"] = ",".join(map(_format_number, statistics))
    return literals


def _format_number(number: float) -> str:
    text = re.sub(r"^0(?=\.)", "", json.dumps(float(number)).removesuffix(".0"))
    return f"({text})" if text.startswith("-") else text
