import numpy as np
import pytest
from scipy import stats

from autofs.workflows.compare.results import Cell, CorpusResults, Result
from autofs.workflows.compare.significance import compare_across_corpora


@pytest.mark.parametrize("method_count", [2, 4])
def test_compare_across_corpora_matches_scipy(method_count):
    table = np.random.default_rng(0).random((8, method_count)) + 0.2 * np.arange(method_count)
    results = ({str(index): Result({1: Cell(1, 1, 1, [score])}) for index, score in enumerate(row)} for row in table)
    summary = compare_across_corpora(
        [CorpusResults("c", 1, 0, "accuracy", 1, 1, None, corpus_results) for corpus_results in results]
    )
    assert summary.significance.contrasts["1"].p == pytest.approx(stats.wilcoxon(table[:, 1], table[:, 0]).pvalue)
    if method_count > 2:
        assert summary.friedman_p == pytest.approx(stats.friedmanchisquare(*table.T).pvalue)
        assert summary.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / 48), abs=1e-3)
    else:
        assert summary.friedman_p is None
