import json
import random
import re
import runpy
import shutil
from dataclasses import replace

import numpy as np
import pytest

from autofs.errors import InputError
from autofs.export import export_bytes, find_unsupported_reason, load_model, write_export
from autofs.export.javascript.unicode import LATEST_UNICODE_VERSION, format_code_points, list_newer_code_points
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.decision import compute_confidence
from autofs.runtime.evidence import Evidence
from autofs.runtime.maps import Chain, LinearMap, Rectifier, Sum
from autofs.runtime.packing import quantize_array
from autofs.runtime.text.terms import format_character_ngram
from autofs.runtime.text.tokenizer import build_word_pattern, is_word
from autofs.runtime.weighter import Weighter

MAX_CODE_BYTES = 4000
MAX_PYTHON_CODE_BYTES = 8000
RECIPES = [
    {"classifier": "logistic", "weighting": "log-tf-idf-ratio", "norm": "length", "length_power": 0.35, "lead": 3},
    {"classifier": "mlp", "weighting": "log-tf-idf", "length_features": True, "lead": 5},
    {"classifier": "multinomial-nb", "weighting": "binary", "norm": "none"},
    {"classifier": "bernoulli-nb", "weighting": "tf"},
    {"classifier": "complement-nb", "weighting": "bm25", "norm": "l1", "lead": 1},
    {"classifier": "linear-svm", "reducer": "divisive", "clusters": 5},
]
FRAGMENTS = [
    *"refund Refund card the I ı İ i̇ K ſ ß ẞ ΟΔΟΣ ς ǰ ᾳ ŉ".split(),  # noqa: SIM905
    *"ﬁ ㎒ ½ ፩ ٣ 𝟗 Ꭰ ꭰ ᲀ 中 文 か ゙ 한 𐐀 😀 🇩 🇪 é ́ ’ ' * ~ _ D".split(),  # noqa: SIM905
    *"a@b.co @ . www. http:// https://www. 1 12 12345 555-123-4567 ( ) - <URL> </script> __proto__ ` ${".split(),  # noqa: SIM905
    *" " * 15,
    *"\n\r\t\x0b\x00\x1c\x7f\x85\xa0\u1680\u180e\u2028\u200b\u200d\u3000\ufeff\ud800\u0cf3\ua7cb\U0001e030\U00031350",
]
BANNED_PATTERNS = [
    *map(build_word_pattern, ["refund", "the card", "car*", "中", "ꭰ", "a@b.co"]),
    *(
        r"\bI\b",
        r"[A-Z]\d{2,}?",
        r"^\W",
        r"[^\W\d]{,2}\.$",
        r"(?P<x>ß|\N{EURO SIGN})\B",
        r"(?<=\s)[]*\-].",
        r"[^\S\n]{2}\Z",
    ),
]
RULES = {
    "default": TextRules(),
    "turkish": TextRules(case_folding="turkish"),
    "unicode": TextRules(case_folding="unicode"),
    "strip": TextRules(stop_words=["the", "Ꭰ"], strip=["urls", "emails", "numbers", "punctuation"]),
    **{f"ban{index}": TextRules(banned=BANNED_PATTERNS[index::4]) for index in range(4)},
}


@pytest.fixture
def assert_node_matches(predict_in_node):
    return lambda model, texts: assert_same_results(model, texts, predict_in_node(model, texts))


def assert_same_results(model, texts, results):
    labels, probabilities, classes, terms = results
    pipeline = model.pipeline()
    errors = np.abs(pipeline.predict_proba(texts) - probabilities).max(axis=1)
    assert [text for text, error in zip(texts, errors, strict=True) if not error < 2e-5] == []
    assert labels == pipeline.predict(texts).tolist()
    assert (classes, terms) == (model.classifier.classes, model.counter.terms)


def generate_texts(seed, count):
    rng = random.Random(seed)

    def draw_fragment():
        if rng.random() < 0.9:
            return rng.choice(FRAGMENTS)
        # JSON would join a low surrogate to a high one before it.
        return re.sub("[\udc00-\udfff]", "", chr(rng.randrange(rng.choice([0x600, 0x3400, 0x20000]))))

    return ["".join(draw_fragment() for _ in range(rng.randrange(14))) for _ in range(count)]


def make_random_map(rng, row_count, column_count):
    weights = rng.normal(size=(row_count + 1, column_count)).astype(np.float32) / 4
    return LinearMap(weights[1:], weights[0])


