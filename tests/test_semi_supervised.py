"""The guarantees and the workflows under `--unlabeled` and `--teacher`, with a tiny Model2Vec model and MiniLM."""

# ruff: noqa: F811 (the fixtures are imported)
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

import autofs as api
from autofs.corpus import read_corpus
from autofs.storage.run_directory import RunDirectory

from .search.test_cluster import cluster  # noqa: F401
from .teachers import MINILM, TICKETS, embedding_cache, minilm, static_teacher  # noqa: F401
from .test_promises import drop_test_scores, list_rows, read_archive, write_csv

pytestmark = pytest.mark.xdist_group("semi-supervised")

ROWS = list_rows(read_corpus(TICKETS))
TRAIN_ROWS = ROWS[:100]
TEST_ROWS = ROWS[100:140]
SECRET_TEXT = "my password for the invoice portal is xyzzyplugh"
UNLABELED_TEXTS = [*(text for text, _ in ROWS[130:220]), SECRET_TEXT, SECRET_TEXT.upper()]
SPACE = 'extends = "quick"\ndistil = true\n'
SHORT_OPTIONS = ("--trials", 2, "--folds", 2, "--max-features", 20, "--log", "none", "--json")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("private-inputs")
    write_csv(directory / "train.csv", TRAIN_ROWS)
    write_csv(directory / "test.csv", TEST_ROWS)
    (directory / "unlabeled.txt").write_text("\n".join(text.replace("\n", " ") for text in UNLABELED_TEXTS), "utf-8")
    (directory / "space.toml").write_text(SPACE)
    return directory


@pytest.fixture(scope="module")
def teacher(request):
    """The value of `--teacher`: the tiny model's directory, unless the test's parameter is "minilm"."""
    if getattr(request, "param", "static") == "static":
        return request.getfixturevalue("static_teacher")
    request.getfixturevalue("minilm")
    return MINILM


with_each_teacher = pytest.mark.parametrize("teacher", ["static", "minilm"], indirect=True)


@pytest.fixture(scope="module")
def search(run_cli_in, inputs):
    """Runs a search with both options, and returns its JSON output. Later options override earlier ones."""

    def run(teacher, out, *options, corpus="train.csv"):
        extra_options = "--unlabeled", "unlabeled.txt", "--teacher", teacher, "--space", "space.toml", "--out", out
        process = run_cli_in(inputs, "optimize", corpus, "--test", "test.csv", *extra_options, *SHORT_OPTIONS, *options)
        return json.loads(process.stdout)

    return run


@pytest.fixture(scope="module")
def get_reference(search, tmp_path_factory):
    """Returns the directory and the output of one shared search for each teacher."""
    references = {}

    def get(teacher):
        if teacher not in references:
            directory = tmp_path_factory.mktemp("reference") / "run"
            references[teacher] = directory, search(teacher, directory)
        return references[teacher]

    return get


@with_each_teacher
def test_front_and_models_are_independent_of_the_test_set(search, get_reference, teacher, tmp_path):
    directory, expected = get_reference(teacher)
    other_test = write_csv(tmp_path / "other.csv", [(text, "billing") for text in UNLABELED_TEXTS[20:60]])
    output = search(teacher, tmp_path / "run", "--test", other_test)
    assert drop_test_scores(output) == drop_test_scores(expected)
    for point in output["front"]:
        archives = [read_archive(run / "points" / f"{point['id']}.npz") for run in (directory, tmp_path / "run")]
        assert archives[0] == archives[1]
    run = RunDirectory.open(tmp_path / "run")
    assert run.unlabeled_count > 50
    assert run.front[-1].test_report.novel_row_count <= 5


@with_each_teacher
def test_random_labels_score_at_chance_though_soft_targets_reveal_them(reused_workers, teacher, tmp_path):
    """The unlabeled file repeats every row of the corpus with its label, and the test set is split off."""
    rng = np.random.default_rng(0)
    words = sorted({word for text, _ in ROWS for word in text.lower().split() if word.isalpha()})
    rows = [(" ".join(rng.choice(words, 6)), "ab"[row % 2]) for row in range(340)]
    corpus = write_csv(tmp_path / "noise.csv", rows[:300])
    unlabeled = write_csv(tmp_path / "copy.csv", [(f"{text}!", label) for text, label in rows])
    options = {"space": "quick", "trials": 2, "folds": 2, "test_size": 0.4, "jobs": 1, "log": "none"}
    run = api.optimize(corpus, unlabeled=unlabeled, teacher=teacher, out=tmp_path / "run", **options)
    directory = RunDirectory.open(run)
    assert directory.front[-1].score < 0.63
    assert 0.36 < directory.front[-1].test_score < 0.64
    assert directory.teacher_score.score < 0.63


