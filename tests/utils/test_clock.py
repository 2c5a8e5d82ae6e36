from contextlib import suppress
from math import inf

from autofs.utils.clock import CompilationTimer, Deadline


class FakeClock:
    def __init__(self, now=0.0):
        self.now = now

    def __call__(self):
        return self.now


def test_deadline_expires_after_its_seconds():
    clock = FakeClock(100)
    deadline = Deadline(10, start=98, clock=clock)
    assert (deadline.elapsed_seconds, deadline.remaining_seconds, deadline.is_expired) == (2, 8, False)
    clock.now = 105
    assert deadline.reserve_seconds(3).is_expired
    assert not deadline.is_expired
    clock.now = 108
    assert deadline.is_expired


def test_unlimited_deadline_never_expires():
    assert Deadline(inf, start=0, clock=FakeClock(1e12)).reserve_seconds(5).remaining_seconds == inf


def test_compilation_timer_counts_overlapping_intervals_once():
    clock = FakeClock(20)
    timer = CompilationTimer(clock)
    for timestamp, change in [(1, 1), (2, 1), (3, -1), (5, -1), (10, 1), (11, -1)]:
        timer.record_event(change, timestamp)
    assert timer.get_seconds() == 5
    assert [timer.get_seconds(until=timestamp) for timestamp in (0, 7, 10.5)] == [0, 4, 4.5]


def test_deadline_is_paused_during_compilation():
    clock = FakeClock()
    timer = CompilationTimer(clock)
    deadline = Deadline(10, start=0, clock=timer.read_clock)
    clock.now = 4
    with suppress(SyntaxError), timer.measure_compilation():
        clock.now = 60
        assert deadline.remaining_seconds == 6
        raise SyntaxError
    clock.now = 61
    assert deadline.remaining_seconds == 5
