"""The function object in a live pimpleFoam, with an adaptive step and floating-point traps on."""

import numpy as np
import pytest
import yaml
from foam_case import FIELD_AVERAGE, LIKE_FIELD_AVERAGE, PREFIX, Case, fieldfold

pytestmark = pytest.mark.skipif(not PREFIX, reason="FIELDFOLD_OPENFOAM_PREFIX names no OpenFOAM environment")

BOTH = fieldfold() + FIELD_AVERAGE
# Steps that are limited by the Courant number, and so end at times that the directories' names round.
ADAPTIVE = {"maxCo": 0.1, "maxDeltaT": 1, "writeInterval": 0.5}
THEIR_NAMES = {"U_U_mean": "UMean", "U_U_covariance": "UPrime2Mean", "p_p_mean": "pMean", "p_p_variance": "pPrime2Mean"}


def assert_same(ours, theirs, tolerance):
    assert (ours.kind, ours.dimensions) == (theirs.kind, theirs.dimensions)
    assert ours.patches.keys() == theirs.patches.keys() == {"belt", "tank"}
    bound = tolerance * np.abs(theirs.cells).max()
    assert bound > 0
    assert np.abs(ours.cells - theirs.cells).max() <= bound
    for patch, values in theirs.patches.items():
        assert np.abs(ours.patches[patch] - values).max() <= bound


def assert_agrees_with_field_average(case, tolerance=1e-11, time=-1):
    for ours, theirs in THEIR_NAMES.items():
        assert_same(case.field(ours, time), case.field(theirs, time), tolerance)


def diagnostics(case):
    return np.genfromtxt(case.path / "fieldfold-out/diagnostics.csv", delimiter=",", names=True)


def samples(case, name):
    return np.array([case.field(name, time).cells for time in range(len(case.times()))])


def covariance(a, b):
    return np.mean((a - a.mean(0)) * (b - b.mean(0)), 0)


@pytest.fixture
def make(tmp_path):
    return lambda *arguments, name="case", **controls: Case(tmp_path / name, *arguments, **controls)


def test_agrees_with_field_average_at_every_write_time(make):
    case = make({"averages": LIKE_FIELD_AVERAGE, "diagnostics": {"p": ["max"]}}, BOTH, endTime=1.5, **ADAPTIVE)
    case.run("pimpleFoam")
    steps = np.diff(diagnostics(case)["time"])
    assert steps.max() > 2 * steps.min()
    assert len(case.times()) >= 3
    for time in range(3):
        assert_agrees_with_field_average(case, time=time)


def test_restarts_at_rounded_times_lose_nothing(make):
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH, stopAt="nextWrite", **ADAPTIVE)
    for _ in range(3):
        assert "fieldfold warning" not in case.run("pimpleFoam")
    assert len(case.times()) == 3
    # fieldAverage leaves out the time that the rounding skips, some 1e-6 of the whole.
    assert_agrees_with_field_average(case, 1e-5)


def test_a_run_that_dies_resumes_from_its_last_write_time(make):
    controls = {"adjustTimeStep": "no", "deltaT": 2**-6, "writeInterval": 0.5, "endTime": 1}
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH, **controls)
    # The belt's table runs out in mid-run, which is fatal.
    table = "uniformValue { type table; outOfBounds error; values ((0 (1 0 0)) (0.7 (2 0 0))); }"
    case.replace("0/U", r"uniformValue\s*\{.*?\}", table)
    case.run("pimpleFoam", fails=True)
    assert [time.name for time in case.times()] == ["0.5"]
    case.replace("0.5/U", r"outOfBounds\s+error", "outOfBounds clamp")
    assert "fieldfold warning" not in case.run("pimpleFoam")
    assert_agrees_with_field_average(case)


FIXED = {"adjustTimeStep": "no", "deltaT": 2**-6, "writeInterval": 2**-4}


def roll_back(case, time, end):
    """Goes on from that write time with another viscosity."""
    case.replace("constant/transportProperties", r"nu\s+[^;]*;", "nu 0.1;")
    case.control(startFrom="startTime", startTime=time, endTime=end)


def test_a_rollback_with_other_physics_agrees_with_field_average(make):
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH, endTime=0.75, **FIXED)
    case.run("pimpleFoam")
    astray = case.field("U_U_covariance").cells
    roll_back(case, 0.125, 0.75)
    assert "fieldfold warning" not in case.run("pimpleFoam")
    assert_agrees_with_field_average(case)
    assert np.abs(case.field("U_U_covariance").cells - astray).max() > 0.1 * np.abs(astray).max()


