"""`fieldfold average`: the order and times of the files, and what is wrong with them."""

import json
from pathlib import Path

import numpy as np
import pytest
from command_support import (
    OUT,
    configure,
    fill,
    image,
    means,
    run,
    save,
    save_pvd,
    structured,
    table,
    uniform_files,
    unstructured,
)

import fieldfold


def test_a_pvd_in_any_order_and_another_folder():
    files = uniform_files([100, 0, 4])
    Path("lists").mkdir()
    save_pvd([(" 4.0D+00 ", f"../{files[2]}"), (0, f"..\\{files[0]}"), (1, files[1].resolve())], "lists/in.pvd")
    run("average", configure(), "lists/in.pvd")
    assert means() == [(4, 3)]


def test_a_file_series():
    entries = [{"name": str(file), "time": t} for file, t in zip(uniform_files([100, 0, 4]), [0, 1, 4], strict=True)]
    Path("in.vti.series").write_text(json.dumps({"file-series-version": "1.0", "files": entries}, indent="\t"))
    run("average", configure(), "in.vti.series")
    assert means() == [(4, 3)]


@pytest.mark.parametrize("suffix", [".vti", ".vtk"])
def test_times_in_the_files_decide_the_order(suffix):
    files = uniform_files([4, 100, 0], suffix=suffix, times=[4, 0, 1])
    run("average", configure(), *files)
    assert means() == [(4, 3)]
    run("average", configure({"checkpoint": False}), *files, "--ignore-times")
    assert means() == [(3, 104 / 3)]


@pytest.mark.parametrize("given", ["files", "pattern", "pvd"])
def test_files_without_times_count_equally_in_natural_order(given):
    files = uniform_files(range(12))
    series = {"files": sorted(files), "pattern": ["step_*.vti"], "pvd": [save_pvd((None, file) for file in files)]}
    run("average", configure({"diagnostics": {"x": "max"}}), *series[given])
    assert means() == [(12, 5.5)]
    assert table("diagnostics")["x_max"].tolist() == list(range(12))


def test_a_repeated_time_counts_once():
    done = run("average", configure(), save_pvd(zip([0, 1, 1, 2], uniform_files([0, 1, 100, 3]), strict=True)))
    assert means() == [(2, 2)]
    assert "step_2.vti is left out" in done.stderr


@pytest.mark.parametrize("times, named", [([3, 3], "step_0.vti"), ([0, None, 2], "step_1.vti")])
def test_times_that_cannot_be_used(times, named):
    message = run("average", configure(), *uniform_files([1] * len(times), times=times), status=1).stderr
    assert named in message and "--ignore-times" in message


def test_a_missing_file_is_named_before_anything_is_written():
    series = save_pvd(enumerate([*uniform_files([1, 2]), "gone.vti"]))
    assert "gone.vti: No such file" in run("average", configure(), series, status=1).stderr
    assert not OUT.exists()


@pytest.mark.parametrize("suffix", [".vtu", ".vtk"])
@pytest.mark.parametrize("binary", [True, False], ids=["binary", "ascii"])
def test_a_file_cut_short_is_named(suffix, binary):
    data = fill(unstructured(), {"x": np.random.default_rng(3).random(12)})
    files = [save(data, f"step_{i}{suffix}", binary) for i in range(3)]
    whole = files[1].read_bytes()
    for size in range(0, len(whole) - 60, len(whole) // 8):
        files[1].write_bytes(whole[:size])
        assert f"error: step_1{suffix}: " in run("average", configure(), *files, status=1).stderr
        assert not (OUT / "a.pvd").exists()


def test_a_file_that_crashes_the_reader_is_named():
    [file] = uniform_files([1], structured, ".vtk")
    whole = file.read_bytes()
    file.write_bytes(whole[: whole.index(b"\nx 1 12") + 2])
    assert f"error: {file}: " in run("average", configure(), file, status=1).stderr


@pytest.mark.parametrize(
    "name, text, words",
    [
        ("in.pvd", "<VTKFile><Collection>", "damaged"),
        ("in.pvd", "<VTKFile><Collection/></VTKFile>", "lists no files"),
        ("in.pvd", '<VTKFile><Collection><DataSet timestep="0,5" file="a"/></Collection></VTKFile>', "'0,5'"),
        ("in.series", '{"files": [', "no file series"),
        ("in.series", '{"files": [{"time": 1}]}', "names no file"),
        ("in.csv", "x\n1\n", "no VTK file"),
    ],
)
def test_a_broken_list_is_named(name, text, words):
    Path(name).write_text(text)
    message = run("average", configure(), name, status=1).stderr
    assert f"{name}: " in message and words in message


def test_a_wrong_field_is_answered_with_those_that_there_are():
    file = save(fill(image(), {"p": 1}, {"U": 1}), "in.vti")
    assert "in.vti: has no array 'x'; it has 'U', 'p'" in run("average", configure(), file, status=1).stderr


@pytest.mark.parametrize(
    "later, words",
    [
        (lambda: fill(image(), {"y": 1}), "'x'"),
        (lambda: fill(image(), {"x": np.ones((12, 3))}), "shape"),
        (lambda: fill(image((0, 9, 0, 2, 0, 2)), {"x": 1}), "36 cells"),
        (lambda: fill(image((0, 2, 0, 3, 0, 2)), {"x": 1}), "shape"),
    ],
    ids=["array", "components", "size", "shape"],
)
def test_a_file_unlike_the_first_is_named(later, words):
    message = run("average", configure(), *uniform_files([1]), save(later(), "step_1.vti"), status=1).stderr
    assert "error: step_1.vti: " in message and words in message.split("error:")[1]


def test_a_moving_mesh_is_warned_of_once():
    files = [save(fill(structured(([0, k], [0, 1], [0, 1])), {"x": k}), f"{k}.vts") for k in (1, 2, 3)]
    assert run("average", configure(), *files).stderr.count("has moved") == 1
    assert means() == [(3, 2)]


@pytest.mark.parametrize("make, suffix", [(image, ".vti"), (unstructured, ".vtu")])
def test_a_bad_value_fails_the_run_but_not_the_average(make, suffix):
    assert "NaN at step 2" in run("average", configure(), *uniform_files([1, np.nan, 3], make, suffix), status=1).stderr
    assert means() == [(3, 2)]


def test_a_result_that_cannot_be_written_is_named():
    OUT.mkdir()
    (OUT / "a").write_text("in the way")
    assert str(OUT / "a") in run("average", configure(), *uniform_files([1], unstructured, ".vtu"), status=1).stderr


@pytest.mark.parametrize("options", [[], ["--continue"]])
def test_a_live_runs_state_is_neither_taken_up_nor_replaced(options):
    config = configure()
    with fieldfold.Averager(config) as live:
        live.step({"x": np.ones((2, 2))}, 1, 1)
    before = {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file()}
    files = uniform_files([5, 7], times=[1, 2])
    assert "live run" in run("average", config, *options, *files, status=1).stderr
    assert {path: path.read_bytes() for path in OUT.rglob("*") if path.is_file()} == before


def test_a_live_run_does_not_go_on_from_an_average_of_files():
    run("average", configure(), *uniform_files([5, 7], times=[1, 2]))
    with fieldfold.Averager(configure()) as live:
        live.step({"x": np.ones((2, 2))}, 3, 1)
    assert means() == [(3, 1)]


def test_only_files_with_times_can_continue():
    assert "times" in run("average", configure(), "--continue", *uniform_files([5, 7]), status=1).stderr
