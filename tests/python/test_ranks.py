"""The argument `comm`, on three real MPI ranks."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import config, read_csv, read_summary

import fieldfold

OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMP_NUM_THREADS": "1"}
needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and importlib.util.find_spec("mpi4py")), reason="needs mpirun and mpi4py"
)


def on_three_ranks(function, fails=False, unset=None):
    """A job that is to fail runs without `-m mpi4py`, which would end it by itself."""
    script = Path(__file__).with_name("on_ranks.py")
    python = [sys.executable] if fails else [sys.executable, "-m", "mpi4py"]
    command = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", "3", *python, script, function]
    environment = {key: value for key, value in (os.environ | OPEN_MPI).items() if key != unset}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    return done.stderr


@needs_mpi
@pytest.mark.parametrize("function", ["uneven_boxes", "moving_boxes", "restart_on_other_boxes"])
def test_ranks_have_the_bits_of_one(function):
    on_three_ranks(function)
    assert read_csv("diagnostics")["step"] == list(range(1, 13))


@needs_mpi
def test_a_bad_array_on_one_rank_is_an_error_on_all():
    assert "complex128" in on_three_ranks("one_rank_has_a_bad_array")


@needs_mpi
@pytest.mark.parametrize("function", ["one_rank_raises_before_a_barrier", "one_rank_raises_before_an_exchange"])
def test_an_exception_on_one_rank_ends_the_job_with_its_traceback(function):
    assert "RuntimeError: negative density" in on_three_ranks(function, fails=True)


@needs_mpi
def test_an_exception_on_all_ranks_still_closes():
    on_three_ranks("all_ranks_raise")
    assert read_summary()["closed"]


@needs_mpi
def test_ranks_share_the_cores_of_their_node():
    threads = re.search(r"(\d+) OpenMP thread", on_three_ranks("all_ranks_raise", unset="OMP_NUM_THREADS"))[1]
    assert 1 <= int(threads) <= max(len(os.sched_getaffinity(0)) // 3, 1)


def test_comm_must_be_a_communicator():
    with pytest.raises(fieldfold.Error, match="mpi4py"):
        fieldfold.Averager(config(), comm=0)
