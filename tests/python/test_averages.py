"""Cumulative averages, the clock, regions, diagnostics and the files."""

import itertools

import numpy as np
import pytest
from harness import FOUR, OUTPUT, Signal, assert_close, config, history, read_csv, read_series, reference, values_of

import fieldfold

NO_FILES = {"output": False}


def potential(steps):
    """Returns a potential on the nodes of 12 x 6 cells; y is periodic, so its last node repeats the first."""
    phi = np.random.default_rng(0).normal(40, 9, (steps, 13, 7))
    phi[..., -1] = phi[..., 0]
    return phi


def on_nodes(averager, ghosts=0):
    averager.grid(cells=(12, 6), origin=(-1, 2), spacing=(0.5, 0.25), periodic=(False, True))
    averager.declare("u", centering="node", ghosts=ghosts)


def test_a_nodal_field_reaches_the_files():
    phi, dts = potential(25), np.linspace(1e-9, 3e-9, 25)
    settings = config({"diagnostics": {"u": ["max", "sum", "mean"]}}, statistics=FOUR)
    settings["averages"]["axis"] = {"fields": ["u"], "region": {"y": "centre"}}
    with fieldfold.Averager(settings) as averager:
        on_nodes(averager)
        for sample, time, dt in zip(phi, dts.cumsum(), dts, strict=True):
            averager.step({"u": sample}, time, dt)
    expected = reference(phi, dts)

    ((time, image),) = read_series().items()
    assert time == pytest.approx(dts.sum(), rel=1e-12, abs=0)
    assert (image.GetDimensions(), image.GetBounds()[:4]) == ((13, 7, 1), (-1, 5, 2, 3.5))
    for name in FOUR:
        assert_close(values_of(image.GetPointData(), f"u_{name}"), expected[name].T.ravel())
    assert_close(read_csv("axis")["u_mean"], expected["mean"][:, 3])
    assert_close(read_csv("axis")["x"], np.linspace(-1, 5, 13))

    rows, once = read_csv("diagnostics"), phi[..., :-1]
    assert rows["step"] == list(range(1, 26))
    assert rows["u_max"] == list(once.max((1, 2)))
    assert_close(rows["u_sum"], once.sum((1, 2)))
    assert_close(rows["u_mean"], (once.sum((1, 2)) - once[:, [0, -1]].sum((1, 2)) / 2) / 72)


def test_boxes_give_the_bits_of_one_array():
    phi, variances = potential(11), []
    for x_cuts, y_cuts in (([0, 12], [0, 6]), ([0, 5, 6, 12], [0, 2, 6])):
        with fieldfold.Averager(config(NO_FILES | {"diagnostics": {"u": "sum"}}, statistics=FOUR)) as averager:
            on_nodes(averager, ghosts=(2, 1))
            for time, sample in enumerate(phi, 1):
                boxes = [
                    fieldfold.Box(
                        np.pad(sample[a : b + 1, c : d + 1], [(2, 2), (1, 1)], constant_values=np.nan), (a, c)
                    )
                    for (a, b), (c, d) in itertools.product(itertools.pairwise(x_cuts), itertools.pairwise(y_cuts))
                ]
                averager.step({"u": boxes}, time, 1)
            variances.append(averager.result("avg", "u", "variance"))
            assert_close(averager.diagnostics()["u_sum"], phi[-1, :, :-1].sum())
    np.testing.assert_array_equal(*variances)
    assert_close(variances[0], phi.var(0))


def test_a_sample_weighs_its_interval():
    with Signal(statistics=FOUR).play([10, 0], dt=[1, 4]) as signal:
        assert [signal.get(name) for name in FOUR] == pytest.approx([2, 16, 0, 10])


def test_without_dt_intervals_run_from_call_to_call():
    with Signal() as signal:
        for time, value in [(5, 1000), (6, 8), (9, 4)]:
            signal.step({"u": np.full(4, float(value))}, time)
        assert signal.get() == pytest.approx(5)


def test_a_time_given_twice_counts_once():
    with Signal().play([2, 6]) as signal:
        signal.now -= 1
        assert signal.play([6]).get() == 4


def test_steps_are_split_at_start_and_end():
    with Signal(start=1.75, end=3.5).play([-50, 4, 2, 10, -50]) as signal:
        assert signal.get() == pytest.approx((1 + 2 + 5) / 1.75)


