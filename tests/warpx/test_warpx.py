"""Live WarpX runs. FIELDFOLD_WARPX_PYTHON names a Python that imports both pywarpx and fieldfold."""

import csv
import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

PYTHON = os.environ.get("FIELDFOLD_WARPX_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="FIELDFOLD_WARPX_PYTHON does not name a Python with WarpX")

CELLS = (16, 8, 8)
E, B, J = ([f"{name}{axis}" for axis in "xyz"] for name in "EBJ")
LINE = {
    "averages": {"a": {"fields": ["phi"], "statistics": ["mean", "variance"], "region": {"z": "centre"}}},
    "diagnostics": {"phi": ["sum"]},
}
MOMENTUM = {"algo.field_gathering": "momentum-conserving"}
DIRECT = {"algo.current_deposition": "direct"}
# At the default order of 8 the stencil outgrows the guard cells, and WarpX's boxes differ on the nodes that they share.
HYBRID = {"warpx.grid_type": "hybrid"} | {f"warpx.field_centering_no{axis}": 4 for axis in "xyz"}
SIGNALS = {"warpx.checkpoint_signals": "SIGUSR1", "warpx.break_signals": "SIGUSR2"}


def warpx(directory, config, status=0, **settings):
    """Runs simulation.py and returns what it printed. A `status` of None stands for any failure."""
    directory.mkdir(exist_ok=True)
    # -E, because PYTHONPATH may hold a package that was built for the Python that runs the tests.
    command = [PYTHON, "-E", Path(__file__).with_name("simulation.py"), json.dumps({"config": config, **settings})]
    done = subprocess.run(
        command, cwd=directory, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True, timeout=600
    )
    assert done.returncode != 0 if status is None else done.returncode == status, done.stderr
    return done.stdout + done.stderr


def events(directory, key):
    lines = (directory / "events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if key in event]


def last_four_of_five(fields):
    return {"averages": {"a": {"fields": fields, "window": {"length": {"steps": 4}, "every": {"steps": 5}}}}}


def own_names(fields):
    return sorted({name if name in ("phi", "rho") else name[0] for name in fields})


def columns(path):
    with open(path, newline="") as file:
        rows = list(csv.DictReader(file))
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


def on_cell_centres(array):
    for axis, cells in enumerate(CELLS[: array.ndim]):
        if array.shape[axis] == cells + 1:
            array = (array.take(range(cells), axis) + array.take(range(1, cells + 1), axis)) / 2
    return array


def assert_agree(ours, own, fields):
    for name in fields:
        scale = abs(own[name]).max()
        assert scale > 0
        np.testing.assert_allclose(on_cell_centres(ours[name]), own[name], rtol=0, atol=1e-11 * scale, err_msg=name)


def assert_line_is_the_recorded_average(directory, steps):
    records = [np.load(directory / f"step{step:03}.npz") for step in range(1, steps + 1)]
    phi, dt = np.array([record["phi"] for record in records]), np.array([record["dt"] for record in records])
    mean = np.average(phi[:, :, 4], axis=0, weights=dt)
    variance = np.average((phi[:, :, 4] - mean) ** 2, axis=0, weights=dt)
    line = {name: values[-17:] for name, values in columns(directory / "fieldfold-out/a.csv").items()}
    np.testing.assert_allclose(line["x"], np.linspace(-4e-3, 12e-3, 17), atol=1e-15)
    np.testing.assert_allclose(line["phi_mean"], mean, atol=1e-12 * abs(mean).max(), rtol=0)
    np.testing.assert_allclose(line["phi_variance"], variance, atol=1e-11 * variance.max(), rtol=0)
    # Nodes that two boxes share, and those that the periodic axis repeats, count once.
    diagnostics = columns(directory / "fieldfold-out/diagnostics.csv")
    assert diagnostics["step"].tolist() == list(range(1, steps + 1))
    np.testing.assert_allclose(diagnostics["phi_sum"], phi[:, :, :-1].sum((1, 2)), rtol=1e-11)
    return dt


@pytest.mark.parametrize(
    ("dimensions", "solver", "fields"),
    [
        (1, "electrostatic", ["phi", "rho", "Ez"]),
        (2, "electrostatic", ["phi", "rho", "Ex", "Ez"]),
        (3, "electrostatic", ["phi", "rho", *E]),
        (1, "electromagnetic", [*E, "Bx", "By", *J]),
        (2, "electromagnetic", E + B + J),
        (3, "electromagnetic", E + B + J),
        (2, "cleaning", ["rho"]),
        (3, "magnetostatic", ["phi", *B, *J]),
    ],
)
def test_agrees_with_warpx_own_time_average(tmp_path, dimensions, solver, fields):
    settings = {"dimensions": dimensions, "solver": solver, "steps": 10}
    warpx(tmp_path, last_four_of_five(fields), results="a", own_average=own_names(fields), **settings)
    ours = np.load(tmp_path / "ours.npz")
    assert_agree(ours, np.load(tmp_path / "own.npz"), fields)
    if (dimensions, solver) == (3, "electromagnetic"):
        assert (ours["Ex"].shape, ours["Bx"].shape, ours["Jz"].shape) == ((16, 9, 9), (17, 8, 8), (17, 9, 8))
    if dimensions > 1:
        series = ElementTree.parse(tmp_path / "fieldfold-out/a.pvd")
        assert len({entry.get("timestep") for entry in series.iter("DataSet")}) == 2


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({"applied": "file"}, E + B),
        ({"applied": "file", "solver": "electromagnetic"}, E + B),
        ({"applied": "file", "inputs": MOMENTUM}, E + B),
        ({"inputs": MOMENTUM}, ["Ex", "Ez"]),
        ({"inputs": MOMENTUM, "solver": "electromagnetic"}, E + B),
        ({"inputs": MOMENTUM, "solver": "electromagnetic", "dimensions": 1}, ["Ex"]),
        ({"inputs": MOMENTUM | {"warpx.grid_type": "collocated"} | DIRECT, "solver": "electromagnetic"}, E + B),
        ({"inputs": MOMENTUM | HYBRID | DIRECT, "solver": "electromagnetic"}, E + B),
        ({"inputs": {"warpx.do_dive_cleaning": 1}}, ["rho"]),
        ({"solver": "implicit"}, E + B),
    ],
)
def test_fields_are_those_of_warpx_own_diagnostics(tmp_path, settings, fields):
    # WarpX updates the fields for its own diagnostic, so with it in the same run stale ones would go unseen.
    warpx(tmp_path / "ours", last_four_of_five(fields), steps=10, results="a", **settings)
    warpx(tmp_path / "own", last_four_of_five(fields), steps=10, own_average=own_names(fields), **settings)
    assert_agree(np.load(tmp_path / "ours/ours.npz"), np.load(tmp_path / "own/own.npz"), fields)


