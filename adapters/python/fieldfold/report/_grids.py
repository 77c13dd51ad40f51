"""Reads one slice through the middle of a result."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from vtkmodules import vtkIOXML
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkFiltersCore import vtkResampleToImage

from ._tables import Values

AXES = "xyz"
MAX_PIXELS = 800
GRID_READERS = {
    ".vti": "vtkXMLImageDataReader",
    ".vtr": "vtkXMLRectilinearGridReader",
    ".pvti": "vtkXMLPImageDataReader",
    ".pvtr": "vtkXMLPRectilinearGridReader",
}


@dataclass(frozen=True)
class Patch:
    """``values[j, i]`` fills the rectangle from ``u[i], v[j]`` to ``u[i + 1], v[j + 1]``."""

    u: Values
    v: Values
    values: Values


@dataclass
class Slice:
    """Arrays by the names that a CSV would give their components."""

    axes: str
    where: str = ""
    arrays: dict[str, list[Patch]] = field(default_factory=dict)


def latest_files(pvd: Path) -> list[list[Path]]:
    """The parts of the latest result: one list, or one for each phase bin."""
    frames: dict[float, list[Path]] = {}
    for entry in ElementTree.parse(pvd).iter("DataSet"):
        frames.setdefault(float(entry.attrib["timestep"]), []).append(pvd.parent / entry.attrib["file"])
    in_order = [frames[time] for time in sorted(frames)]
    return in_order if in_order and "_bin" in in_order[-1][0].name else in_order[-1:]


def read_slice(path: Path) -> Slice:
    # VTK reports a broken file only in its log.
    log, window = vtkStringOutputWindow(), vtkOutputWindow.GetInstance()
    vtkOutputWindow.SetInstance(log)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        if path.suffix == ".vtm":
            found = _cut([path.parent / block.attrib["file"] for block in ElementTree.parse(path).iter("DataSet")])
        else:
            found = _cut([path]) if path.suffix in GRID_READERS else _resample(path)
    finally:
        vtkOutputWindow.SetInstance(window)
    if "ERROR" in log.GetOutput() or not found.arrays:
        raise ValueError("VTK cannot read it")
    return found


def _open(path: Path) -> tuple[Any, Any]:
    """Returns a reader, and the first and last point index of its grid along each axis."""
    reader = getattr(vtkIOXML, GRID_READERS[path.suffix])()
    reader.SetFileName(str(path.resolve(strict=True)))
    reader.UpdateInformation()
    extent = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.WHOLE_EXTENT())
    if extent is None:
        raise ValueError("VTK cannot read it")
    return reader, np.reshape(extent, (3, 2))


def _thinnest(sizes: Any) -> int:
    """Returns the axis to cut across, which is z on a tie."""
    return 2 - int(np.argmin(sizes[::-1]))


def _cut(paths: list[Path]) -> Slice:
    """Reads one layer of cells, and so only the pieces that hold it."""
    blocks = [_open(path) for path in paths]
    low = np.min([extent[:, 0] for _, extent in blocks], axis=0)
    high = np.max([extent[:, 1] for _, extent in blocks], axis=0)
    normal = _thinnest(high - low)
    middle = (low[normal] + high[normal]) // 2
    # Blocks may leave a hole in the middle.
    layers = [range(first, max(last, first + 1)) for first, last in (extent[normal] for _, extent in blocks)]
    layer = min((min(max(middle, own[0]), own[-1]) for own in layers), key=lambda at: abs(at - middle))
    found = Slice(AXES.replace(AXES[normal], ""))
    for (reader, extent), own in zip(blocks, layers, strict=True):
        if layer in own:
            extent[normal] = layer, min(layer + 1, extent[normal, 1])
            reader.UpdateExtent(extent.ravel().tolist())
            grid = reader.GetOutput()
            grid.Crop(extent.ravel().tolist())
            _add(found, grid, normal)
            if high[normal] > low[normal]:
                across = _points(grid, normal)
                position = across.mean() if grid.GetCellData().GetNumberOfArrays() else across[0]
                found.where = f"{AXES[normal]} = {position:.6g}"
    return found


def _resample(path: Path) -> Slice:
    """Resamples a slice of the curved or unstructured meshes of ``fieldfold average``."""
    reader = vtkIOXML.vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path.resolve(strict=True)))
    reader.Update()
    if reader.GetOutputAsDataSet() is None:
        raise ValueError("VTK cannot read it")
    bounds = np.reshape(reader.GetOutputAsDataSet().GetBounds(), (3, 2))
    normal = _thinnest(bounds[:, 1] - bounds[:, 0])
    bounds[normal] = bounds[normal].mean()
    probe = vtkResampleToImage()
    probe.SetInputDataObject(reader.GetOutputAsDataSet())
    probe.UseInputBoundsOff()
    probe.SetSamplingBounds(bounds.ravel().tolist())
    probe.SetSamplingDimensions([MAX_PIXELS // 2 if first < last else 1 for first, last in bounds])
    probe.Update()
    found = Slice(AXES.replace(AXES[normal], ""), f"{AXES[normal]} = {bounds[normal, 0]:.6g}")
    image = probe.GetOutput()
    outside = np.frombuffer(image.GetPointData().GetArray(probe.GetMaskArrayName()), np.uint8) == 0
    image.GetPointData().RemoveArray(probe.GetMaskArrayName())
    _add(found, image, normal)
    found.arrays.pop("vtkGhostType", None)
    for [patch] in found.arrays.values():
        patch.values[outside.reshape(patch.values.shape)] = np.nan
    return found


def _points(grid: Any, axis: int) -> Values:
    if grid.IsA("vtkRectilinearGrid"):
        return np.array(memoryview(getattr(grid, f"Get{AXES[axis].upper()}Coordinates")()), np.float64)
    first, last = grid.GetExtent()[2 * axis : 2 * axis + 2]
    return np.asarray(grid.GetOrigin()[axis] + grid.GetSpacing()[axis] * np.arange(first, last + 1), np.float64)


def _edges(points: Values, on_points: bool) -> Values:
    if len(points) == 1:
        return np.array([points[0] - 0.5, points[0] + 0.5])
    return np.concatenate([points[:1], (points[:-1] + points[1:]) / 2, points[-1:]]) if on_points else points


def _add(found: Slice, grid: Any, normal: int) -> None:
    """Adds the first layer of every array of a grid."""
    for data, on_points in ((grid.GetPointData(), True), (grid.GetCellData(), False)):
        u, v = (_edges(_points(grid, AXES.index(axis)), on_points) for axis in found.axes)
        shape = [size if on_points else max(size - 1, 1) for size in reversed(grid.GetDimensions())]
        di, dj = (-(-(len(edges) - 1) // MAX_PIXELS) for edges in (u, v))
        u, v = np.append(u[:-1:di], u[-1]), np.append(v[:-1:dj], v[-1])
        for array in filter(None, map(data.GetArray, range(data.GetNumberOfArrays()))):
            count = array.GetNumberOfComponents()
            values = np.asarray(memoryview(array)).reshape(*shape, count).take(0, axis=2 - normal)[::dj, ::di]
            for k in range(count):
                label = (array.GetComponentName(k) or (AXES[k] if count <= 3 else str(k))).lower()
                name = array.GetName() + (f"_{label}" if count > 1 else "")
                found.arrays.setdefault(name, []).append(Patch(u, v, values[..., k].astype(np.float64)))
