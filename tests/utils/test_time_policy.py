import pytest

from autofs.utils.time_policy import TimePolicy


@pytest.mark.parametrize(("finished_trial_count", "expected"), [(8, 30), (9, 17)])
def test_trial_timeout_allows_for_compilation_during_warmup(finished_trial_count, expected):
    assert TimePolicy().compute_trial_timeout(10, finished_trial_count) == expected


@pytest.mark.parametrize(("seconds", "row_count", "expected"), [(60, 100, 40), (10, 1200, 100), (120, 1200, 200)])
def test_early_stopping_threshold_grows_with_rows_and_time(seconds, row_count, expected):
    assert TimePolicy().compute_max_trials_without_improvement(seconds, row_count) == expected
