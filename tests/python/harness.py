"""What the tests share: a way to drive an averager, readers of its files, and a plain reference."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml

import fieldfold

OUTPUT = Path("fieldfold-out")
FOUR = ["mean", "variance", "min", "max"]
SHAPE = (3, 2)


def config(settings=None, **keys):
    """One average, `avg`, of the field `u` unless `keys` say otherwise."""
    return {"averages": {"avg": {"fields": ["u"]} | keys}} | (settings or {})


class Signal(fieldfold.Averager):
    """Averages a field that has one value in all its cells, and keeps the clock."""

    def __init__(self, settings=None, *, now=0.0, **keys):
        super().__init__(config(settings, **keys))
        self.now = now

    def play(self, values, dt=1.0, dtype=np.float64):
        for value, length in zip(values, np.broadcast_to(dt, len(values)), strict=True):
            self.now += length
            self.step({"u": np.full(SHAPE, value, dtype)}, self.now, length)
        return self

    def get(self, statistic="mean", **which):
        (value,) = np.unique(self.result("avg", "u", statistic, **which))
        return value


def reference(samples, weights=None):
    """Computes the FOUR statistics along the first axis, in two passes and extended precision."""
    samples = np.asarray(samples, np.longdouble)
    mean = np.average(samples, 0, weights)
    values = mean, np.average((samples - mean) ** 2, 0, weights), samples.min(0), samples.max(0)
    return {name: np.asarray(value, float) for name, value in zip(FOUR, values, strict=True)}


def assert_close(found, expected, share=1e-12):
    expected = np.asarray(expected, float)
    assert np.shape(found) == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=share * np.nanmax(abs(expected)))


def read_series(name="avg"):
    """Returns {time: data set}, as VTK reads them."""
    from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

    sets = {}
    for entry in ElementTree.parse(OUTPUT / f"{name}.pvd").iter("DataSet"):
        reader = vtkXMLGenericDataObjectReader()
        reader.SetFileName(str(OUTPUT / entry.get("file")))
        reader.Update()
        time = float(entry.get("timestep"))
        assert time not in sets
        sets[time] = reader.GetOutput()
    return sets


def values_of(attributes, name):
    from vtkmodules.util.numpy_support import vtk_to_numpy

    return vtk_to_numpy(attributes.GetArray(name))


def history(array="u_mean"):
    """Returns [(time, first cell's value)] of a Signal's files."""
    return [(time, values_of(data.GetCellData(), array)[0]) for time, data in read_series().items()]


def read_csv(name):
    with open(OUTPUT / f"{name}.csv", newline="") as file:
        header, *rows = csv.reader(file)
    return {column: [float(row[index]) for row in rows] for index, column in enumerate(header)}


def read_summary():
    return yaml.safe_load((OUTPUT / "summary.yaml").read_text())
