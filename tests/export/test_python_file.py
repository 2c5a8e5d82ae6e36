import ast
import pickle
import random
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import Stemmer
from hypothesis import given, settings
from hypothesis import strategies as st

from autofs.errors import InputError
from autofs.export import export_bytes, load_model, write_export
from autofs.export.python_source import _read_modules, build_stemmer_source
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import Chain, LinearMap, Rectifier, Sum
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.weighter import Weighter

RECIPES = [
    {"classifier": "logistic", "weighting": "log-tf", "norm": "length", "length_power": 0.35, "lead": 2},
    {"classifier": "mlp", "length_features": True, "lead": 5},
    {"classifier": "multinomial-nb", "weighting": "binary", "norm": "none"},
    {"classifier": "bernoulli-nb", "weighting": "tf"},
    {"classifier": "complement-nb", "weighting": "bm25", "norm": "l1"},
    {"classifier": "linear-svm", "reducer": "divisive", "clusters": 5},
]
FRAGMENTS = [
    "refund",
    "Charged",
    " ",
    "\n",
    "\r",
    "?",
    "I would",
    "a@b.co",
    "www.x.org",
    "12345",
    "Straße",
    "中文",
    "'''",
]


def import_export(model):
    names = {"__name__": "exported"}
    exec(export_bytes(model, "python"), names)
    return names


def assert_same_predictions(module, pipeline, texts):
    assert module["predict"](texts) == pipeline.predict(texts).tolist()
    np.testing.assert_allclose(module["predict_proba"](texts), pipeline.predict_proba(texts), atol=2e-5)


def make_random_map(rng, rows, columns):
    return LinearMap(rng.normal(size=(rows, columns)).astype(np.float32), rng.normal(size=columns).astype(np.float32))


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe["classifier"])
def test_python_export_matches_pickle_on_any_text(fit_model, texts, recipe):
    module = import_export(fit_model(**recipe))
    pipeline = pickle.loads(export_bytes(fit_model(**recipe), "pickle"))
    assert_same_predictions(module, pipeline, [*texts[::4], "", None, float("nan"), "\ud800 refund"])

    @settings(max_examples=25, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=12).map("".join))
    def check_text(text):
        assert_same_predictions(module, pipeline, [text])

    check_text()


def test_python_export_breaks_rounding_ties_identically(build_model):
    rng = np.random.default_rng(0)
    terms = list("abcdefgh")
    weights = rng.choice([0.1, 0.2, 0.3, 0.7], (8, 6)).astype(np.float32)
    model = build_model(TermCounter(terms, TextRules()), Weighter("binary"), None, LinearMap(weights), "uvwxyz")
    present = (np.arange(256)[:, None] >> np.arange(8)) % 2
    texts = [" ".join(np.array(terms)[row > 0]) for row in present]
    expected = model.pipeline().predict(texts).tolist()
    assert expected != ["uvwxyz"[index] for index in (present @ weights.astype(float)).argmax(axis=1)]
    assert import_export(model)["predict"](texts) == expected


def test_python_export_keeps_multilabel_offsets_and_text_rules(fit_model, texts):
    model = fit_model(classifier="linear-svm")
    rules = TextRules(banned=["refund"], stop_words=["the"], strip=["numbers"], html=["text"])
    classifier = replace(model.classifier, multilabel=True, offsets=np.linspace(0.2, 0.9, 5), shift=np.ones(5))
    model = replace(model, counter=replace(model.counter, rules=rules), classifier=classifier)
    assert max(map(len, model.pipeline().predict(texts))) > 1
    assert_same_predictions(
        import_export(model), model.pipeline(), [*texts[::4], "<p>my <b>refund</b></p><script>order</script>"]
    )


