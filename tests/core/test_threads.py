import threading

import pytest

from causalgauge.parallel.threads import Threads


def test_a_turn_comes_after_its_rehearsal_and_in_order():
    rehearsals = []
    turns = [(k, k in rehearsals) for k in Threads(2).rehearsed(rehearsals.append, range(5))]
    assert turns == [(k, True) for k in range(5)]


def test_one_thread_rehearses_nothing():
    rehearsals = []
    assert list(Threads().rehearsed(rehearsals.append, "ab")) == ["a", "b"]
    assert not rehearsals


def test_tasks_overlap_and_their_errors_arrive():
    both = threading.Barrier(2, timeout=30)
    assert sorted(Threads(2).map(lambda _: both.wait(), "ab")) == [0, 1]
    with pytest.raises(ZeroDivisionError):
        Threads(2).map(lambda k: 1 / k, [1, 0])


def test_short_arrays_and_single_jobs_get_one_thread():
    assert Threads.for_rows(1000, -1) == Threads.for_rows(10**6, None) == Threads(1)