def build_sensitive_model(build_model, texts, rules):
    """Return a model whose probabilities depend on every token of `texts` and its position."""
    matcher = TermCounter([], rules).matcher
    terms = {"<START>", "<END>", "<SPACE>", "<NUMBER>", "<D>", "<DD>", "<DDDDD>"}
    for index, text in enumerate(texts):
        tokens = [*matcher.tokenize(text), "<END>"]
        terms.update(tokens, [" ".join(tokens[:2]), " ".join(tokens[-3:])])
        for word in filter(is_word, tokens[1:3]):
            ngram = f" {word} "[index % 3 :][: 2 + index % 5]
            terms.add(format_character_ngram(ngram) if ngram.strip() else word)
    counter = TermCounter(sorted(terms), rules, lead=3.0)
    weighter = Weighter("log", norm="l2", length_features=np.array([[1.5, 0.5], [0.4, 0.9]]))
    return build_model(counter, weighter, None, make_random_map(np.random.default_rng(0), len(terms) + 2, 3), "abc")


def remove_stems(model):
    terms = [term if term == "~" else term.replace("~", "*" if " " not in term else "") for term in model.counter.terms]
    unique_terms = [term if terms.index(term) == index else f"unused{index}" for index, term in enumerate(terms)]
    return replace(model, counter=replace(model.counter, terms=unique_terms))


def measure_code_bytes(model):
    """Return the export's size without the values of its constants, its Unicode table and its last comment."""
    source = export_bytes(model, "javascript").decode()
    source = source.replace(format_code_points(list_newer_code_points()), "")
    return len(re.sub(r"(?<=const )(CLASSES|TERMS|ARRAYS)=.*|(?<=autofs.load: ).*", r"\1=", source).encode())


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe["classifier"])
def test_javascript_export_matches_pickle(fit_model, texts, assert_node_matches, tmp_path, recipe):
    model = remove_stems(fit_model(**recipe))
    assert_node_matches(model, [*texts, *generate_texts(0, 50), None])
    assert export_bytes(load_model(tmp_path / "model.mjs"), "json") == export_bytes(model, "json")
    assert measure_code_bytes(model) <= MAX_CODE_BYTES


@pytest.mark.parametrize("name", RULES)
def test_javascript_export_tokenizes_random_unicode_as_python(build_model, assert_node_matches, name):
    texts = generate_texts(name, 1000)
    assert_node_matches(build_sensitive_model(build_model, texts, RULES[name]), texts)


def test_quantized_javascript_export_tokenizes_as_python(build_model, assert_node_matches):
    texts = generate_texts("quantized", 300)
    model = build_sensitive_model(build_model, texts, TextRules())
    model.classifier.scoring.weights = quantize_array(model.classifier.scoring.weights, 8)
    assert_node_matches(model, texts)


def test_javascript_export_distinguishes_chunks_with_equal_hashes(build_model, assert_node_matches):
    texts = ["bb a\u0163 bb", "a\u0163", "x  \x00 \x00x"]
    assert_node_matches(build_sensitive_model(build_model, texts, TextRules()), texts)


def test_javascript_export_tokenizes_each_code_point_as_python(build_model, assert_node_matches, run_node):
    if int(run_node("console.log(parseInt(process.versions.unicode))")) > LATEST_UNICODE_VERSION:
        pytest.skip("Node has a later Unicode version than LATEST_UNICODE_VERSION")
    assigned_in_node = run_node(
        "const codes = [...Array(0x20000).keys()].filter((code) => !/\\p{Cn}/u.test(String.fromCodePoint(code)));"
        "console.log(JSON.stringify(codes))"
    )
    # Of the large blocks of ideographs and syllables, a sample is enough.
    codes = [
        code for code in assigned_in_node if code % 50 == 0 or not (0x3400 < code < 0xA000 or 0xAC00 < code < 0xF900)
    ]
    codes += list_newer_code_points()[::50]
    texts = [" ".join(f"a{chr(code)}1" for code in codes[start : start + 32]) for start in range(0, len(codes), 32)]
    assert_node_matches(build_sensitive_model(build_model, texts, TextRules()), texts)


def test_javascript_export_breaks_rounding_ties_identically(build_model, assert_node_matches):
    terms = np.array(list("abcdefgh"))
    weights = np.random.default_rng(0).choice([0.1, 0.2, 0.3, 0.7], (8, 6)).astype(np.float32)
    model = build_model(
        TermCounter(terms.tolist(), TextRules()), Weighter("binary"), None, LinearMap(weights), "uvwxyz"
    )
    presence = (np.arange(256)[:, None] >> np.arange(8)) % 2
    assert_node_matches(model, [" ".join(terms[row > 0]) for row in presence])


@pytest.mark.parametrize(("classes", "allow_empty"), [([3, 1, -2, 0, 2**40], False), ([0.5, 1.0, 2.0, 3.0, 4.0], True)])
def test_javascript_export_keeps_multilabel_and_label_types(
    fit_model, texts, assert_node_matches, classes, allow_empty
):
    model = remove_stems(fit_model(classifier="linear-svm"))
    offsets = np.array([0.2, 0.4, 0.9, 0.7, -np.inf])
    classifier = replace(model.classifier, classes=classes, multilabel=True, allow_empty=allow_empty, offsets=offsets)
    model = replace(model, classifier=classifier)
    assert {1, 2} <= set(map(len, model.pipeline().predict(texts)))
    assert_node_matches(model, texts)