def test_a_write_time_of_an_abandoned_branch_is_refused(make):
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH, endTime=0.25, **FIXED)
    case.run("pimpleFoam")
    roll_back(case, 0.0625, 0.125)
    case.run("pimpleFoam")
    case.control(startFrom="latestTime", endTime=0.5)
    assert "abandoned" in case.run("pimpleFoam", fails=True)


def test_checkpoints_last_as_long_as_their_write_times(make):
    config = {"averages": LIKE_FIELD_AVERAGE, "checkpoint": {"keep": 1}}
    case = make(config, endTime=0.5, purgeWrite=3, **FIXED)
    case.run("pimpleFoam")
    assert len(list(case.path.glob("fieldfold-out/checkpoint/*"))) == len(case.times()) == 3


def test_a_write_time_that_a_later_function_object_forces_can_start_a_run(make):
    # The write is not at the end of a run, where closing would write a checkpoint anyway.
    forced = """forced { type runTimeControl; libs (utilityFunctionObjects); nWriteStep 2;
                         conditions { soon { type maxDuration; duration 0.02; } } }"""
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH + forced, **FIXED | {"writeInterval": 100, "endTime": 1})
    case.run("pimpleFoam")
    assert len(case.times()) > 1
    assert len(list(case.path.glob("fieldfold-out/checkpoint/*"))) == len(case.times())


def test_a_renumbered_mesh_is_refused(make):
    case = make({"averages": LIKE_FIELD_AVERAGE}, stopAt="nextWrite", **FIXED)
    case.replace("system/blockMeshDict", r"simpleGrading \(.*?\)", "simpleGrading (1 1 1)")
    case.run("blockMesh")
    case.run("pimpleFoam")
    case.run("renumberMesh", "-overwrite", "-latestTime", "-noFunctionObjects")
    assert "another order" in case.run("pimpleFoam", fails=True)


def test_a_failure_at_the_end_writes_what_it_can_and_fails(make):
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH, **FIXED | {"writeInterval": 100, "endTime": 0.125})
    (case.path / "fieldfold-out").mkdir()
    (case.path / "fieldfold-out/checkpoint").write_text("in the way")
    assert "the checkpoint was not written" in case.run("pimpleFoam", fails=True)
    assert np.abs(case.field("U_U_mean").cells).max() > 0


def test_averages_follow_the_cells_from_one_decomposition_to_another(make):
    config = {"averages": LIKE_FIELD_AVERAGE, "diagnostics": {"p": ["count"]}}
    case = make(config, BOTH, stopAt="nextWrite", adjustTimeStep="no", deltaT=2**-6, writeInterval=2**-4)
    for ranks in (2, 3, 1):
        if ranks > 1:
            case.decompose(ranks)
        assert "fieldfold warning" not in case.run("pimpleFoam", ranks=ranks)
        if ranks > 1:
            case.run("reconstructPar", "-latestTime")
        assert_agrees_with_field_average(case)
    assert list(diagnostics(case)["p_count"]) == [12 * 8] * 12


def test_a_mesh_with_no_addressing_runs_and_restarts_in_parallel(make):
    case = make({"averages": LIKE_FIELD_AVERAGE}, BOTH, stopAt="nextWrite", adjustTimeStep="no", deltaT=2**-6)
    case.control(writeInterval=2**-5)
    case.decompose(2)
    files = list(case.path.glob("processor*/constant/polyMesh/cellProcAddressing"))
    for file in files:
        file.rename(file.with_name("hidden"))
    case.run("pimpleFoam", ranks=2)
    case.run("pimpleFoam", ranks=2)
    for file in files:
        file.with_name("hidden").rename(file)
    case.run("reconstructPar", "-latestTime")
    assert case.times()[-1].name == "0.0625"
    assert_agrees_with_field_average(case)


def test_boundary_faces_count_in_no_diagnostic(make):
    config = {"diagnostics": {"p": ["mean", "sum", "count"], "mag(U)": ["min", "max"]}}
    config["averages"] = {"pooled": {"fields": ["U"], "collapse": ["x"]}, "each": {"fields": ["U"]}}
    magnitude = "speed { type mag; libs (fieldFunctionObjects); field U; }"
    case = make(config, magnitude + fieldfold(), endTime=0.2, writeControl="timeStep", writeInterval=1)
    case.run("pimpleFoam")
    case.run("postProcess", "-latestTime", "-func", "writeCellVolumes")
    p, speed, volumes = (case.field(name).cells for name in ("p", "mag(U)", "V"))
    last = diagnostics(case)[-1]
    assert last["p_mean"] == pytest.approx(np.average(p, weights=volumes), rel=1e-10)
    assert (last["p_sum"], last["p_count"]) == (pytest.approx(p.sum(), rel=1e-10), len(p))
    assert (last["magU_min"], last["magU_max"]) == (speed.min(), speed.max())
    pooled = np.average(case.field("each_U_mean").cells, axis=0, weights=volumes[:, 0])
    np.testing.assert_allclose(case.field("pooled_U_mean").cells, [pooled], atol=1e-13)