def test_an_applied_field_that_is_on_no_grid_is_left_out_as_warpx_does(tmp_path):
    output = warpx(tmp_path, last_four_of_five(["Ex"]), steps=10, applied="constant", results="a", own_average=["E"])
    assert "Ex lacks the applied field" in output
    assert_agree(np.load(tmp_path / "ours.npz"), np.load(tmp_path / "own.npz"), ["Ex"])


def test_warpx_still_reports_mistyped_inputs(tmp_path):
    typos = {"warpx.do_electrostatik": 1, "saved.intervalls": 2, "my_constants.unneeded": 3}
    output = warpx(tmp_path, LINE, steps=2, checkpoints="2*1", inputs=typos | {"amrex.verbose": 1})
    unused = output.partition("Unused ParmParse Variables")[2].partition("\n\n")[0]
    assert all(name in unused for name in typos), output
    assert "fieldfold" not in unused


@pytest.mark.parametrize("finalize", [False, True])
def test_the_averager_closes_before_amrex_ends(tmp_path, finalize):
    warpx(tmp_path, LINE, steps=3, finalize=finalize)
    assert events(tmp_path, "closed") == [{"closed": True, "written": True}]
    assert_line_is_the_recorded_average(tmp_path, 3)


def test_adaptive_steps_are_weighted(tmp_path):
    warpx(tmp_path, LINE, adaptive=True, steps=12)
    dt = assert_line_is_the_recorded_average(tmp_path, 12)
    assert dt.max() > 1.2 * dt.min()


@pytest.mark.parametrize(("checkpoints", "fail_at"), [(4, None), (4, 6), ("1:1,4:9:4", 6)])
def test_an_average_goes_on_across_a_restart(tmp_path, checkpoints, fail_at):
    warpx(tmp_path, LINE, 9 if fail_at else 0, steps=8 if fail_at else 4, checkpoints=checkpoints, fail_at=fail_at)
    warpx(tmp_path, LINE, steps=10, checkpoints=checkpoints, restart="diags/saved000004")
    assert_line_is_the_recorded_average(tmp_path, 10)