def test_an_average_that_has_not_started_has_no_result_and_no_file():
    with Signal(start=3).play([1, 2]) as signal, pytest.raises(fieldfold.Error) as error:
        signal.get()
    assert error.value.status == fieldfold.Status.NO_RESULT
    assert not list(OUTPUT.glob("avg*"))


def test_writing_does_not_restart_the_average():
    Signal({"output": {"every": {"steps": 3}}}).play([3, 3, 3, 9, 9, 9]).close()
    assert history() == [(3, 3), (6, pytest.approx(6))]


@pytest.mark.parametrize("values", [[2.0**25, 1, 1, 1], [0.7, 0.9] * 30_000], ids=["absorbed", "long"])
def test_float32_fields_are_averaged_in_float64(values):
    with Signal(NO_FILES).play(values, dtype=np.float32) as signal:
        assert_close(signal.get(), reference(np.float32(values))["mean"])


@pytest.mark.parametrize("values", [np.float32([5000, 5000.1, 5000.3]), 1e10 + np.arange(4), np.float32([1e38, 3e38])])
def test_variance_is_centred(values):
    with Signal(statistics="variance").play(values, dtype=values.dtype) as signal:
        assert_close(signal.get("variance"), reference(values)["variance"], 1e-6)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_negative_integers(dtype):
    with Signal(statistics=FOUR).play([-7, -2, -4, -2], dtype=dtype) as signal:
        assert [signal.get(name) for name in ("mean", "min", "max")] == pytest.approx([-3.75, -7, -2])


@pytest.mark.parametrize("size", [1, 31, 255, 256, 1025, 20_000, 700_001])
def test_diagnostics_of_any_size_are_exact_ints(size):
    with fieldfold.Averager({"diagnostics": {"k": ["count", "min", "sum"]}}) as averager:
        averager.step({"k": -np.arange(1, size + 1, dtype=np.int32)}, 1, 1)
        found = averager.diagnostics()
    assert (found["k_count"], found["k_min"], found["k_sum"]) == (size, -size, -size * (size + 1) // 2)
    assert type(found["k_sum"]) is type(found["k_count"]) is int


def test_ghosts_are_left_alone():
    u = np.array([np.nan, 1e9, 4, 8, 1e9, np.inf])
    before = u.copy()
    with Signal({"diagnostics": {"u": ["max"]}}) as signal:
        signal.declare("u", ghosts=2)
        signal.step({"u": u}, 1, 1)
        assert (list(signal.result("avg", "u")), signal.diagnostics()["u_max"]) == ([4, 8], 8)
    np.testing.assert_array_equal(u, before)


@pytest.mark.parametrize(
    ("region", "part"),
    [
        ({"x": "centre", "y": "centre"}, np.s_[2, 1, :]),
        ({"y": 2.7}, np.s_[:, 2, :]),
        ({"x": [2, 4], "z": [0, 1]}, np.s_[2:4, :, :1]),
        ({"x": 4.9, "y": 0.1, "z": 1.5}, np.s_[4, 0, 1]),
    ],
    ids=["line", "plane", "box", "probe"],
)
def test_regions(region, part):
    u = np.random.default_rng(1).random((5, 4, 3))
    with Signal(region=region) as signal:
        signal.step({"u": u}, 1, 1)
        assert_close(signal.result("avg", "u"), u[part])
    if u[part].ndim == 3:
        assert read_series()[1].GetBounds() == (2, 4, 0, 4, 0, 1)
    if u[part].ndim == 1:
        assert read_csv("avg")["z"] == [0.5, 1.5, 2.5]


def test_a_stretched_grid_weighs_its_cells():
    with Signal({"diagnostics": {"u": ["integral"]}}) as signal:
        signal.grid(edges=[[0, 1, 4], np.float32([0, 2, 3])])
        signal.step({"u": np.array([[1.0, 10], [100, 1000]])}, 1, 1)
        assert signal.diagnostics()["u_integral"] == pytest.approx(2 + 10 + 600 + 3000)
    assert read_series()[1].IsA("vtkRectilinearGrid")


def test_any_text_names_a_field():
    name = 'n<"e">&, \N{GREEK SMALL LETTER RHO}\N{CYCLONE}'
    with Signal({"diagnostics": {name: "max"}}, fields=[name]) as signal:
        signal.step({name: np.full((2, 2), 3.0)}, 1, 1)
    assert history(f"{name}_mean") == [(1, 3)]
    assert read_csv("diagnostics")[f"{name}_max"] == [3]
