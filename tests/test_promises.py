"""The project's guarantees, tested through the command line. evaluation/ has the unit tests of label leakage."""

import csv
import json
import os
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from optuna.samplers import TPESampler

from autofs.corpus import from_memory, read_corpus, split_train_test
from autofs.records.trial import FailureKind
from autofs.storage.run_directory import RunDirectory
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan

QUICK_OPTIONS = ("--space", "quick", "--trials", 3, "--folds", 2, "--max-features", 100, "--log", "none", "--json")


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def list_rows(corpus):
    return [(text, label) for text, (label,) in zip(corpus.texts, corpus.labels, strict=True)]


def drop_test_scores(output):
    test_keys = ("test", "assessment")
    return [{key: point[key] for key in point if not key.startswith(test_keys)} for point in output["front"]]


def read_archive(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_optimize_front_and_models_are_independent_of_the_test_set(autofs, tickets, tmp_path):
    rows = list_rows(read_corpus(tickets))
    write_csv(tmp_path / "train.csv", rows[:380])
    write_csv(tmp_path / "a.csv", rows[380:])
    write_csv(tmp_path / "b.csv", [(f"zebra {text[::-1]}", "billing") for text, _ in rows[400:]])
    output_a, output_b = (
        json.loads(autofs("optimize", "train.csv", "--test", f"{name}.csv", "--out", name, *QUICK_OPTIONS).stdout)
        for name in "ab"
    )
    assert drop_test_scores(output_a) == drop_test_scores(output_b)
    assert output_a["front"][-1]["test_score"] > output_b["front"][-1]["test_score"]
    for point in output_a["front"]:
        model_a, model_b = (read_archive(tmp_path / run / "points" / f"{point['id']}.npz") for run in "ab")
        assert model_a == model_b


def test_optimize_scores_random_labels_at_chance(autofs, tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghij"), 6)) for _ in range(3000)]
    write_csv(tmp_path / "noise.csv", [(" ".join(rng.choice(words, 30)), "ab"[row % 2]) for row in range(1000)])
    best = json.loads(autofs("optimize", "noise.csv", *QUICK_OPTIONS).stdout)["front"][-1]
    assert best["score"] < 0.57
    assert 0.39 < best["test_score"] < 0.61


def test_plan_keeps_duplicates_on_one_side_of_every_split(tickets):
    rows = list_rows(read_corpus(tickets))[:100]
    texts, labels = zip(*rows, *((text.upper(), label) for text, label in rows), *rows, strict=True)
    plan = SearchPlan.from_corpus(from_memory(list(texts), list(labels)), None, SearchConfig())
    train = np.array([text.casefold() for text in plan.train.texts])
    assert set(train).isdisjoint(text.casefold() for text in plan.test.texts)
    assert all(
        set(train[train_indices]).isdisjoint(train[validation_indices])
        for train_indices, validation_indices in plan.folds
    )


@pytest.mark.parametrize("max_features", [20, 100_000])
def test_export_equals_the_scored_model_and_contains_only_its_terms(
    autofs, tickets, tickets_run, tmp_path, max_features
):
    corpus = read_corpus(tickets)
    point = RunDirectory.open(tickets_run).select_point(max_features)
    write_csv(tmp_path / "test.csv", list_rows(corpus.take(split_train_test(corpus, 0.2, 0)[1])))
    autofs("export", tickets_run, "--max-features", max_features, "-o", "model.pkl")
    script = """
import csv, json, pickle, sys
model = pickle.load(open("model.pkl", "rb"))
texts, labels = zip(*list(csv.reader(open("test.csv", encoding="utf-8", newline="")))[1:])
print(json.dumps([
    model.score(list(texts), labels), list(model[0].get_feature_names_out()), model[0].transform(texts).shape[1],
    type(model).__name__, [name for name in ("mlflow", "optuna", "deap", "numba") if name in sys.modules],
]))"""
    stdout = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True).stdout
    score, terms, columns, class_name, search_modules = json.loads(stdout)
    assert (score, len(terms), columns) == (pytest.approx(point.test_score), point.terms, point.terms + 2)
    assert (class_name, search_modules) == ("Pipeline", [])
    if max_features == 20:
        saved = (tmp_path / "model.pkl").read_bytes()
        words = ["invoice", "password", "courier", "subscription", "tracking", "charged", "delivered", "crashes"]
        assert [word for word in words if word.encode() in saved and word not in " ".join(terms)] == []


def test_search_survives_failing_trials_and_an_unresponsive_server(run_cli_process, tickets, tmp_path):
    """workflows/optimize/test_runner.py checks the deadline exactly, with a fake clock."""
    (tmp_path / "bad.py").write_text(
        "import os, time\n"
        "from autofs.methods import register\n"
        "register('scorer', 'hangs')(lambda sample: time.sleep(3600))\n"
        "register('scorer', 'raises')(lambda sample: 1 / 0)\n"
        "register('scorer', 'dies')(lambda sample: os._exit(1))\n"
    )
    starts = "".join(
        f'[[start]]\nselector = "top-k"\nscorer = "{name}"\n' for name in ("ig", "raises", "dies", "hangs")
    )
    (tmp_path / "bad.toml").write_text(
        f'extends = "quick"\nimports = ["bad.py"]\nk = 20\nscorer = ["ig", "raises", "dies", "hangs"]\n{starts}'
    )
    with socket.socket() as unresponsive_socket:
        unresponsive_socket.bind(("127.0.0.1", 0))
        unresponsive_socket.listen()
        server = ("--tracking-uri", f"http://127.0.0.1:{unresponsive_socket.getsockname()[1]}")
        # The hanging trial uses up the whole deadline, so a longer one is tried only if the machine needs it.
        for seconds in (10, 30, 120):
            out = tmp_path / f"run-{seconds}"
            options = "--space", "bad.toml", "--time", seconds, "--jobs", 2, "--out", out, *server
            process = run_cli_process("optimize", tickets, *options, expect=None)
            if "needs about --time" not in process.stderr and RunDirectory.open(out).trials.keys() >= {0, 1, 2}:
                break
    assert process.returncode == 0, process.stderr
    run = RunDirectory.open(out)
    assert run.front[-1].test_score > 0.5
    assert "ZeroDivisionError" in run.trials[1].error
    assert 'bad.py", line 4' in run.trials[1].traceback
    assert "worker died" in run.trials[2].error
    assert run.trials[2].failure_kind is FailureKind.WORKER_DIED
    assert "MLflow" in process.stderr


def test_front_is_independent_of_jobs(autofs, tickets, small_options, small_front):
    output = json.loads(autofs("optimize", tickets, "--jobs", 2, "--json", *small_options).stdout)
    assert (output["front"], output["trials"]) == (small_front, 10)


def test_front_is_independent_of_jobs_after_tpe_starts(autofs, tickets, tmp_path, monkeypatch):
    (tmp_path / "space.toml").write_text(
        'extends = "quick"\nselector = "top-k"\nclassifier = ["multinomial-nb", "complement-nb"]\nk = [5, 10]\n'
        'scorer = ["ig", "chi2", "df"]\nweighting = ["binary", "tf", "tf-idf"]\nlead = [0, 1, 3]'
    )
    sample_independent = TPESampler.sample_independent
    tpe_calls = []

    def record_tpe_call(*arguments):
        tpe_calls.append(arguments)
        return sample_independent(*arguments)

    def run_search(job_count):
        options = "--space", "space.toml", "--trials", 30, "--folds", 2, "--log", "none", "--out", job_count
        autofs("optimize", tickets, "--jobs", job_count, *options)
        run = RunDirectory.open(tmp_path / str(job_count))
        return {number: (trial.recipe, trial.candidates) for number, trial in run.trials.items()}, run.front

    monkeypatch.setattr(TPESampler, "sample_independent", record_tpe_call)
    expected = run_search(1)
    assert len(tpe_calls) >= 10
    assert run_search(2) == expected


def test_optimize_reports_skipped_rows_and_opens_no_network_connection(run_cli_process, tickets, tmp_path):
    write_csv(tmp_path / "gaps.csv", [*list_rows(read_corpus(tickets))[:100], ("", "bug"), ("no label here", "")])
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def log_event(event, arguments):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo', 'socket.sendto'):\n"
        "        open(os.environ['AUDIT_LOG'], 'a').write(f'{event} {arguments}\\n')\n"
        "        raise OSError('no network in this test')\n"
        "sys.addaudithook(log_event)\n"
        "open(os.environ['AUDIT_LOG'], 'a').write('installed\\n')\n"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("MLFLOW", "PYTEST", "CI"))}
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment |= {"PYTHONPATH": path, "AUDIT_LOG": str(tmp_path / "audit.log")}
    process = run_cli_process("optimize", "gaps.csv", "--space", "quick", "--trials", 1, "--json", env=environment)
    output = json.loads(process.stdout)
    audit_lines = (tmp_path / "audit.log").read_text().splitlines()
    assert sum(output["rows"].values()) == 100
    assert "Skipped rows: 1 (" in process.stderr
    assert output["mlflow_run_id"]
    assert len(audit_lines) >= 3
    assert set(audit_lines) == {"installed"}