def test_statistics_have_the_right_dimensions_and_openfoam_reads_them(make):
    statistics = ["mean", "std", "rms", "min", "max", "skewness", "kurtosis", "stderr", "time_of_max"]
    averages = {
        "a": {"fields": ["U", "p", "grad(U)"], "statistics": statistics, "covariances": [["U", "p"], ["grad(U)", "U"]]},
        "h": {"fields": ["p"], "harmonics": [1.0]},
        "c": {"fields": ["p"], "phase": {"period": 0.25, "bins": 2}},
    }
    gradient = "gradient { type grad; libs (fieldFunctionObjects); field U; }"
    controls = {"adjustTimeStep": "no", "deltaT": 2**-5, "writeControl": "timeStep", "writeInterval": 1}
    case = make({"averages": averages}, gradient + fieldfold("undefined -7;"), endTime=0.25, **controls)
    case.run("pimpleFoam")

    u, p, gradient = (samples(case, name) for name in ("U", "p", "grad(U)"))
    angle = 2 * np.pi * np.arange(1, 9) / 32
    _, cosine, sine = np.linalg.lstsq(np.c_[np.ones(8), np.cos(angle), np.sin(angle)], p[..., 0], rcond=None)[0]
    harmonic = (cosine - 1j * sine)[:, None]
    expected = {  # Each field's class, powers of metres and seconds, and values.
        "a_U_std": ("Vector", 1, -1, u.std(0)),
        "a_U_max": ("Vector", 1, -1, u.max(0)),
        "a_p_time_of_max": ("Scalar", 0, 1, (p.argmax(0) + 1) / 32),
        "a_grad(U)_mean": ("Tensor", 0, -1, gradient.mean(0)),
        "a_p_kurtosis": ("Scalar", 0, 0, np.mean((p - p.mean(0)) ** 4, 0) / p.var(0) ** 2),
        "a_U_p_covariance": ("Vector", 3, -3, covariance(u, p)),
        "a_grad(U)_U_covariance_c4": ("Scalar", 1, -2, covariance(gradient[..., 1:2], u[..., 1:2])),
        "h_p_amplitude0": ("Scalar", 2, -2, np.abs(harmonic)),
        "h_p_phase0": ("Scalar", 0, 0, np.angle(harmonic)),
        "c_p_mean_bin1": ("Scalar", 2, -2, p[4:].mean(0)),
    }
    for name, (kind, metres, seconds, values) in expected.items():
        field = case.field(name)
        assert (field.kind, field.dimensions) == (f"vol{kind}Field", [0, metres, seconds, 0, 0, 0, 0]), name
        varies = p.var(0)[:, 0] > 1e-12  # This leaves out the cell whose pressure is the reference.
        np.testing.assert_allclose(field.cells[varies], values[varies], rtol=1e-8, atol=1e-12, err_msg=name)
    assert np.all(case.field("a_U_skewness").patches["tank"] == -7)
    assert not (case.times()[-1] / "a_U_stderr").exists()

    log = case.run("foamToVTK", "-latestTime")
    assert all(name in log for name in expected)


def test_constraint_patches_follow_the_cells(make):
    config = {"averages": LIKE_FIELD_AVERAGE | {"s": {"fields": ["U"], "statistics": ["max", "skewness"]}}}
    case = make(config, BOTH, adjustTimeStep="no", deltaT=2**-5, endTime=0.125, writeInterval=0.125)
    ends = """(0 1 5 4)); }
        left { type cyclic; neighbourPatch right; faces ((3 0 4 7)); }
        right { type cyclic; neighbourPatch left; faces ((1 2 6 5)"""
    case.replace("system/blockMeshDict", r"\(0 1 5 4\) .*? \(3 0 4 7\)", ends)
    for field in ("0/U", "0/p"):
        case.replace(field, r"sides", '"left|right" { type cyclic; } sides')
    case.replace("0/U", r"uniform \(0 0 0\)", "uniform (0 0.5 0)")
    case.run("blockMesh")
    case.decompose(2)
    case.run("pimpleFoam", ranks=2)
    case.run("reconstructPar")
    assert_agrees_with_field_average(case)
    assert "cyclic" in (case.times()[-1] / "s_U_max").read_text()


