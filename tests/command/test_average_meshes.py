"""`fieldfold average` on each kind of mesh, against NumPy."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command_support import (
    COMMAND,
    EDGES,
    OUT,
    configure,
    fill,
    image,
    means,
    on_cells,
    on_points,
    points_of,
    rectilinear,
    results,
    run,
    save,
    save_pvd,
    structured,
    surface,
    table,
    uniform_files,
    unstructured,
)
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkMultiBlockDataSet, vtkPolyData

VOLUMES = np.einsum("i,j,k", *map(np.diff, EDGES)).ravel("F")
MESHES = [(image, ".vti"), (rectilinear, ".vtr"), (structured, ".vts"), (unstructured, ".vtu"), (surface, ".vtp")]
TWO_WRITERS = pytest.mark.parametrize("make, suffix", [(image, ".vti"), (unstructured, ".vtu")])


@pytest.mark.parametrize("make, suffix", MESHES + [(make, ".vtk") for make, _ in MESHES])
@pytest.mark.parametrize("binary", [True, False], ids=["binary", "ascii"])
def test_results_keep_the_mesh(make, suffix, binary):
    rng, mesh, times = np.random.default_rng(1), make(), [0.5, 1, 1.25, 3, 3.5]
    p = rng.integers(0, 999, (5, mesh.GetNumberOfCells())).astype(np.float32)
    u = rng.integers(0, 999, (5, mesh.GetNumberOfPoints(), 3)) / 8
    files = [save(fill(make(), {"p": p[i]}, {"U": u[i]}), f"data/{i}{suffix}", binary) for i in range(5)]
    config = configure(fields=["p", "U"], statistics=["mean", "max", "covariance"])
    done = run("average", config, save_pvd(zip(times, files, strict=True)))

    [(time, result)] = results()
    assert time == 3.5 and str(OUT / "a.pvd") in done.stdout and "5/5" in done.stderr
    assert type(result) is type(mesh) and result.GetNumberOfCells() == mesh.GetNumberOfCells()
    np.testing.assert_array_equal(points_of(result), points_of(mesh))
    assert vtk_to_numpy(result.GetFieldData().GetArray("interval")).ravel().tolist() == [0.5, 3.5]
    weights = np.diff(times)
    np.testing.assert_allclose(on_cells(result, "p_mean"), np.average(p[1:], 0, weights), rtol=1e-13)
    np.testing.assert_array_equal(on_cells(result, "p_max"), p[1:].max(0))
    mean = np.average(u[1:], 0, weights)
    np.testing.assert_allclose(on_points(result, "U_mean"), mean, rtol=1e-13)
    products = (u[1:] - mean)[..., [0, 1, 2, 0, 1, 0]] * (u[1:] - mean)[..., [0, 1, 2, 1, 2, 2]]
    np.testing.assert_allclose(on_points(result, "U_covariance"), np.average(products, 0, weights), atol=1e-9)


@pytest.mark.parametrize("make, suffix", MESHES[1:4])
def test_diagnostics_weigh_by_volume(make, suffix):
    x = np.random.default_rng(2).random(VOLUMES.size)
    file = save(fill(make(), {"x": x}, {"y": points_of(make())[:, 1].copy()}), "in" + suffix)
    run("average", configure({"diagnostics": {"x": ["mean", "integral"], "y": ["mean", "integral"]}}), file)
    found = table("diagnostics")
    assert found["x_mean"] == pytest.approx(np.average(x, weights=VOLUMES))
    assert found["x_integral"] == pytest.approx(x @ VOLUMES)
    assert (found["y_mean"], found["y_integral"]) == pytest.approx((-0.25, -0.25 * VOLUMES.sum()))


def turned():
    data = image()
    data.SetDirectionMatrix(0, -1, 0, 1, 0, 0, 0, 0, 1)
    return data


def cloud():
    data = vtkPolyData()
    data.SetPoints(structured().GetPoints())
    return data


@pytest.mark.parametrize(
    "make, suffix",
    [
        (lambda: image((0, 3, 4, 4, 0, 2)), ".vti"),
        (turned, ".vti"),
        (lambda: rectilinear(([0, 1, 2], [60, 30, 0], [7])), ".vtr"),
        (cloud, ".vtp"),
    ],
    ids=["slice", "turned", "falling-axis", "cloud"],
)
def test_unusual_meshes_keep_their_points(make, suffix):
    x = np.arange(make().GetNumberOfPoints(), dtype=float)
    run("average", configure(), *(save(fill(make(), points={"x": k * x}), f"{k}{suffix}") for k in (1, 3)))
    [(_, result)] = results()
    np.testing.assert_array_equal(points_of(result), points_of(make()))
    np.testing.assert_array_equal(on_points(result, "x_mean"), 2 * x)


def test_a_region_is_in_the_files_coordinates():
    x = np.arange(12.0)
    run("average", configure(region={"y": 1.2, "z": 4.8}), save(fill(image(), {"x": x}), "in.vti"))
    assert table("a")["x"].tolist() == [2.25, 2.75, 3.25]
    assert table("a")["x_mean"].tolist() == x.reshape((3, 2, 2), order="F")[:, 1, 0].tolist()


@pytest.mark.parametrize("key, value", [("region", {"x": 1}), ("collapse", "x")])
def test_an_unstructured_mesh_has_no_axes(key, value):
    files = uniform_files([1], unstructured, ".vtu")
    assert key in run("average", configure(**{key: value}), *files, status=1).stderr


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32, np.int64])
def test_integer_arrays(dtype):
    run("average", configure(), *(save(fill(image(), {"x": np.full(12, k, dtype)}), f"{k}.vti") for k in (1, 4)))
    assert means() == [(2, 2.5)]


def test_cells_are_preferred_unless_points_are_asked_for():
    file = save(fill(unstructured(), {"x": 1}, {"x": 2}), "in.vtu")
    run("average", configure(), file)
    assert means() == [(1, 1)]
    run("average", configure(), file, "--points")
    assert (on_points(results()[0][1], "x_mean") == 2).all()


def test_the_covariance_of_two_point_fields_lies_on_points():
    files = [save(fill(unstructured(), {"x": 0}, {"u": u, "T": t}), f"{u}.vtu") for u, t in ((8, 300), (4, 302))]
    run("average", configure(covariances=[["u", "T"]]), *files)
    assert (on_points(results()[0][1], "u_T_covariance") == -2).all()


def as_pvtu(pieces, stem):
    sources = "".join(f'<Piece Source="{save(piece, f"{stem}_{i}.vtu")}"/>' for i, piece in enumerate(pieces))
    Path(f"{stem}.pvtu").write_text(
        '<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid GhostLevel="1">'
        '<PCellData><PDataArray type="Float64" Name="x"/><PDataArray type="UInt8" Name="vtkGhostType"/></PCellData>'
        f'<PPoints><PDataArray type="Float64" NumberOfComponents="3"/></PPoints>{sources}</PUnstructuredGrid></VTKFile>'
    )
    return [f"{stem}.pvtu"]


def as_parts(pieces, stem):
    return [save(piece, f"{stem}_{i}.vtu") for i, piece in enumerate(pieces)]


def as_blocks(pieces, stem):
    blocks = vtkMultiBlockDataSet()
    for i, piece in enumerate([*pieces, fill(surface(), {"x": 1e9})]):
        blocks.SetBlock(i, piece)
    return [save(blocks, f"{stem}.vtm")]


@pytest.mark.parametrize("store", [as_pvtu, as_parts, as_blocks])
def test_pieces_make_one_mesh_without_ghosts_or_patches(store):
    entries = []
    for time in range(3):
        ghosts = np.tile(np.uint8([1, 0]), 4)
        left = fill(unstructured(([0, 1, 3], *EDGES[1:])), {"x": time, "vtkGhostType": 0 * ghosts})
        right = fill(unstructured(([1, 3, 7], *EDGES[1:])), {"x": 10 * time, "vtkGhostType": ghosts})
        entries += [(time, file, part) for part, file in enumerate(store([left, right], f"t{time}"))]
    run("average", configure({"diagnostics": {"x": "integral"}}), save_pvd(entries))
    assert on_cells(results()[0][1], "x_mean").tolist() == [1.5] * 8 + [15] * 4
    assert table("diagnostics")["x_integral"][-1] == pytest.approx(4.5 * (3 * 2 + 4 * 20))


@pytest.mark.parametrize("store", [as_pvtu, as_parts, as_blocks])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 700)], ids=["missing", "cut-short"])
def test_a_bad_piece_is_named(store, harm):
    pieces = [fill(unstructured(), {"x": 1, "vtkGhostType": np.zeros(12, np.uint8)}) for _ in range(2)]
    series = save_pvd((None, file, part) for part, file in enumerate(store(pieces, "in")))
    [piece] = Path().rglob("in_1.vtu")
    harm(piece)
    assert f"error: {piece}: " in run("average", configure(), series, status=1).stderr


def test_parts_with_fields_of_their_own_are_averaged_one_at_a_time():
    entries = []
    for time in range(3):
        entries.append((time, save(fill(image(), {"x": time}), f"x_{time}.vti"), 0))
        entries.append((time, save(fill(image((0, 2, 0, 2, 0, 2)), {"y": 9}), f"y_{time}.vti"), 1))
    run("average", configure(), save_pvd(entries))
    assert means() == [(2, 1.5)]
    assert results()[0][1].GetBounds() == image().GetBounds()
    assert "only some of the blocks" in run("average", configure(fields=["x", "y"]), "in.pvd", status=1).stderr


def test_a_partitioned_image():
    pieces = ""
    for value, extent in enumerate([(0, 2, 0, 2, 0, 0), (2, 3, 0, 2, 0, 0)]):
        file = save(fill(image(extent), {"x": value}, time=7), f"piece_{value}.vti")
        pieces += f'<Piece Extent="{" ".join(map(str, extent))}" Source="{file}"/>'
    Path("in.pvti").write_text(
        '<VTKFile type="PImageData"><PImageData WholeExtent="0 3 0 2 0 0" Origin="1 -2 5" Spacing="0.5 2 0.25">'
        f'<PCellData><PDataArray type="Float64" Name="x"/></PCellData>{pieces}</PImageData></VTKFile>'
    )
    run("average", configure(), "in.pvti", "--ignore-times")
    assert on_cells(results()[0][1], "x_mean").tolist() == [0, 0, 1] * 2


@TWO_WRITERS
def test_windows(make, suffix):
    run("average", configure(window={"length": 2}), *uniform_files([1, 2, 3, 4, 9], make, suffix))
    assert means() == [(2, 1.5), (4, 3.5), (5, 9)]
    assert [data.GetFieldData().GetArray("cut_short").GetValue(0) for _, data in results()] == [0, 0, 1]


@TWO_WRITERS
def test_phase_bins_play_as_one_cycle(make, suffix):
    run("average", configure(phase={"period": 2, "bins": 2}), *uniform_files([1, 5, 3, 7], make, suffix))
    assert [value for _, value in means()] == [2, 6]
    assert means("a.history") == [(4, 2), (4, 6)]


@TWO_WRITERS
def test_a_second_run_keeps_the_first_ones_files(make, suffix):
    for values in ([1, 1], [5, 7]):
        run("average", configure(), *uniform_files(values, make, suffix))
    assert means() == [(2, 6)]
    assert means(directory=OUT / "previous" / "1") == [(2, 1)]


@TWO_WRITERS
def test_later_files_continue_the_average(make, suffix):
    files = uniform_files([0, 1, 2, 3, 4], make, suffix, times=[0, 1, 2, 3, 4])
    for part in (files[:3], ["--continue", *files[3:]]):
        run("average", configure(window={"length": 2}), *part)
    assert means() == [(2, 1.5), (4, 3.5)]


@TWO_WRITERS
def test_later_files_are_averaged_by_themselves_unless_told_to_continue(make, suffix):
    files = uniform_files([0, 1, 2, 3, 4], make, suffix, times=[0, 1, 2, 3, 4])
    for part in (files[:3], files[3:]):
        run("average", configure(), *part)
    assert means() == [(4, 4)]


@TWO_WRITERS
@pytest.mark.parametrize("encoding, compression", [("raw", "none"), ("base64", "lz4"), ("raw", "zlib")])
def test_output_settings_and_names_stay_text(make, suffix, encoding, compression):
    name = 'E<"x">&\u03c6'
    output = {"directory": "r&d", "precision": "float32", "encoding": encoding, "compression": compression}
    config = configure({"output": output, "averages": {"a&b": {"fields": name}}})
    run("average", config, save(fill(make(), {name: 3}), "in.vtk"))
    values = on_cells(results("a&b", Path("r&d"))[0][1], f"{name}_mean")
    assert values.dtype == np.float32 and (values == 3).all()
    written = Path(f"r&d/a&b/000000{suffix}").read_bytes().lower()
    assert (b'encoding="raw"' in written) == (encoding == "raw")
    assert (f"vtk{compression}datacompressor".encode() in written) == (compression != "none")


@TWO_WRITERS
def test_output_false_writes_nothing(make, suffix):
    assert not run("average", configure({"output": False}), *uniform_files([1], make, suffix)).stdout
    assert not OUT.exists()


def test_memory_does_not_grow_with_the_series():
    save(fill(image((0, 64, 0, 64, 0, 64)), {"x": 1}), "in.vti")
    step_kib = 64**3 * 8 // 1024
    quarantine = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"}

    def peak_kib(steps):
        arguments = [COMMAND, "average", configure(), save_pvd((time, "in.vti") for time in range(steps))]
        _, status, usage = os.wait4(subprocess.Popen(arguments, env=os.environ | quarantine).pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak_kib(200) < peak_kib(20) + 10 * step_kib