@pytest.mark.parametrize(("classes", "hidden"), [(5, 0), (20, 0), (77, 0), (5, 32), (5, 64)])
def test_python_export_of_200_terms_is_under_100_kb(build_model, texts, tmp_path, classes, hidden):
    rng = np.random.default_rng(0)
    stem = Stemmer.Stemmer("english").stemWord
    terms = list(dict.fromkeys(f"{stem(word)}~" for word in " ".join(texts).lower().split() if word.isalpha()))[:200]
    scoring = make_random_map(rng, 200, classes)
    if hidden:
        scoring = Sum(
            [scoring, Chain([make_random_map(rng, 200, hidden), Rectifier(), make_random_map(rng, hidden, classes)])]
        )
    labels = [f"class {number}" for number in range(classes)]
    model = build_model(TermCounter(terms, TextRules()), Weighter("log", norm="l2"), None, scoring, labels)
    path = tmp_path / "model.py"
    write_export(model, path)
    assert path.stat().st_size < 100_000
    assert_same_predictions(import_export(model), model.pipeline(), texts[:30])
    assert export_bytes(load_model(path), "json") == export_bytes(model, "json")


def test_python_export_runs_without_packages_and_escapes_labels(fit_model, tmp_path):
    model = fit_model(classifier="linear-svm")
    labels = ["'''", '"""\nimport os', "{0} \\", "=1+1", "\x1b[31m"]
    model = replace(
        model, classifier=replace(model.classifier, classes=labels), metadata=ModelMetadata(corpus_name='"""\n1/0')
    )
    write_export(model, tmp_path / "model.py")
    texts = ["refund my order", "password"]
    process = subprocess.run(
        [sys.executable, "-I", "-S", tmp_path / "model.py"], input="\n".join(texts), capture_output=True, text=True
    )
    expected = [label if label.isprintable() else repr(label) for label in model.pipeline().predict(texts)]
    assert process.stdout.splitlines() == expected, process.stderr
    assert import_export(model)["CLASSES"] == labels
    with pytest.raises(TypeError, match="list of texts"):
        import_export(model)["predict"]("one text")


def test_python_export_embeds_stemmer_and_licence_only_for_stems(fit_model):
    model = fit_model(classifier="linear-svm")
    assert b"Copyright (c) 2001, Dr Martin Porter" in export_bytes(model, "python")
    words = replace(
        model.counter, terms=[term if term == "~" else term.replace("~", "x") for term in model.counter.terms]
    )
    assert b"Stemmer" not in export_bytes(replace(model, counter=words), "python")


@pytest.mark.parametrize("language", Stemmer.algorithms())
def test_embedded_stemmer_matches_pystemmer(language):
    name, source = build_stemmer_source(language)
    names = {}
    exec(source, names)
    tables = vars(getattr(import_module(f"snowballstemmer.{language}_stemmer"), name)).values()
    affixes = [entry.s for table in tables if isinstance(table, list) for entry in table if hasattr(entry, "s")]
    rng = random.Random(0)
    words = ["".join(rng.choices(affixes or "aeiost", k=rng.randint(1, 4))).casefold() for _ in range(200)]
    assert [names[name]().stemWord(word) for word in words] == Stemmer.Stemmer(language).stemWords(words)


def test_python_export_rejects_knn_and_lemmas(fit_model):
    with pytest.raises(InputError, match="classifier, knn, is neither linear"):
        export_bytes(fit_model(classifier="knn"), "python")
    model = fit_model(classifier="linear-svm")
    with pytest.raises(InputError, match="lemmas"):
        export_bytes(replace(model, counter=replace(model.counter, rules=TextRules("en", "lemmas"))), "python")


def test_embedded_modules_share_no_name():
    names = []
    for node in ast.parse(_read_modules()).body:
        names += [node.name] if isinstance(node, ast.FunctionDef | ast.ClassDef) else []
        names += [
            child.id for target in getattr(node, "targets", ()) for child in ast.walk(target) if hasattr(child, "id")
        ]
    assert "TermMatcher" in names
    assert sorted(names) == sorted(set(names))
