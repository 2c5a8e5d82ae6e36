"""Deadlines, and a clock that excludes one-time compilation. Standard library only."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from time import monotonic
from typing import NamedTuple, Self

Clock = Callable[[], float]


class _TimerState(NamedTuple):
    timestamp: float
    total_seconds: float
    active_count: int


class CompilationTimer:
    """Measures the time during which at least one compilation runs, in this process or in its workers."""

    def __init__(self, clock: Clock = monotonic) -> None:
        self._clock = clock
        self._history = [_TimerState(-inf, 0.0, 0)]
        # Reentrant, because a signal handler can import a module while an event is being recorded.
        self._lock = threading.RLock()
        self.forward_event: Callable[[tuple[int, float]], None] | None = None
        """In a worker process, sends the arguments of `record_event` to the parent."""

    def record_event(self, change: int, timestamp: float | None = None) -> None:
        """Record that a compilation started (`change` 1) or ended (-1) at `timestamp`, by default now."""
        with self._lock:
            last = self._history[-1]
            # Events from different processes can arrive out of order.
            timestamp = max(self._clock() if timestamp is None else timestamp, last.timestamp)
            self._history.append(_TimerState(timestamp, self.get_seconds(timestamp), last.active_count + change))
            if self.forward_event:
                self.forward_event((change, timestamp))

    @contextmanager
    def measure_compilation(self) -> Iterator[None]:
        self.record_event(1)
        try:
            yield
        finally:
            self.record_event(-1)

    def get_seconds(self, until: float | None = None) -> float:
        """Return the compilation time up to the timestamp `until`, by default now."""
        until = self._clock() if until is None else until
        state = self._history[bisect_right(self._history, until, key=lambda state: state.timestamp) - 1]
        return state.total_seconds + (until - state.timestamp if state.active_count else 0.0)

    def read_clock(self) -> float:
        """Return the time in seconds on a clock that is paused during compilation."""
        now = self._clock()
        return now - self.get_seconds(now)


COMPILATION_TIMER = CompilationTimer()
read_clock = COMPILATION_TIMER.read_clock


@dataclass(frozen=True)
class Deadline:
    """A limit of `seconds`, which may be infinite, from the time `start` on `clock`."""

    seconds: float = inf
    start: float = 0.0
    clock: Clock = read_clock

    @property
    def elapsed_seconds(self) -> float:
        return self.clock() - self.start

    @property
    def remaining_seconds(self) -> float:
        return self.seconds - self.elapsed_seconds

    @property
    def is_expired(self) -> bool:
        return self.remaining_seconds <= 0

    def reserve_seconds(self, seconds: float) -> Self:
        """Return a deadline that expires `seconds` before this one."""
        return replace(self, seconds=self.seconds - seconds)
