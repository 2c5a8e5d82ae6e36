"""No term comes from a single text, and no order of terms follows their order in a text."""

import zipfile
from pathlib import Path

import pytest

from autofs import optimize
from autofs.corpus import from_memory, make_folds, read_corpus
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.paths import find_path
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import parse_kinds
from autofs.metrics import parse_metric
from autofs.records.recipe import BASELINE_RECIPE, Recipe
from autofs.runtime.counter import TextRules
from autofs.search.space.loading import load_space

SECRET_WORDS = ["zorblax", "quuxly", "invoicezzq", "mrglton", "wibblex", "aardzook", "plughy", "kvothex"]
SECRET = " ".join(SECRET_WORDS)
SECRET_ROWS = {
    "once": [SECRET],
    "copies": [SECRET] * 6,
    "repeated-words": [f"{SECRET} {SECRET} {SECRET}"],
    "near-duplicates": [f"{SECRET} {suffix}" for suffix in ("thanks", "ref 17", "ref 123456", "please", "!")],
}
PRESETS = sorted(path.stem for path in (Path(__file__).parents[2] / "search_spaces").glob("*.toml"))


@pytest.fixture(scope="module")
def corpus(tickets):
    return read_corpus(tickets)


def build_evaluator(corpus, extra_texts):
    labels = [label for (label,) in corpus.labels]
    extended = from_memory(corpus.texts + extra_texts, labels + labels[:1] * len(extra_texts))
    vocabulary = VocabularyConfig(TextRules(), parse_kinds("all"))
    metric = parse_metric("accuracy", extended.classes, False)
    return Evaluator(EvaluationDataset.from_corpus(extended, make_folds(extended, 2, 0), vocabulary, metric, 0, False))


def fit_model(evaluator, recipe):
    candidates = evaluator.validate(TrialTask(0, recipe, sizes=(recipe["k"],))).candidates
    ((_, model),) = evaluator.refit(recipe, candidates)
    return model


@pytest.mark.parametrize("rows", SECRET_ROWS.values(), ids=SECRET_ROWS)
def test_refit_excludes_terms_and_example_words_of_single_text(corpus, rows):
    evaluator = build_evaluator(corpus, rows)
    for recipe in (BASELINE_RECIPE, Recipe(BASELINE_RECIPE, terms="all"), Recipe(BASELINE_RECIPE, terms="stems")):
        model = fit_model(evaluator, recipe)
        assert [word for word in SECRET_WORDS if word[:6] in " ".join(model.counter.terms) and word[0] != "i"] == []
    counts = evaluator.dataset.counts
    assert not set(counts.names[counts.examples[counts.examples >= 0]]) & set(SECRET_WORDS)
    assert model.metadata.example_words["invoic~"][0] == "invoice"


@pytest.mark.parametrize("bounds", [{"min_df": 10_000}, {"max_df": 0.001}])
def test_ranking_fallback_excludes_terms_of_single_text(corpus, bounds):
    evaluator = build_evaluator(corpus, SECRET_ROWS["copies"])
    names = set(evaluator.dataset.counts.names[evaluator.full_fold.rank_terms(Recipe(BASELINE_RECIPE, **bounds))[0]])
    assert "invoice" in names
    assert not names & set(SECRET_WORDS)


def test_find_path_names_min_df_when_no_term_recurs():
    corpus = from_memory(SECRET_WORDS[:7], list("abababa"))
    with pytest.raises(ValueError, match="min_df = 1"):
        find_path(build_evaluator(corpus, SECRET_WORDS[7:]).full_fold, BASELINE_RECIPE, 10)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_require_two_texts(name):
    space = load_space(name)
    assert min(space.choices["min_df"]) >= 2
    assert all(start.get("min_df", 2) >= 2 for start in space.starts)


@pytest.mark.parametrize("choices", [{}, {"lead": 3, "selector": "rfe"}, {"lead": 3, "scorer": "svm-weight"}])
def test_term_order_ignores_word_order_under_min_df_1(corpus, choices):
    recipe = Recipe(BASELINE_RECIPE, min_df=1, k=5000, **choices)
    forward, backward = (
        fit_model(build_evaluator(corpus, [" ".join(words)]), recipe) for words in (SECRET_WORDS, SECRET_WORDS[::-1])
    )
    assert set(SECRET_WORDS) < set(forward.counter.terms)
    assert forward.counter.terms == backward.counter.terms
    assert forward.classifier.scoring.weights == pytest.approx(backward.classifier.scoring.weights)


def test_term_order_ignores_word_order_of_sentence_in_two_texts(corpus):
    texts = [f"{SECRET} {' '.join(corpus.texts[start : start + 3])}" for start in (0, 3)]
    model = fit_model(build_evaluator(corpus, texts), Recipe(BASELINE_RECIPE, lead=3, selector="rfe", k=5000))
    assert [term for term in model.counter.terms if term in SECRET_WORDS] == sorted(SECRET_WORDS)


def test_optimize_writes_no_word_of_single_text(corpus, tmp_path):
    texts = [text for rows in SECRET_ROWS.values() for text in rows if text.count(SECRET) == 1]
    texts.append("yxolotl vrangle yxolotl vrangle yxolotl vrangle")
    labels = [label for (label,) in corpus.labels]
    space = tmp_path / "space.toml"
    space.write_text('extends = "quick"\nselector = "top-k"\nk = "all"\n')
    options = {"space": str(space), "trials": 2, "folds": 2, "test_size": 0, "jobs": 1, "log": "none"}
    run = optimize(corpus.texts + texts, labels + labels[:1] * len(texts), out=tmp_path / "run", **options)
    run.report()
    for suffix in ("pkl", "py", "json"):
        run.export(tmp_path / f"model.{suffix}")
    contents = {}
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        contents[path] = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                contents[path] = b"".join(map(archive.read, archive.namelist()))
    assert {path.suffix for path in contents if b"invoice" in contents[path]} >= {".pkl", ".json", ".html", ".npz"}
    for word in [*SECRET_WORDS, "yxolotl", "vrangle"]:
        assert [path.name for path in contents if word.encode() in contents[path]] == []
