"""Significance tests of the differences between contenders.

The reference is the first contender that was named. Using the best one instead would select the reference by
the same scores that are then tested.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from autofs.corpus import Split
from autofs.metrics import (
    adjust_holm,
    compute_critical_difference,
    compute_mean_ranks,
    run_corrected_t_test,
    run_friedman_test,
    run_wilcoxon_test,
)
from autofs.workflows.compare.results import Contrast, CorpusResults, RankSummary, Result, Significance

_MIN_FRIEDMAN_CONTENDERS = 3


def compare_across_folds(results: Mapping[str, Result], folds: Sequence[Split]) -> Significance | None:
    """Run the corrected resampled t-test (Nadeau and Bengio). Return None if fewer than two results are complete."""
    scores = {name: result.fold_means for name, result in results.items() if not result.problem}
    if len(scores) < 2:
        return None
    train_size = float(np.mean([len(train_indices) for train_indices, _ in folds]))
    validation_size = float(np.mean([len(validation_indices) for _, validation_indices in folds]))

    def compute_p_value(differences: np.ndarray) -> float:
        return run_corrected_t_test(differences, validation_size, train_size)

    return _compare_with_reference("corrected-t", scores, compute_p_value)


def compare_across_corpora(corpora: Sequence[CorpusResults]) -> RankSummary | None:
    """Run the Wilcoxon, Friedman and Nemenyi tests. Return None for fewer than two corpora or complete contenders."""
    if len(corpora) < 2:
        return None
    scores = {
        name: [float(np.mean(corpus.results[name].fold_means)) for corpus in corpora]
        for name in corpora[0].results
        if not any(corpus.results[name].problem for corpus in corpora)
    }
    if len(scores) < 2:
        return None
    score_matrix = np.array(list(scores.values())).T  # (corpora, contenders)
    can_run_friedman = len(scores) >= _MIN_FRIEDMAN_CONTENDERS
    return RankSummary(
        means=dict(zip(scores, score_matrix.mean(axis=0).tolist(), strict=True)),
        mean_ranks=dict(zip(scores, compute_mean_ranks(score_matrix), strict=True)),
        significance=_compare_with_reference("wilcoxon", scores, run_wilcoxon_test),
        friedman_p=run_friedman_test(score_matrix) if can_run_friedman else None,
        critical_difference=compute_critical_difference(len(scores), len(corpora)) if can_run_friedman else None,
    )


def _compare_with_reference(
    test_name: str, scores: dict[str, list[float]], compute_p_value: Callable[[np.ndarray], float]
) -> Significance:
    reference, *names = scores
    differences = [np.subtract(scores[name], scores[reference]) for name in names]
    p_values = [compute_p_value(paired_differences) for paired_differences in differences]
    adjusted_p_values = adjust_holm(p_values)
    is_testable = len(scores[reference]) > 1
    contrasts = {
        name: Contrast(
            difference=float(differences[index].mean()),
            p=p_values[index] if is_testable else None,
            p_holm=adjusted_p_values[index] if is_testable else None,
        )
        for index, name in enumerate(names)
    }
    return Significance(test_name, reference, contrasts)
