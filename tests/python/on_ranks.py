"""What test_ranks.py runs under mpirun: `python -m mpi4py on_ranks.py FUNCTION`."""

import itertools
import sys

import numpy as np
import pytest
from harness import FOUR, assert_close, config
from mpi4py import MPI

import fieldfold

WORLD = MPI.COMM_WORLD
SAMPLES = np.random.default_rng(40).normal(10, 1, (12, 9, 4))
CONFIG = config({"diagnostics": {"u": ["sum", "max"]}}, statistics=FOUR)


def my_rows(cuts):
    return slice(*list(itertools.pairwise(cuts))[WORLD.rank])


def my_boxes(sample, cuts):
    rows = my_rows(cuts)
    return [fieldfold.Box(sample[rows], (rows.start, 0))] if rows.stop > rows.start else []


def shared_averager():
    averager = fieldfold.Averager(CONFIG, comm=WORLD)
    averager.grid(SAMPLES.shape[1:])
    return averager


def assert_has_one_ranks_bits(averager, cuts):
    with fieldfold.Averager(CONFIG | {"output": False}) as alone:
        for time, sample in enumerate(SAMPLES, 1):
            alone.step({"u": sample}, time, 1)
    rows = my_rows(cuts)
    for name in FOUR:
        expected = np.full(SAMPLES.shape[1:], np.nan)
        expected[rows] = alone.result("avg", "u", name)[rows]
        np.testing.assert_array_equal(averager.result("avg", "u", name), expected)
        np.testing.assert_array_equal(averager.result("avg", "u", name, box=np.s_[rows, :]), expected[rows])
    assert_close(averager.diagnostics()["u_sum"], SAMPLES[-1].sum())


def uneven_boxes():
    cuts = [0, 0, 7, 9]
    solvers_own = WORLD.irecv()  # It would swallow a message of fieldfold's on the same communicator.
    with shared_averager() as averager:
        for time, sample in enumerate(SAMPLES, 1):
            averager.step({"u": my_boxes(sample, cuts)}, time, 1)
        assert_has_one_ranks_bits(averager, cuts)
    WORLD.send("mine", WORLD.rank)
    assert solvers_own.wait() == "mine"


def moving_boxes():
    with shared_averager() as averager:
        for time, sample in enumerate(SAMPLES, 1):
            cuts = [0, 3, 6, 9] if time < 6 else [0, 8, 8, 9]
            averager.step({"u": my_boxes(sample, cuts)}, time, 1, moved=time == 6)
        assert_has_one_ranks_bits(averager, cuts)


def restart_on_other_boxes():
    for cuts, times in (([0, 1, 2, 9], range(1, 8)), ([0, 4, 9, 9], range(8, 13))):
        with shared_averager() as averager:
            for time in times:
                averager.step({"u": my_boxes(SAMPLES[time - 1], cuts)}, time, 1)
            if time == len(SAMPLES):
                assert_has_one_ranks_bits(averager, cuts)


def one_rank_has_a_bad_array():
    for bad_step in (1, 5):
        with pytest.raises(fieldfold.Error, match=r"\bu\b"), shared_averager() as averager:
            for time, sample in enumerate(SAMPLES, 1):
                spoilt = WORLD.rank == 1 and time == bad_step
                averager.step({"u": my_boxes(sample + 0j if spoilt else sample, [0, 3, 6, 9])}, time, 1)
            averager.diagnostics()


def raise_on(ranks, afterwards):
    with shared_averager() as averager:
        for time in range(1, 20):
            averager.step({"u": my_boxes(SAMPLES[0], [0, 3, 6, 9])}, time, 1)
            if WORLD.rank in ranks:
                raise RuntimeError("negative density")
            afterwards()


def one_rank_raises_before_a_barrier():
    raise_on([1], WORLD.Barrier)


def one_rank_raises_before_an_exchange():
    raise_on([0], lambda: None)


def all_ranks_raise():
    with pytest.raises(RuntimeError):
        raise_on(range(WORLD.size), lambda: None)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
