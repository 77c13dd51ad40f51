"""What the report takes from tables and grids."""

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter, vtkXMLUnstructuredGridWriter

from fieldfold.report import _grids, _tables


def image(values, lo=(0, 0, 0)):
    """Makes an image with `values[i, j, k]` on its cells, as `T_mean`."""
    grid = vtkImageData()
    grid.SetExtent([end for first, size in zip(lo, values.shape, strict=True) for end in (first, first + size)])
    array = numpy_to_vtk(values.ravel("F"), deep=True)
    array.SetName("T_mean")
    grid.GetCellData().AddArray(array)
    return grid


def save(data, path, writer=vtkXMLImageDataWriter):
    writer = writer()
    writer.SetInputData(data)
    writer.SetFileName(str(path))
    assert writer.Write()
    return path


@pytest.mark.parametrize("shape, axes, normal", [((4, 4, 4), "xy", 2), ((3, 6, 5), "yz", 0), ((7, 1, 5), "xz", 1)])
def test_the_slice_is_the_middle_of_the_thinnest_axis(tmp_path, shape, axes, normal):
    values = np.random.default_rng(0).random(shape)
    cut = _grids.read_slice(save(image(values), tmp_path / "a.vti"))
    [patch] = cut.arrays["T_mean"]
    assert (cut.axes, cut.where) == (axes, f"{'xyz'[normal]} = {shape[normal] // 2 + 0.5}")
    np.testing.assert_array_equal(patch.values, values.take(shape[normal] // 2, axis=normal).T)


def test_blocks_with_a_hole_in_the_middle(tmp_path):
    for number, lo in enumerate([(0, 0, 0), (9, 0, 0), (0, 0, 6)]):
        save(image(np.full((9, 9, 2 - number // 2), float(number)), lo), tmp_path / f"{number}.vti")
    (tmp_path / "a.vtm").write_text("<a>" + "".join(f'<DataSet file="{n}.vti"/>' for n in range(3)) + "</a>")
    cut = _grids.read_slice(tmp_path / "a.vtm")
    assert cut.where == "z = 1.5"
    assert [(patch.u[0], patch.values.mean()) for patch in cut.arrays["T_mean"]] == [(0, 0), (9, 1)]


def test_an_unstructured_grid_is_resampled(tmp_path):
    cells = vtkAppendFilter()
    cells.AddInputData(image(np.array([[[1.0], [2]], [[3], [4]]])))
    cells.Update()
    cut = _grids.read_slice(save(cells.GetOutput(), tmp_path / "a.vtu", vtkXMLUnstructuredGridWriter))
    assert list(cut.arrays) == ["T_mean"]
    assert cut.arrays["T_mean"][0].values[100::200, 100::200].tolist() == [[1, 3], [2, 4]]


def test_a_long_history_keeps_its_spikes_and_ignores_a_torn_row(tmp_path, monkeypatch):
    monkeypatch.setattr(_tables, "CHUNK_BYTES", 100_000)
    values = np.random.default_rng(1).random(100_000)
    values[[7, 31_415, 31_416, 77_777]] = np.nan, 50, np.nan, -50
    path = tmp_path / "t.csv"
    path.write_text('time,"a,\n""b_max"\n' + "".join(f"{i},{x}\n" for i, x in enumerate(values)) + "1e9")
    rows = _tables.history(path)
    assert len(rows["time"]) < 7000 and (rows["time"][0], rows["time"][-1]) == (0, 99_999)
    assert {31_415, 77_777} <= set(rows["time"])
    np.testing.assert_array_equal(rows['a,\n"b_max'], values[rows["time"].astype(int)])


@pytest.mark.parametrize("results, cells", [(0, 1), (1, 1), (50_000, 1), (3, 30_000)])
def test_the_latest_result_of_a_table(tmp_path, results, cells):
    path = tmp_path / "t.csv"
    path.write_text("time,x\n" + "".join(f"{time},{x}\n" for time in range(results) for x in range(cells)) + "99")
    rows = _tables.latest(path)
    assert list(zip(rows["time"], rows["x"], strict=True)) == [(results - 1, x) for x in range(cells) if results]
