"""Runs the command, and makes and reads VTK files with Python's own VTK."""

import csv
import json
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from vtkmodules import vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkRectilinearGrid, vtkStructuredGrid
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
from vtkmodules.vtkIOLegacy import vtkDataSetWriter

COMMAND = shutil.which(os.environ.get("FIELDFOLD_COMMAND", "fieldfold"))
COMMAND = COMMAND and os.path.abspath(COMMAND)
OUT = Path("fieldfold-out")
EDGES = ([0.0, 1, 3, 7], [-1.0, 0, 0.5], [2.0, 3, 5])


def run(*arguments, status=0):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


def configure(top=None, **keys):
    """Configures the one average `a`, of the field `x` unless told otherwise."""
    config = {"averages": {"a": {"fields": ["x"], **keys}}, **(top or {})}
    Path("run.yaml").write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    return "run.yaml"


def image(extent=(2, 5, 0, 2, -1, 1)):
    data = vtkImageData()
    data.SetExtent(extent)
    data.SetOrigin(1, -2, 5)
    data.SetSpacing(0.5, 2, 0.25)
    return data


def rectilinear(edges=EDGES):
    data = vtkRectilinearGrid()
    data.SetDimensions([len(along) for along in edges])
    for setter, along in zip((data.SetXCoordinates, data.SetYCoordinates, data.SetZCoordinates), edges, strict=True):
        setter(numpy_to_vtk(np.array(along, float), deep=True))
    return data


def structured(edges=EDGES):
    """Makes a structured grid that is sheared, which keeps the cells' volumes."""
    x, y, z = (along.ravel("F") for along in np.meshgrid(*edges, indexing="ij"))
    points = vtkPoints()
    points.SetData(numpy_to_vtk(np.column_stack([x + y / 2, y, z]), deep=True))
    data = vtkStructuredGrid()
    data.SetDimensions([len(along) for along in edges])
    data.SetPoints(points)
    return data


def filtered(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def unstructured(edges=EDGES):
    return filtered(vtkAppendFilter(), structured(edges))


def surface():
    return filtered(vtkGeometryFilter(), unstructured())


def fill(data, cells=None, points=None, time=None):
    """Adds arrays to a data set. A number stands for that value everywhere."""
    for arrays, place, count in (
        (cells, data.GetCellData(), data.GetNumberOfCells()),
        (points, data.GetPointData(), data.GetNumberOfPoints()),
        (None if time is None else {"TimeValue": time}, data.GetFieldData(), 1),
    ):
        for name, values in (arrays or {}).items():
            array = numpy_to_vtk(np.full(count, values, float) if np.isscalar(values) else values, deep=True)
            array.SetName(name)
            place.AddArray(array)
    return data


def save(data, path, binary=True):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".vtk":
        writer = vtkDataSetWriter()
        writer.SetFileType(2 if binary else 1)
    elif path.suffix == ".vtm":
        writer = vtkIOXML.vtkXMLMultiBlockDataWriter()
    else:
        writer = vtkIOXML.vtkXMLDataObjectWriter.NewWriter(data.GetDataObjectType())
        if not binary:
            writer.SetDataModeToAscii()
    writer.SetFileName(str(path))
    writer.SetInputData(data)
    assert writer.Write()
    return path


def save_pvd(entries, path="in.pvd"):
    """Writes a .pvd from entries of (time, file) or (time, file, part)."""
    root = ElementTree.Element("VTKFile", type="Collection")
    collection = ElementTree.SubElement(root, "Collection")
    for entry in entries:
        attributes = zip(("timestep", "file", "part"), entry, strict=False)
        ElementTree.SubElement(collection, "DataSet", {k: str(v) for k, v in attributes if v is not None})
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
    return path


def uniform_files(values, make=image, suffix=".vti", times=None):
    """Writes the files step_0, step_1, ..., whose `x` has one of the values in every cell."""
    times = times or [None] * len(values)
    return [
        save(fill(make(), {"x": value}, time=time), f"step_{i}{suffix}")
        for i, (value, time) in enumerate(zip(values, times, strict=True))
    ]


def results(name="a", directory=OUT):
    """Returns [(time, data set)] of a .pvd."""
    found = []
    for entry in ElementTree.parse(directory / f"{name}.pvd").iter("DataSet"):
        reader = vtkIOXML.vtkXMLGenericDataObjectReader()
        reader.SetFileName(str(directory / entry.get("file")))
        reader.Update()
        found.append((float(entry.get("timestep")), reader.GetOutput()))
    return found


def on_cells(data, name):
    return vtk_to_numpy(data.GetCellData().GetArray(name))


def on_points(data, name):
    return vtk_to_numpy(data.GetPointData().GetArray(name))


def means(name="a", directory=OUT):
    """Returns [(time, the one value of x_mean)]."""
    found = []
    for time, data in results(name, directory):
        [value] = np.unique(on_cells(data, "x_mean"))
        found.append((time, pytest.approx(value)))
    return found


def points_of(data):
    return np.array([data.GetPoint(i) for i in range(data.GetNumberOfPoints())])


def table(name):
    with open(OUT / f"{name}.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    return {column: np.array([float(row[column]) for row in rows]) for column in rows[0]}
