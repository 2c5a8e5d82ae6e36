"""Every factor by which a time budget is divided, padded or estimated."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class TimePolicy:
    """How a search spends its time budget. It is plain data, so it can be sent to a worker.

    A safety factor only pads an estimate or shrinks a budget, and 1 disables it. A margin is a fixed number of
    seconds, and 0 disables it. The other fields allocate time, or estimate how long work takes.
    """

    # Safety factors.
    refit_estimate_factor: float = 1.15
    """Multiplies the estimated time of all pending refits."""
    late_refit_factor: float = 1.3
    """A candidate is discarded if its refit is estimated at more than this multiple of the remaining time."""
    planned_path_factor: float = 0.75
    """Multiplies the spare time in which a selection path on all rows is planned."""
    start_budget_factor: float = 0.88
    """Multiplies the available time to give the budget of a starting recipe."""
    trial_budget_factor: float = 2.0
    """Multiplies a trial's estimated time on all folds to give its budget."""
    trial_timeout_factor: float = 1.5
    """Multiplies a trial's budget to give its timeout."""
    next_size_factor: float = 1.5
    """Multiplies the time of one size on the first fold to estimate the next."""

    # Margins.
    refit_margin_seconds: float = 0.5
    """Reserved in addition to the estimated time of the pending refits."""
    refit_urgency_seconds: float = 1.0
    """Refits take priority over trials this long before they must start."""
    result_transfer_seconds: float = 0.15
    """A refit job ends this long before the search's deadline."""
    exit_seconds: float = 0.3
    """Logging ends this long before the run's deadline."""
    grace_seconds: float = 2.0
    """Added to a trial's timeout."""
    compilation_grace_seconds: float = 15.0
    """Replaces `grace_seconds` until more than `warmup_trial_count` trials have finished."""
    warmup_trial_count: int = 8

    # Checkpoints, at which the front is refitted so that a crash leaves recent models.
    first_checkpoint_fraction: float = 0.3
    max_first_checkpoint_seconds: float = 20.0
    checkpoint_growth: float = 1.6
    """The ratio between the search times of consecutive checkpoints."""
    checkpoint_gain: float = 0.005
    """A trial that raises the front's mean score by more than this triggers a checkpoint."""
    refit_batch_seconds: float = 1.5
    """Short refit jobs balance the workers' load, and lose little at the deadline."""

    # Trials.
    quick_trial_fraction: float = 0.003
    """A quick trial is estimated at no more than this fraction of the time budget."""
    exploration_fraction: float = 0.2
    """The fraction of all trial time that is spent on quick trials."""
    long_trial_fraction: float = 0.1
    """A trial exceeds this fraction of the time budget only if the sampler finds no shorter one."""
    refit_reserve_fraction: float = 0.25
    """The fraction of its full refit time that a trial leaves. With less, a refit reuses the first fold's terms."""
    min_start_seconds: float = 0.2
    """The smallest budget of a starting recipe."""
    first_fold_path_fraction: float = 0.85
    """The fraction of the first fold's budget that is for selecting terms; the rest is for fitting."""
    refinement_reserve_fraction: float = 0.5
    """A trial adds a size only while this fraction of its per-fold fitting time remains for the refit."""

    # Selection paths. A stage ends at an anchor size.
    stage_growth: float = 1.6
    """The typical ratio between the times of consecutive stages."""
    min_stage_seconds: float = 0.01
    """A faster stage only yields subsets that the selector has already computed."""

    # Early stopping.
    min_trials_without_improvement: int = 40
    rows_per_trial_without_improvement: int = 12
    early_stopping_reference_seconds: float = 60.0
    """Above this time budget, the tolerated number of trials without improvement grows in proportion."""
    converged_fraction: float = 0.2
    """A search that ends with more than this fraction of its time budget left is reported as converged."""

    # The end of a run.
    closing_seconds: float = 2.0
    """For writing the result and the report, logging and exiting."""
    max_closing_fraction: float = 0.1
    seconds_per_test_character: float = 5e-7
    seconds_per_test_row: float = 2e-5
    seconds_per_class_pair: float = 7e-6
    """For storing and reporting the front's confusion matrices."""
    max_confusion_fraction: float = 0.3
    max_logging_seconds: float = 20.0

    # The cost model's priors.
    prior_seconds_per_work_unit: float = 0.002
    prior_seconds_per_cell: float = 2e-8
    """Added to `prior_seconds_per_work_unit` for each cell of the rows-by-classes target matrix."""
    refit_overhead_seconds: float = 0.01
    """For each candidate."""

    # Workload limits. A rate is the input size that is affordable for each second of the time budget.
    counting_fraction: float = 0.45
    """Optional kinds of term are skipped if counting would exceed this fraction of the time budget."""
    counting_to_tokenizing_ratio: float = 4.0
    trigram_byte_rate: float = 400_000
    character_ngram_byte_rate: float = 700_000
    bigram_byte_rate: float = 900_000
    augmentation_character_rate: float = 200_000
    augmentation_cell_rate: float = 30_000
    selection_row_rate: float = 2500
    selection_cell_rate: float = 22_000

    # Workload limits with extra training data. An extra row is an unlabeled or an augmented one.
    extra_row_rate: float = 500
    extra_cell_rate: float = 20_000
    extra_character_rate: float = 85_000
    labelled_row_cost_ratio: float = 0.3
    """The budget for extra rows loses this fraction of what the labelled rows would take as extra rows."""
    min_extra_row_fraction: float = 0.1
    """The fraction of the time budget that extra rows get however large the corpus is."""
    slow_extra_row_fraction: float = 0.25
    """A small corpus gets fewer folds if its extra rows take more than this fraction of the time budget."""
    unlabeled_reading_fraction: float = 0.2
    """Reading `--unlabeled` stops after this fraction of the time budget."""
    embedding_fraction: float = 0.45
    """No unlabeled text is embedded once this fraction of the time budget has elapsed."""
    max_embedding_fraction: float = 0.7
    """It is an error if the training rows cannot be embedded within this fraction of the time budget."""

    def compute_trial_timeout(self, budget_seconds: float, finished_trial_count: int) -> float:
        """Return the seconds after which a trial is killed. Early trials may include Numba compilation."""
        is_warm = finished_trial_count > self.warmup_trial_count
        grace_seconds = self.grace_seconds if is_warm else self.compilation_grace_seconds
        return self.trial_timeout_factor * budget_seconds + grace_seconds

    def compute_max_trials_without_improvement(self, total_seconds: float, row_count: int) -> float:
        """Return the early stopping threshold. More rows resolve smaller gains, so they justify more trials."""
        time_scale = max(total_seconds / self.early_stopping_reference_seconds, 1)
        trial_count = row_count // self.rows_per_trial_without_improvement * time_scale
        return max(self.min_trials_without_improvement, trial_count)

    def estimate_closing_seconds(self, total_seconds: float, test_texts: Sequence[str], class_count: int) -> float:
        """Estimate the time from the end of the search to the end of the run, which includes scoring `test_texts`."""
        seconds = min(self.closing_seconds, self.max_closing_fraction * total_seconds)
        if test_texts:
            seconds += self.seconds_per_test_character * sum(map(len, test_texts))
            seconds += self.seconds_per_test_row * len(test_texts)
            seconds += min(self.seconds_per_class_pair * class_count**2, self.max_confusion_fraction * total_seconds)
        return seconds


DEFAULT_TIME_POLICY = TimePolicy()