def test_later_function_objects_see_the_results_of_the_same_step(make):
    later = """size { type mag; libs (fieldFunctionObjects); field a_U_mean;
                      executeControl writeTime; writeControl writeTime; }"""
    config = {"averages": {"a": {"fields": ["U"], "end": 100}}}
    case = make(config, fieldfold() + later, endTime=0.2)
    case.control(writeInterval=0.1)
    case.run("pimpleFoam")
    mean = case.field("a_U_mean", 1).cells
    np.testing.assert_allclose(case.field("mag(a_U_mean)", 1).cells[:, 0], np.linalg.norm(mean, axis=1), rtol=1e-14)
    assert not list(case.path.glob("*/*_partial"))


def test_a_window_ends_in_a_directory_that_the_solver_can_restart_from(make):
    config = {"averages": {"w": {"fields": ["U"], "window": {"length": 0.3}}}}
    case = make(config, fieldfold(), adjustTimeStep="no", deltaT=2**-5, endTime=0.625, writeInterval=100)
    case.run("pimpleFoam")
    assert [time.name for time in case.times()] == ["0.3125", "0.625"]

    def assert_belt_mean(name, time, begin, end):
        ends = np.arange(1, 33) / 32
        weights = np.clip(np.minimum(ends, end) - np.maximum(ends - 1 / 32, begin), 0, None)
        expected = np.average(1 + 0.8 * np.sin(2 * np.pi * ends), weights=weights)
        np.testing.assert_allclose(case.field(name, time).patches["belt"][:, 0], expected, rtol=1e-12)

    assert_belt_mean("w_U_mean", 0, 0, 0.3)
    assert_belt_mean("w_U_mean", 1, 0.3, 0.6)
    assert_belt_mean("w_U_mean_partial", 1, 0.6, 0.625)
    case.control(endTime=0.90625)
    case.run("pimpleFoam")
    assert_belt_mean("w_U_mean", 2, 0.6, 0.9)


def test_the_example_ends_once_converged(make):
    case = make(None, cells=(40, 20, 1), writePrecision=8)
    assert "the averages have converged" in case.run("pimpleFoam")
    assert 10 < float(case.times()[-1].name) < 150
    error, mean = (case.field(f"settled_U_{name}").cells for name in ("stderr", "mean"))
    assert 0 < np.linalg.norm(error) / np.linalg.norm(mean) < 0.02
    assert "settled" in yaml.safe_load((case.path / "fieldfold-out/summary.yaml").read_text())["averages"]


def test_saved_times_are_averaged_afterwards(make):
    controls = {"adjustTimeStep": "no", "deltaT": 2**-5, "writeInterval": 0.125, "endTime": 0.5}
    case = make({"averages": {"a": {"fields": ["p"]}}}, **controls)
    case.run("pimpleFoam", "-noFunctionObjects")
    case.run("pimpleFoam", "-postProcess")
    np.testing.assert_allclose(case.field("a_p_mean").cells, samples(case, "p").mean(0), atol=1e-14)


def test_saved_times_neither_take_up_nor_replace_a_live_runs_state(make):
    case = make({"averages": {"a": {"fields": ["p"]}}}, endTime=0.25, **FIXED)
    case.run("pimpleFoam")
    live = case.field("a_p_mean").cells
    assert "live run" in case.run("pimpleFoam", "-postProcess", fails=True)
    assert np.array_equal(case.field("a_p_mean").cells, live)
    case.control(endTime=0.3125)
    assert "resuming" in case.run("pimpleFoam")


@pytest.mark.parametrize("off", ["output", "checkpoint"])
def test_output_and_checkpoints_can_be_turned_off(make, off):
    case = make({off: False, "averages": {"a": {"fields": ["p"]}}}, endTime=0.1, writeInterval=0.05)
    case.run("pimpleFoam")
    assert (case.times()[0] / "a_p_mean").exists() == (off == "checkpoint")
    assert not list(case.path.glob("fieldfold-out/checkpoint/*"))


@pytest.mark.parametrize(
    "averages, entries, words",
    [
        ({"a": {"fields": ["T"]}}, "", "no volume field 'T'. It has: nu p U"),
        ({"a": {"fields": ["p"], "statistics": ["maen"]}}, "", "system/fieldfold.yaml:6"),
        ({"a b": {"fields": ["p"]}}, "", "'a b'"),
        ({"a": {"fields": ["p"], "region": {"x": [0, 1]}}}, "", "region"),
        ({"a": {"fields": ["p"]}}, 'config "<constant>/absent.yaml";', "constant/absent.yaml"),
        ({"a": {"fields": ["p"]}}, 'library "absent.so";', "absent.so"),
    ],
)
def test_a_mistake_stops_the_run_and_is_named(make, averages, entries, words):
    case = make({"averages": averages}, fieldfold(entries), endTime=0.1, writeInterval=0.05)
    assert words in case.run("pimpleFoam", fails=True)
