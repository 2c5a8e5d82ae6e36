"""Train each fold's teacher once, ahead of the trials that need it, and cross-validate the teacher."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from autofs.evaluation.out_of_fold import estimate_score
from autofs.evaluation.teacher import TeacherValidation
from autofs.metrics import Metric
from autofs.records.run import TeacherScore


@dataclass(frozen=True)
class TeacherTask:
    fold_index: int | None
    """None for the teacher of all training rows."""


class TeacherQueue:
    """The teachers that remain to be trained. Without it, concurrent trials would each train the same ones."""

    def __init__(self, metric: Metric, fold_count: int) -> None:
        self.pending_tasks = [TeacherTask(fold_index) for fold_index in [*range(fold_count), None]]
        self._metric = metric
        self._fold_count = fold_count
        self._validations: dict[int, TeacherValidation] = {}

    def record_result(self, task: TeacherTask, validation: TeacherValidation | None) -> TeacherScore | None:
        """Return the cross-validated score if `validation` is the last fold's, and otherwise None."""
        if task.fold_index is None or validation is None:
            return None
        self._validations[task.fold_index] = validation
        if len(self._validations) < self._fold_count:
            return None
        folds = [self._validations[fold_index] for fold_index in range(self._fold_count)]
        fold_sizes = [len(fold.y_true) for fold in folds]
        estimate = estimate_score(
            self._metric,
            y_true=np.vstack([fold.y_true for fold in folds]),
            scores=np.vstack([fold.logits for fold in folds]),
            group_ids=np.concatenate([fold.group_ids for fold in folds]),
            fold_sizes=fold_sizes,
            validation_row_count=sum(fold_sizes),
        )
        weights = [fold.embedding_weight for fold in folds if fold.embedding_weight is not None]
        return TeacherScore(round(estimate.score, 6), round(fmean(weights), 2) if weights else None)
