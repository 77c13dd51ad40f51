"""Restarts lose nothing and double nothing."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import OUTPUT, Signal, config, history, read_csv, read_summary

import fieldfold

TRACE = {"diagnostics": {"u": "max"}}
PAIRS = {"length": 2}


def in_another_process(code):
    script = f"import os, sys; sys.path.append({str(Path(__file__).parent)!r}); from harness import Signal\n{code}"
    return subprocess.run([sys.executable, "-c", script], check=False).returncode


@pytest.mark.parametrize("resumed_at", [2, 4, 5])
def test_the_solver_may_restart_from_an_earlier_time(resumed_at, capsys):
    values = [3, 1, 4, 1, 5, 9, 2]
    Signal(TRACE, statistics=["mean", "variance"]).play(values[:5]).close()
    with Signal(TRACE, statistics=["mean", "variance"], now=resumed_at).play(values[resumed_at:]) as signal:
        assert (signal.get(), signal.get("variance")) == pytest.approx((np.mean(values), np.var(values)))
    assert read_csv("diagnostics")["u_max"] == values
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("statistic", "keys"),
    [
        ("skewness", {}),
        ("stderr", {}),
        ("std", {"window": {"length": 90, "every": 30}}),
        ("variance", {"window": {"decay": 20}}),
    ],
)
def test_a_restart_at_another_depth_has_the_same_bits(statistic, keys):
    values = np.random.default_rng(20).normal(-8, 2, 300)
    with Signal({"output": False}, statistics=statistic, **keys).play(values) as unbroken:
        expected = unbroken.get(statistic)
    Signal({"memory": {"depth": 5}}, statistics=statistic, **keys).play(values[:257]).close()
    with Signal({"memory": {"depth": 2}}, statistics=statistic, now=257, **keys).play(values[257:]) as signal:
        assert signal.get(statistic) == expected


@pytest.mark.parametrize(("settings", "first"), [({}, 2), ({}, 3), ({"checkpoint": False}, 2)])
def test_the_series_of_windows_goes_on(settings, first):
    values = [0, 2, 10, 20, 5, 7]
    Signal(settings, window=PAIRS).play(values[:first]).close()
    Signal(settings, window=PAIRS, now=first).play(values[first:]).close()
    assert history() == [(2, 1), (4, 15), (6, 6)]


def test_running_again_from_the_start_sets_the_old_results_aside():
    for values in ([8, 8], [1, 1, 1], [4]):
        Signal().play(values).close()
    assert history() == [(1, 4)]
    assert sorted(path.parent.name for path in OUTPUT.glob("previous/*/avg.pvd")) == ["1", "2"]


@pytest.mark.parametrize("name", ["<<", "null", "1e3", " a: b, #c ", 'say "x"\n', "a\u00a0b\x85", "\U0001f600"])
def test_any_name_of_a_field_survives(name):
    for time in (1, 2):
        with fieldfold.Averager(config({"diagnostics": {name: ["sum"]}}, fields=[name])) as averager:
            averager.step({name: np.full((2, 2), time)}, time, 1)
    assert history(f"{name}_mean") == [(2, 1.5)]
    assert read_csv("diagnostics")[f"{name}_sum"] == [4, 8]
    assert read_summary()["diagnostics"][f"{name}_sum"]["total"] == 12


@pytest.mark.parametrize("name", ["=1+1", "-u", "@x", "+y", " =z", "'=q"])
def test_no_cell_of_a_table_begins_a_formula(name):
    for time in (1, 2):
        with fieldfold.Averager(config({"diagnostics": {name: ["sum"]}}, fields=[name])) as averager:
            averager.step({name: np.full(1, time)}, time, 1)
    assert read_csv("diagnostics") == {"step": [1, 2], "time": [1, 2], f"'{name}_sum": [1, 2]}
    assert read_csv("avg")[f"'{name}_mean"] == [1.5]


def test_every_character_of_a_name_survives_or_is_refused():
    edges = [
        *range(0x100),
        *range(0x2020, 0x2030),
        0xD7FF,
        0xE000,
        *range(0xFDCF, 0xFDF1),
        0xFEFF,
        *range(0xFFFC, 0x10001),
    ]
    accepted = []
    for name in (f"a{chr(point)}b" for point in [*edges, 0x1FFFE, 0x10FFFD, 0x10FFFF]):
        with contextlib.suppress(fieldfold.Error), fieldfold.Averager(config({"output": False}, fields=[name])):
            accepted.append(name)
    assert {"a\xe9b", "a\U00010000b"} <= set(accepted)
    accepted.append("long" * 255)
    for time in (1, 2):
        with fieldfold.Averager(config({"diagnostics": dict.fromkeys(accepted, "sum")}, fields=accepted)) as averager:
            averager.step({name: np.full((2, 2), time) for name in accepted}, time, 1)
    assert {name: sums["total"] for name, sums in read_summary()["diagnostics"].items()} == {
        f"{name}_sum": 12 for name in accepted
    }
    arrays = ElementTree.parse(OUTPUT / "avg/000000.vti").find(".//CellData")
    assert [array.get("Name") for array in arrays] == [f"{name}_mean" for name in accepted]


def test_a_killed_job_goes_on_from_a_checkpoint_by_the_wall_clock(capsys):
    settings = {"checkpoint": {"every": {"seconds": 1e-9}}}
    assert in_another_process(f"s = Signal({settings}).play([3] * 40); os._exit(7)") == 7
    with Signal(now=40).play([0] * 16) as signal:
        assert signal.get() == pytest.approx(2)
    assert read_summary()["gaps"] == [[32, 40]]
    assert "gap" in capsys.readouterr().err


def test_a_checkpoint_is_kept_for_the_solvers_file_though_the_case_moves(tmp_path, monkeypatch):
    settings = {"checkpoint": {"keep": 1}}
    Path("case").mkdir()
    monkeypatch.chdir("case")
    with Signal(settings).play([1, 3]) as signal:
        signal.checkpoint(keep_for=Path("dump"))
        Path("dump").touch()
        signal.play([50])
    monkeypatch.chdir(tmp_path.joinpath("case").rename(tmp_path / "moved"))
    Signal(settings, now=3).play([60]).close()
    with Signal(settings, now=2).play([5]) as signal:
        assert signal.get() == pytest.approx(3)


def test_centres_tell_cells_of_one_size_apart():
    centres = np.random.default_rng(21).random((50, 3))

    def run(time, order, **keys):
        with Signal() as signal:
            signal.grid(volumes=np.ones(50), centres=centres[order], **keys)
            signal.step({"u": np.zeros(50)}, time, 1)
        return signal.describe("avg", "u").samples

    same, swapped = np.arange(50), np.r_[1, 0, 2:50]
    run(1, same)
    with pytest.raises(fieldfold.Error, match="another order"):
        run(2, swapped)
    assert (run(2, same, ids=same), run(3, swapped, ids=swapped), run(4, same, ids=swapped, moving=True)) == (2, 3, 4)


def test_a_restart_without_dt():
    for times in ([0, 2, 4], [5, 8]):
        with Signal() as signal:
            for time in times:
                signal.step({"u": np.full(2, float(time))}, time)
    assert signal.get() == pytest.approx((2 * 2 + 2 * 4 + 5 + 3 * 8) / 8)


def test_a_changed_average_is_refused_and_the_old_one_can_go_on():
    Signal(window=PAIRS).play([1, 3, 5]).close()
    with pytest.raises(fieldfold.Error, match="window"), Signal(window={"length": 3}, now=3) as changed:
        changed.play([7])
    Signal(window=PAIRS, now=3).play([7]).close()
    assert history() == [(2, 2), (4, 6)]


def test_what_follows_the_last_checkpoint_of_a_killed_run_is_replaced():
    killed = f"s = Signal({TRACE}, window={PAIRS}).play([1, 3, 5]); s.checkpoint(); s.play([99] * 5).get(); os._exit(7)"
    assert in_another_process(killed) == 7
    Signal(TRACE, window=PAIRS, now=3).play([7, 9, 11]).close()
    assert history() == [(2, 2), (4, 6), (6, 10)]
    assert read_csv("diagnostics")["u_max"] == [1, 3, 5, 7, 9, 11]


def test_an_averager_that_is_never_closed_still_writes():
    assert in_another_process("signal = Signal().play([2, 4])") == 0
    assert history() == [(2, 3)]
    Signal(now=2).play([9])
    assert history()[-1] == (3, 5)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_leaves_the_files_to_its_parent():
    code = """
signal = Signal().play([2])
if os.fork() == 0:
    sys.exit()
assert os.wait()[1] == 0 and not os.path.exists("fieldfold-out/avg.pvd")
signal.play([4]).close()
"""
    assert in_another_process(code) == 0
    assert history() == [(2, 3)]
