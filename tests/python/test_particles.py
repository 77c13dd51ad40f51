"""Lists whose length changes: tallies and selections."""

import numpy as np
import pytest
from harness import read_csv, read_series, read_summary

import fieldfold


def averager_of(config, **components):
    averager = fieldfold.Averager(config)
    for name, count in components.items():
        averager.declare(name, centering="particle", components=count)
    return averager


def test_a_population_that_dies_out_and_returns():
    with averager_of({"diagnostics": {"n": ["count", "sum", "mean"]}}, n=1) as averager:
        for time, n in enumerate([[5, 3], [], [1, 2, 3]], 1):
            averager.step({"n": np.array(n, np.int64)}, time, 1)
        assert averager.summary()["n_sum"]["total"] == 14
    rows, summary = read_csv("diagnostics"), read_summary()["diagnostics"]
    np.testing.assert_array_equal(
        [rows["n_count"], rows["n_sum"], rows["n_mean"]], [[2, 0, 3], [8, 0, 6], [4, np.nan, 2]]
    )
    assert (summary["n_sum"]["total"], summary["n_mean"]["mean"]) == (14, 3)


def test_integer_sums_are_exact_or_an_error():
    with averager_of({"diagnostics": {"n": "sum"}}, n=1) as averager:
        averager.step({"n": np.array([7, 2**61, -2], np.int64)}, 1, 1)
        assert averager.diagnostics()["n_sum"] == 2**61 + 5
        with pytest.raises(fieldfold.Error, match="overflow"):
            averager.step({"n": np.full(3, 2**62, np.int64)}, 2, 1)
            averager.diagnostics()


@pytest.mark.parametrize("count", [0, 1, 513, 70_001])
def test_a_selection_from_packed_structs_keeps_their_order(count):
    rng = np.random.default_rng(count)
    particles = np.zeros(count, [("flag", "u1"), ("charge", "f4"), ("position", "f8", 3), ("id", "i8")])
    particles["charge"], particles["position"] = rng.integers(-3, 4, count), rng.random((count, 3))
    particles["id"] = 2**60 + np.arange(count)
    (matches,) = np.nonzero(abs(particles["charge"]) < 2)
    config = {"selections": {"slow": {"where": {"charge": [-2, 2]}, "keep": ["position", "id"]}}}
    with averager_of(config, charge=1, position=3, id=1) as averager:
        averager.step({name: particles[name] for name in particles.dtype.names}, 1, 1)
        found = averager.selection("slow")
        averager.step({name: particles[name][:0] for name in particles.dtype.names}, 2, 1)
        assert averager.selection("slow")["position"].shape == (0, 3)
    assert list(found) == ["index", "position", "id"]
    assert found["index"].tolist() == matches.tolist()
    assert found["id"].tolist() == particles["id"][matches].tolist()
    np.testing.assert_array_equal(found["position"], particles["position"][matches])
    if len(matches):
        assert read_csv("slow")["index"] == matches.tolist()
        assert read_series("slow")[1].GetNumberOfPoints() == len(matches)


def test_matches_beyond_the_limit_are_counted_and_warned_of(capsys):
    with averager_of({"selections": {"few": {"where": {"e": [2, 100]}, "keep": "e", "limit": 3}}}, e=1) as averager:
        averager.step({"e": np.arange(12.0)}, 1, 1)
        assert list(averager.selection("few")["e"]) == [3, 4, 5]
    summary = read_summary()["selections"]["few"]
    assert (summary["matched"], summary["kept"]) == (9, 3)
    assert any("warning" in line and "few" in line for line in capsys.readouterr().err.splitlines())


def test_a_selection_needs_columns_of_one_length():
    config = {"selections": {"s": {"where": {"e": [0, 2]}, "keep": "weight"}}}
    with averager_of(config, e=1, weight=1) as averager, pytest.raises(fieldfold.Error, match="weight"):
        averager.step({"e": np.ones(3), "weight": np.ones(6)}, 1, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
def test_a_missing_value_lies_in_no_range(dtype):
    settings = {"selections": {"s": {"where": {"e": [-np.inf, 0]}}}, "fields": {"e": {"missing": -9999}}}
    with fieldfold.Averager(settings) as averager:
        averager.step({"e": np.array([-9999, -1, 2, -10000], dtype)}, 1, 1)
        assert averager.selection("s")["index"].tolist() == [1, 3]


def test_the_bounds_of_a_selection_keep_every_digit_of_an_integer():
    first = 2**62
    with fieldfold.Averager({"selections": {"s": {"where": {"id": [first + 1, first + 4]}}}}) as averager:
        averager.step({"id": first + np.arange(6)}, 1, 1)
        assert averager.selection("s")["index"].tolist() == [2, 3]