@pytest.mark.parametrize("multilabel", [False, True])
def test_exports_of_model_with_every_feature_match_and_fit_code_limits(
    build_model, texts, assert_node_matches, tmp_path, multilabel
):
    rng = np.random.default_rng(0)
    counter = TermCounter(["ref*", "<DD>", "<SPACE>", "my order"], TextRules(), lead=3.0)
    weighter = Weighter("log", rng.random(4, np.float32), "length", 9 + rng.random(), 0.35, rng.random((2, 2)))
    network = Chain([make_random_map(rng, 6, 20), Rectifier(), make_random_map(rng, 20, 3)])
    network.parts[0].weights = quantize_array(network.parts[0].weights, 4)
    model = build_model(counter, weighter, None, Sum([make_random_map(rng, 6, 3), network]), "abc", multilabel)
    codes = rng.integers(-127, 127, 6, np.int8)
    model.classifier.evidence = Evidence(codes, rng.random() / 50, rng.random(), bias=-1 / 3, odds_weight=0.35)
    probabilities = model.pipeline().predict_proba(texts)
    indicators = model.classifier.predict_indicators(model.transform(texts))
    confidence = compute_confidence(indicators, probabilities, multilabel)
    model = model.with_min_confidence(round(float(np.median(confidence)), 3))
    assert 0.2 < np.mean([label is None for label in model.pipeline().predict(texts)]) < 0.8

    assert_node_matches(model, texts)
    assert measure_code_bytes(model) <= MAX_CODE_BYTES

    write_export(model, tmp_path / "model.py")
    names = runpy.run_path(str(tmp_path / "model.py"))
    assert_same_results(
        model, texts, [names["predict"](texts), names["predict_proba"](texts), names["CLASSES"], names["TERMS"]]
    )
    assert len(re.sub(rb"(?s)(?<=MODEL = ).*?\n}", b"", export_bytes(model, "python"))) <= MAX_PYTHON_CODE_BYTES
    for name in ("model.mjs", "model.py"):
        assert export_bytes(load_model(tmp_path / name), "json") == export_bytes(model, "json")


def test_javascript_export_rejects_one_text(fit_model, run_node, tmp_path):
    write_export(remove_stems(fit_model(classifier="linear-svm")), tmp_path / "model.mjs")
    script = "const { predict } = await import('%s'); try { predict('a') } catch (e) { console.log(`\"${e}\"`) }"
    assert run_node(script % (tmp_path / "model.mjs").as_uri()) == "TypeError: texts must be an array of strings"


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        (TextRules(html=["text"]), "reads HTML"),
        (TextRules(banned=[r"(a)\1"]), "a backreference"),
        (TextRules(banned=["a++"]), "a possessive quantifier"),
        (TextRules(banned=["(?s:a.)"]), r"starts with \(\?s"),
        (TextRules(banned=["b(a|)*"]), "can match the empty text"),
        (TextRules(banned=[r"\b"]), "can be empty"),
    ],
)
def test_javascript_export_rejects_untranslatable_rules(fit_model, rules, reason):
    model = remove_stems(fit_model(classifier="linear-svm"))
    with pytest.raises(InputError, match=reason):
        export_bytes(replace(model, counter=replace(model.counter, rules=rules)), "javascript")


def test_find_unsupported_reason_names_stems_classifier_and_large_labels(fit_model):
    model = fit_model(classifier="linear-svm")
    assert "stems" in find_unsupported_reason(model, "javascript")
    assert find_unsupported_reason(model, "json") is None
    assert "knn" in find_unsupported_reason(remove_stems(fit_model(classifier="knn")), "javascript")
    model = replace(remove_stems(model), classifier=replace(model.classifier, classes=[0, 1, 2, 3, 2**53]))
    assert "too large" in find_unsupported_reason(model, "javascript")


@pytest.mark.browser
def test_javascript_export_keeps_text_inside_script_element_in_chromium(build_model, tmp_path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    texts = generate_texts(1, 1000)
    model = build_sensitive_model(build_model, texts, TextRules(banned=["</script>", "<!--"]))
    classes = ["</script><!--<script>", "\u2028`${x}`*/\n// autofs.load: $SCALE export ", "__proto__"]
    model = replace(model, classifier=replace(model.classifier, classes=classes))
    write_export(model, tmp_path / "model.js")
    assert load_model(tmp_path / "model.js").classifier.classes == classes
    source = (tmp_path / "model.js").read_text(encoding="utf-8")
    entry_point = "window.run = (texts) => [predict(texts), predictProba(texts), CLASSES, TERMS]"
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.set_content(f'<script type="module">{source}\n{entry_point}</script>')
        results = page.evaluate("(texts) => JSON.stringify(run(JSON.parse(texts)))", json.dumps(texts))
    assert_same_results(model, texts, json.loads(results))
