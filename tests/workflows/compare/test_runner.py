import json

import pytest

from autofs.errors import InputError
from autofs.workflows.compare import ComparisonConfig, run_comparison
from autofs.workflows.compare.config import read_datasets

from .corpora import write_corpus


def test_run_comparison_keeps_results_on_interrupt(reused_workers, tmp_path):
    def raise_interrupt(step):
        if step.endswith("df"):
            raise KeyboardInterrupt

    config = ComparisonConfig(["ig", "df"], sizes=[5], folds=2, jobs=1, out=tmp_path / "out")
    assert run_comparison([write_corpus(tmp_path / "a.csv", 60, 0)], config, on_step=raise_interrupt).interrupted
    results = json.loads((tmp_path / "out" / "comparison.json").read_text())["corpora"][0]["results"]
    assert (len(results["ig"]["sizes"]), results["df"]["problem"]) == (1, "interrupted")


def test_run_comparison_rejects_used_directory_and_repeated_corpus(tmp_path):
    corpus = write_corpus(tmp_path / "a.csv", 30, 0)
    with pytest.raises(InputError, match="not an empty"):
        run_comparison([corpus], ComparisonConfig(out=tmp_path))
    with pytest.raises(InputError, match="given twice"):
        read_datasets([corpus, corpus], ComparisonConfig())