SECOND_SERIES = {
    "diagnostics.diags_names": "saved more",
    "more.diag_type": "Full",
    "more.format": "checkpoint",
    "more.intervals": "2 : 6 : 2",
    "more.file_prefix": '"else where/at"',
    "more.file_min_digits": "1+2",
    "more.dump_last_timestep": "false",
}


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        ({"checkpoints": 3}, [3, 6, 8]),
        ({"checkpoints": "1:n-3, n + 2::n/2", "inputs": {"my_constants.n": 5, "max_step": "n+3"}}, [1, 2, 7, 8]),
        ({"checkpoints": "5/2", "inputs": {"saved.dump_last_timestep": 0}}, [3, 6]),
        ({"checkpoints": 100, "legs": [2, 3, 3]}, [8]),
        ({"checkpoints": 100, "inputs": {"stop_time": "4.5*2e-11"}}, [5]),
        ({"checkpoints": 4, "inputs": SECOND_SERIES}, [2, 4, 4, 6, 8]),
        ({"checkpoints": 4, "inputs": {"diagnostics.enable": 0}}, []),
    ],
)
def test_each_checkpoint_of_warpx_follows_one_of_ours(tmp_path, settings, steps):
    warpx(tmp_path, LINE, **settings)
    ours = events(tmp_path, "path")
    assert [event["step"] for event in ours] == steps
    assert all(event["ours_first"] for event in ours)
    # Step 0 has no averages to keep.
    written = {str(header.parent) for header in tmp_path.rglob("WarpXHeader") if header.parent.name != "saved000000"}
    assert {event["path"] for event in ours} == written


def test_an_average_goes_on_from_the_checkpoints_of_signals(tmp_path):
    # WarpX acts on a signal at the end of the next step.
    warpx(tmp_path, LINE, checkpoints=100, inputs=SIGNALS, signals={1: "SIGUSR2"})
    restarted = {"checkpoints": 100, "inputs": SIGNALS, "restart": "diags/saved000002"}
    warpx(tmp_path, LINE, 9, signals={3: "SIGUSR1"}, fail_at=6, **restarted)
    assert [event["path"] for event in events(tmp_path, "path")] == [f"{tmp_path}/diags/saved{n:06}" for n in (2, 4)]
    warpx(tmp_path, LINE, restart="diags/saved000004")
    assert_line_is_the_recorded_average(tmp_path, 8)


def test_a_rollback_keeps_only_the_surviving_branch(tmp_path):
    # WarpX's own average cannot hold the first step, and does not outlast a restart.
    config = LINE | {"averages": LINE["averages"] | {"b": {"fields": ["phi"], "start": {"steps": 1}}}}
    first = {"own_average": ["phi"], "own_window": ["4:4", 3]}
    warpx(tmp_path, config, steps=12, checkpoints=1, inputs={"own.dump_last_timestep": 0}, **first)
    trunk, abandoned = np.load(tmp_path / "own.npz")["phi"], np.load(tmp_path / "step010.npz")["phi"]
    settings = {"restart": "diags/saved000004", "voltage": 200, "own_average": ["phi"], "own_window": ["10:10", 6]}
    warpx(tmp_path, config, steps=10, checkpoints=1, results="b", **settings)
    assert abs(np.load(tmp_path / "step010.npz")["phi"] - abandoned).max() > 100
    assert_line_is_the_recorded_average(tmp_path, 10)
    own = {"phi": (3 * trunk + 6 * np.load(tmp_path / "own.npz")["phi"]) / 9}
    assert_agree(np.load(tmp_path / "ours.npz"), own, ["phi"])


@pytest.mark.parametrize("checkpoint", ["saved000008", "saved000004.old.*"])
def test_a_restart_on_an_abandoned_branch_is_refused(tmp_path, checkpoint):
    warpx(tmp_path, LINE, steps=10, checkpoints=2)
    warpx(tmp_path, LINE, steps=6, checkpoints=2, restart="diags/saved000002", voltage=200)
    (restart,) = (tmp_path / "diags").glob(checkpoint)
    before = (tmp_path / "fieldfold-out/a.csv").read_bytes()
    output = warpx(tmp_path, LINE, None, steps=10, restart=str(restart.relative_to(tmp_path)))
    assert "abandoned" in output.replace(str(tmp_path), "")  # The directory is named after this test.
    assert (tmp_path / "fieldfold-out/a.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("field", "settings", "words"),
    [
        ("psi", {}, "no field psi"),
        ("E", {}, "Ex, Ey and Ez"),
        ("Jx", {}, "does not keep Jx"),
        ("phi", {"solver": "electromagnetic"}, "does not keep phi"),
        ("rho", {"solver": "electromagnetic"}, "does not keep rho"),
        ("rho", {"solver": "relativistic"}, "does not keep rho"),
        ("Ex", {"solver": "implicit", "applied": "file"}, "implicit schemes"),
        ("Ex", {"inputs": MOMENTUM | {"warpx.synchronize_velocity_for_diagnostics": 0}}, "particles' velocities"),
        ("phi", {"dimensions": "RZ"}, "RZ geometry"),
        (
            "Ex",
            {"solver": "electromagnetic", "grid": {"refined_regions": [[1, [0, 2e-3], [6e-3, 6e-3]]]}},
            "refinement",
        ),
        ("Ex", {"solver": "electromagnetic", "dimensions": 1, "grid": {"moving_window_velocity": [3e8]}}, "moving"),
    ],
)
def test_what_is_not_supported_is_refused(tmp_path, field, settings, words):
    assert words in warpx(tmp_path, {"averages": {"a": {"fields": [field]}}}, None, **settings)
