import json

import numpy as np

from autofs.storage.run_directory import RunDirectory


def test_front_json_matches_optimize_output(run_cli_in, tickets_run):
    output = json.loads((tickets_run.parent / "output.json").read_text())
    assert json.loads(run_cli_in(tickets_run.parent, "front", "run", "--json").stdout) == output
    sizes, scores = ([point[key] for point in output["front"]] for key in ("terms", "score"))
    assert (np.diff(sizes) > 0).all()
    assert (np.diff(scores) > 0).all()
    for point in [*output["front"], output["baseline"]]:
        assert point["test_interval"][0] <= point["test_score"] <= point["test_interval"][1]
        assert {"weighting", "scorer", "selector", "k", "reducer", "clusters", "classifier"} <= point["recipe"].keys()
    assert any(trial.generations for trial in RunDirectory.open(tickets_run).trials.values())


def test_front_table_shows_key_points_and_next_steps(autofs, tickets_run):
    stdout = autofs("front", tickets_run).stdout
    run = RunDirectory.open(tickets_run)
    best = next(line for line in stdout.splitlines() if line.startswith(f"{len(run.front) - 1} "))
    assert "best" in best
    assert f"{run.select_point().score:.3f}" in best
    assert f"{run.select_point().test_score:.3f}" in best
    assert all(word in stdout for word in ("compact", "baseline", "majority class", "autofs export", "autofs ui"))


def test_front_choices_shows_best_score_by_selector(autofs, tickets_run):
    trials = RunDirectory.open(tickets_run).trials.values()
    best = max(
        candidate.score
        for trial in trials
        if trial.recipe["selector"] == "stepwise"
        for candidate in trial.candidates
        if candidate.terms <= 20
    )
    lines = autofs("front", tickets_run, "--choices").stdout.splitlines()
    assert f"{best:.3f}" in next(line for line in lines if line.startswith("stepwise"))


def test_front_table_has_one_line_per_point_within_80_columns(autofs, tickets_run):
    lines = autofs("front", tickets_run, "--all").stdout.splitlines()
    start = next(index for index, line in enumerate(lines) if line.startswith("──")) + 1
    rows = lines[start : lines.index("", start)]
    point_count = len(RunDirectory.open(tickets_run).front)
    assert [row.split()[0] for row in rows] == [*map(str, range(point_count)), "baseline"]
    assert max(map(len, rows)) <= 80


def test_front_lists_terms_of_compact_point_by_class(autofs, tickets_run):
    lines = autofs("front", tickets_run).stdout.splitlines()
    run = RunDirectory.open(tickets_run)
    model = run.load_model(run.select_point(smallest_good=True))
    for label in run.metadata.classes:
        line = next(line for line in lines if line.startswith(f"  {label} "))
        terms = [cell.partition(" (")[0] for cell in line.split(maxsplit=1)[1].split(" | ")]
        assert set(terms) <= set(model.counter.terms)
        assert len(line) <= 80
