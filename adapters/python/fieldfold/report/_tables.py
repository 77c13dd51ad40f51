"""Reads CSV files that may be very long, and still growing."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Table = dict[str, Values]

CHUNK_BYTES = 1 << 23
# A curve keeps its lowest and highest point in each of so many stretches: more than a plot has pixels.
STRETCHES = 1500


def _header(file: BinaryIO) -> list[str]:
    names = next(csv.reader(line.decode() for line in iter(file.readline, b"")), [])
    # An apostrophe keeps a spreadsheet from taking a name for a formula.
    return [re.sub(r"^'(?=[' \t\n]*[-=+@])", "", name) for name in names]


def _chunks(file: BinaryIO, width: int) -> Iterator[Values]:
    """The whole rows that are there now, from the current position on."""
    start = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(start)
    while file.tell() < end and (text := file.read(CHUNK_BYTES) + file.readline()):
        if whole := text[: text.rfind(b"\n") + 1]:
            rows = np.loadtxt(io.BytesIO(whole), delimiter=",", ndmin=2)
            if rows.shape[1] != width:
                raise ValueError(f"it has {width} columns and rows of {rows.shape[1]} numbers")
            yield rows
        if whole != text:
            return


def columns(path: Path) -> list[str]:
    with path.open("rb") as file:
        return _header(file)


def outline(values: Values, stretches: int = STRETCHES) -> NDArray[np.intp]:
    """The indices of few points that draw the same curve, spikes included."""
    length = -(-len(values) // stretches)
    if length <= 2:
        return np.arange(len(values))
    rows = np.pad(values, (0, -len(values) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(rows)) * length
    lowest = starts + np.where(np.isnan(rows), np.inf, rows).argmin(axis=1)
    highest = starts + np.where(np.isnan(rows), -np.inf, rows).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], lowest, highest]))


def history(path: Path) -> Table:
    """The rows that give every column its outline over time."""
    with path.open("rb") as file:
        names = _header(file)
        stretches = STRETCHES // (path.stat().st_size // CHUNK_BYTES + 1) + 1
        kept = [np.empty((0, len(names)))]
        for rows in _chunks(file, len(names)):
            kept.append(rows[np.unique(np.concatenate([outline(column, stretches) for column in rows.T]))])
    return dict(zip(names, np.concatenate(kept).T, strict=True))


def latest(path: Path) -> Table:
    """The rows with the last time. Only the end of the file is read."""
    with path.open("rb") as file:
        names = _header(file)
        time = names.index("time")
        first = file.tell()
        start = file.seek(0, io.SEEK_END)
        reach = 1 << 16
        while True:
            start = max(first, start - reach)
            reach *= 4
            file.seek(start - 1)
            file.readline()
            rows = np.concatenate([np.empty((0, len(names))), *_chunks(file, len(names))])
            if start == first or (len(rows) and rows[0, time] != rows[-1, time]):
                return dict(zip(names, rows[rows[:, time] == rows[-1:, time]].T, strict=True))


def joined(paths: list[Path]) -> list[Table]:
    """The latest result in several files: ranks make one table, and parts with other columns one each."""
    tables = [table for table in map(latest, paths) if len(table["time"])]
    newest = max((table["time"][0] for table in tables), default=None)
    groups: dict[tuple[str, ...], list[Table]] = {}
    for table in tables:
        if table["time"][0] == newest:
            groups.setdefault(tuple(table), []).append(table)
    return [{name: np.concatenate([each[name] for each in group]) for name in names} for names, group in groups.items()]