@with_each_teacher
def test_export_is_the_scored_model_without_path_embedding_or_dependency(autofs, get_reference, teacher, tmp_path):
    directory, output = get_reference(teacher)
    for name in ("model.pkl", "model.json"):
        autofs("export", directory, "-o", name)
        content = (tmp_path / name).read_bytes()
        assert len(content) < 20_000
        assert not [text for text in (b"private-", b"unlabeled.txt", b"MiniLM", b"xyzzy") if text in content]
    assert b"private-" not in (directory / "report.html").read_bytes()
    assert not [path for path in directory.rglob("*") if path.is_file() and b"xyzzy" in path.read_bytes()]
    script = """
import json, pickle, sys
sys.modules.update(dict.fromkeys(["model2vec", "onnxruntime", "tokenizers", "huggingface_hub", "numba"]))
print(pickle.load(open("model.pkl", "rb")).score(*json.load(sys.stdin)))"""
    stdin = json.dumps(list(zip(*TEST_ROWS, strict=True)))
    score = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, input=stdin, text=True)
    assert float(score) == pytest.approx(output["front"][-1]["test_score"], abs=1e-4)


def test_no_model_reads_a_term_of_one_repeated_unlabeled_text(search, static_teacher, tmp_path):
    search(static_teacher, tmp_path / "run", "--max-features", 100_000, "--trials", 1)
    run = RunDirectory.open(tmp_path / "run")
    terms = [term for point in run.result.points for term in run.load_model(point).counter.terms]
    assert len(terms) > 100
    assert not [term for term in terms if "xyz" in term or "plugh" in term]


@with_each_teacher
def test_front_is_independent_of_jobs_and_of_the_cache(search, get_reference, teacher, embedding_cache, tmp_path):
    _, expected = get_reference(teacher)
    shutil.rmtree(embedding_cache / "embeddings")
    assert search(teacher, tmp_path / "run", "--jobs", 2)["front"] == expected["front"]


def test_dask_front_equals_local_front(search, get_reference, teacher, cluster, tmp_path):
    address, _ = cluster
    assert search(teacher, tmp_path / "run", "--scheduler", address)["front"] == get_reference(teacher)[1]["front"]


def test_resume_inherits_and_verifies_the_options(autofs, search, inputs, get_reference, teacher, tmp_path):
    search(teacher, tmp_path / "run", "--trials", 1)
    arguments = "optimize", inputs / "train.csv", "--test", inputs / "test.csv", "--resume", "--out", "run"
    arguments += "--space", inputs / "space.toml", *SHORT_OPTIONS
    (tmp_path / "other.txt").write_text("another text\nand one more text\n")
    assert "--unlabeled is not what the run" in autofs(*arguments, "--unlabeled", "other.txt", expect=2).stderr
    assert "started without --off-topic" in autofs(*arguments, "--off-topic", "other.txt", expect=2).stderr
    assert json.loads(autofs(*arguments).stdout)["front"] == get_reference(teacher)[1]["front"]


def test_refit_and_retrain_use_the_options(autofs, inputs, get_reference, teacher, tmp_path):
    directory, _ = get_reference(teacher)
    assert "unlabeled.txt: 92 texts" in autofs("export", directory, "--refit", "-o", "refit.pkl").stderr
    retrain = "retrain", "refit.pkl", inputs / "train.csv", "--same-terms"
    assert "trained with --teacher, but is retrained without" in autofs(*retrain, "-o", "plain.pkl").stderr
    options = "--unlabeled", inputs / "unlabeled.txt", "--teacher", teacher
    assert "without" not in autofs(*retrain, *options, "-o", "taught.pkl").stderr
    models = {name: pickle.loads((tmp_path / f"{name}.pkl").read_bytes()) for name in ("refit", "plain", "taught")}
    from_api = api.retrain(
        models["refit"], inputs / "train.csv", same_terms=True, unlabeled=inputs / "unlabeled.txt", teacher=teacher
    )
    texts = [text for text, _ in TEST_ROWS]
    assert models["refit"].about_["settings"]["extra_inputs"] == ["unlabeled", "teacher"]
    assert np.array_equal(from_api.predict_proba(texts), models["taught"].predict_proba(texts))
    assert not np.allclose(models["plain"].predict_proba(texts), models["taught"].predict_proba(texts))


def test_predictions_of_autofs_serve_as_soft_targets(autofs, inputs, get_reference, teacher, tmp_path):
    autofs("predict", get_reference(teacher)[0], inputs / "unlabeled.txt", "--probabilities", "-o", "predicted.csv")
    write_csv(tmp_path / "gaps.csv", [*TRAIN_ROWS, ("a row that nobody has labelled", "")])
    stderr = autofs("optimize", "gaps.csv", "--unlabeled", "predicted.csv", "--space", "quick", *SHORT_OPTIONS).stderr
    assert "Using 1 row of gaps.csv without a label as unlabeled" in stderr
    assert "The predictions in 'p(account)'" in stderr
    assert "Skipped rows" not in stderr


def test_estimator_learns_multi_label_data_with_both_options(reused_workers, teacher):
    classes = sorted({label for _, label in ROWS})
    pairs = list(zip(ROWS[:240], ROWS[240:480], strict=True))
    texts = [f"{first} {second}" for (first, _), (second, _) in pairs]
    y = np.array([[name in (first, second) for name in classes] for (_, first), (_, second) in pairs], int)
    estimator = api.AutoFSClassifier(200, space="quick", trials=1, cv=2, unlabeled=UNLABELED_TEXTS, teacher=teacher)
    estimator = clone(estimator).fit(texts[:200], y[:200])
    assert (estimator.predict(texts[200:]) == y[200:]).mean() > 0.75
    assert estimator.pipeline_.about_["settings"]["extra_inputs"] == ["unlabeled", "teacher"]
