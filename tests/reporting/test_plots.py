from dataclasses import replace

from autofs.reporting.plots import plot_front
from autofs.storage.run_directory import RunDirectory


def test_plot_front_draws_the_front_and_disables_mathtext(tickets_run, tmp_path):
    run = RunDirectory.open(tickets_run)
    run.metadata = replace(run.metadata, corpus=replace(run.metadata.corpus, name=r"$\nonsense{$.csv"))
    figure = plot_front(run)
    figure.savefig(tmp_path / "front.png")
    (axes,) = figure.axes
    line = next(line for line in axes.lines if line.get_label() == "Front, validated")
    assert line.get_xydata().tolist() == [[point.terms, point.score] for point in run.front]
    assert axes.get_xscale() == "log"
