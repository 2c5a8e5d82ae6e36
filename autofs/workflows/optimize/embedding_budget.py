"""Decides how long a search may spend on embedding texts."""

from math import ceil

from autofs.errors import InputError
from autofs.utils.clock import Deadline
from autofs.utils.time_policy import TimePolicy
from autofs.workflows.extra_inputs import EmbeddingProgress

# The rate is extrapolated only after this long, and a projection must exceed the time left by this factor.
_MIN_MEASURED_SECONDS = 3.0
_PROJECTION_TOLERANCE = 1.5


class EmbeddingBudget:
    """The first `required_count` texts must be embedded within `deadline`. The others are optional."""

    def __init__(self, deadline: Deadline, required_count: int, policy: TimePolicy) -> None:
        self._deadline = deadline
        self._required_count = required_count
        self._policy = policy
        self._start_seconds = deadline.elapsed_seconds

    def is_exhausted(self) -> bool:
        """Return whether no further optional text should be embedded."""
        return self._deadline.elapsed_seconds >= self._policy.embedding_fraction * self._deadline.seconds

    def check_progress(self, progress: EmbeddingProgress) -> None:
        """Raise InputError as soon as it is clear that the required texts would leave no time for the search."""
        remaining_count = self._required_count - progress.embedded_count
        if remaining_count <= 0 or not progress.computed_count:
            return
        elapsed_seconds = self._deadline.elapsed_seconds
        measured_seconds = elapsed_seconds - self._start_seconds
        available_seconds = self._policy.max_embedding_fraction * self._deadline.seconds - elapsed_seconds
        projected_seconds = remaining_count * measured_seconds / progress.computed_count
        is_measured = measured_seconds >= _MIN_MEASURED_SECONDS
        if available_seconds > 0 and not (
            is_measured and projected_seconds > _PROJECTION_TOLERANCE * available_seconds
        ):
            return
        required_seconds = ceil((elapsed_seconds + projected_seconds) / self._policy.embedding_fraction)
        raise InputError(
            f"--time {self._deadline.seconds:g} is too short for --teacher to embed {self._required_count:,} texts. "
            f"This needs about --time {required_seconds}, or a faster model such as minishlab/potion-base-8M. "
            f"The {progress.embedded_count:,} finished embeddings are cached."
        )
