"""What the page says."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from . import _plots, _tables
from ._html import Html, document, figure, table, tag
from ._plots import Curve
from ._tables import Table

MAX_BINS_SHOWN = 8
MEAN = re.compile(r"(.*)_mean(_(?:[xyz]|\d+))?", re.DOTALL)
TOO_SHORT = "No error bar yet: the run is too short for one."

Mapping = dict[str, Any]


@dataclass(frozen=True)
class Report:
    """Where the page is, and the files that it could not show, each with the reason."""

    path: Path
    problems: list[str]


def write(directory: str | os.PathLike[str]) -> Report:
    """Writes ``report.html`` into an output directory, whose run may still be going."""
    directory = Path(directory)
    if not directory.is_dir():
        raise FileNotFoundError(f"{directory} is not a directory")
    page = _Page(directory)
    text = page.render()
    path = directory / "report.html"
    temporary = directory / f"report.html.{os.getpid()}.tmp"
    try:
        temporary.write_text(text, encoding="utf-8", errors="replace")
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    return Report(path, page.problems)


def _number(value: float | None, digits: int = 6) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "\N{EN DASH}" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def _shown(names: Iterable[str]) -> dict[str, str | None]:
    """Maps each mean to the name of its stderr, if it has one. Without a mean it lists whatever there is."""
    names = list(names)
    means = {name: f"{match[1]}_stderr{match[2] or ''}" for name in names if (match := MEAN.fullmatch(name))}
    return {name: error if error in names else None for name, error in means.items()} or dict.fromkeys(names)


def _is_statistic(column: str) -> bool:
    """Whether a column is a statistic, as opposed to ``time``, ``bin``, ``phase_time`` and the coordinate."""
    return "_" in column and column != "phase_time"


def _verdict(averages: Mapping) -> Html:
    bounds = {name: average["converged"] for name, average in averages.items() if "converged" in average}
    if not bounds:
        return tag(
            "p", "Convergence is not judged: no average has a ", tag("code", "converged"), " bound.", css="verdict"
        )
    if waiting := [name for name, met in bounds.items() if not met]:
        return tag("p", tag("b", "Not converged: "), ", ".join(waiting), css="verdict no")
    return tag("p", tag("b", "Converged: "), "every bound is met.", css="verdict yes")


def _overview(averages: Mapping) -> Html:
    rows = [
        [
            name,
            ", ".join(average.get("fields", [])),
            _number(average.get("begin")),
            _number(average.get("end")) + (" (cut short)" if average.get("cut_short") else ""),
            _number(average.get("samples")),
            {True: "yes", False: "not yet", None: "no bound"}[average.get("converged")],
        ]
        for name, average in averages.items()
    ]
    return table(["Average", "Fields", "From", "To", "Samples", "Converged"], rows)


def _why_nothing(summary: Mapping, name: str) -> str:
    if not summary.get("closed"):
        return "No result to show yet."
    if not summary["averages"][name].get("samples"):
        return "The run ended before this average began."
    return "No result to show from this directory. Some solvers, such as OpenFOAM, write results with their own fields."


def _curves(rows: Table, along: str, remark: str) -> Iterator[Html]:
    """Plots each mean against one column, with a curve for each phase bin."""
    order = np.argsort(rows[along], kind="stable")
    bins = rows["bin"][order] if "bin" in rows and along != "bin" else np.zeros(len(order))
    groups = [order[bins == number] for number in np.unique(bins)]
    for name, error in _shown(filter(_is_statistic, rows)).items():
        lines = [Curve(rows[along][at], rows[name][at], rows[error][at] if error else None) for at in groups]
        band = "" if error is None else ", with its 95% band" if np.isfinite(rows[error]).any() else f". {TOO_SHORT}"
        yield figure(name, remark + band, _plots.curves(lines, along, joined=along in ("x", "y", "z", "time", "bin")))


class _Page:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.problems: list[str] = []

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """A file that cannot be read costs only its own plots."""
        try:
            yield
        except (OSError, ValueError, KeyError, ElementTree.ParseError, yaml.YAMLError) as error:
            self.problems.append(f"cannot read {path}: {error}")

    def render(self) -> str:
        summary = self.summary()
        averages = summary.get("averages", {}) if summary else {name: {} for name in self.series()}
        sections = list(self.diagnostics(summary.get("diagnostics", {})))
        if not (summary or averages or sections or self.problems):
            raise FileNotFoundError(f"{self.directory} holds no fieldfold output yet")
        for name in averages:
            plots = [*self.slices(name), *self.lines(name)]
            body = tag("div", *plots, css="plots") if plots else tag("p", _why_nothing(summary, name))
            sections += [tag("h2", name), body]
        if selections := summary.get("selections"):
            counts = ("matched", "kept", "dropped")
            rows = ([name, *(_number(each.get(count)) for count in counts)] for name, each in selections.items())
            sections += [tag("h2", "Selections"), table(["Selection", *map(str.title, counts)], rows)]

        title = f"fieldfold: {self.directory.resolve().name}"
        state = "The run has finished" if summary.get("closed") else "The run is still going, or was stopped"
        if summary:
            span = f"{_number(summary.get('begin'))} to {_number(summary.get('time'))}"
            state += f": {_number(summary.get('steps'))} steps, from time {span}"
        top = [tag("h1", title), tag("p", f"{state}. Reported {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}.")]
        top += [tag("p", problem, css="problem") for problem in self.problems]
        if summary and averages:
            top += [_verdict(averages), _overview(averages)]
        return document(title, top + sections)

    def summary(self) -> Mapping:
        path = self.directory / "summary.yaml"
        if path.exists():
            with self.reading(path):
                summary = yaml.safe_load(path.read_bytes())
                if not isinstance(summary, dict) or not isinstance(summary.get("averages"), dict):
                    raise ValueError("it is not fieldfold's summary")
                return summary
        return {}

    def tables(self, name: str) -> list[Path]:
        folder = self.directory / name
        paths = [self.directory / f"{name}.csv", *sorted(folder.glob("rank*.csv")), *sorted(folder.glob("part*.csv"))]
        return [path for path in paths if path.is_file()]

    def series(self) -> list[str]:
        """The averages of a run that has no summary yet. The tables of diagnostics and selections begin with steps."""
        names = {path.stem if path.is_file() else path.name for path in self.directory.iterdir()}
        found = []
        for name in sorted(names):
            if tables := self.tables(name):
                with self.reading(tables[0]):
                    if _tables.columns(tables[0])[:1] == ["time"]:
                        found.append(name)
            elif (self.directory / f"{name}.pvd").is_file() and (self.directory / name).is_dir():
                found.append(name)
        return found

    def diagnostics(self, totals: Mapping) -> Iterator[Html]:
        path = self.directory / "diagnostics.csv"
        plots = []
        if path.exists():
            with self.reading(path):
                rows = _tables.history(path)
                for name in filter(_is_statistic, rows):
                    level = (totals[name]["mean"], totals[name]["stderr"]) if name in totals else None
                    remark = "and its time mean, dashed" if level else ""
                    plots.append(
                        figure(name, remark, _plots.curves([Curve(rows["time"], rows[name])], "time", level=level))
                    )
        if plots or totals:
            yield tag("h2", "Diagnostics")
        if totals:
            yield table(
                ["Diagnostic", "Time mean", "Standard error", "Total over the steps"],
                (
                    [name, _number(each["mean"]), _number(each["stderr"], 2), _number(each["total"])]
                    for name, each in totals.items()
                ),
            )
        if plots:
            yield tag("div", *plots, css="plots")

    def lines(self, name: str) -> Iterator[Html]:
        paths = self.tables(name)
        if not paths:
            return
        with self.reading(paths[0] if len(paths) == 1 else self.directory / name):
            for rows in _tables.joined(paths):
                places = [column for column in rows if not _is_statistic(column) and not column.endswith("time")]
                # The curves run along a coordinate if there is one, or else along the phase bins of a probe.
                if along := max(places, key=lambda column: column != "bin", default=None):
                    yield from _curves(rows, along, f"at time {_number(rows['time'][0])}")
                else:
                    probe = next(path for path in paths if _tables.columns(path) == list(rows))
                    yield from _curves(_tables.history(probe), "time", "in each result")

    def slices(self, name: str) -> Iterator[Html]:
        pvd = self.directory / f"{name}.pvd"
        if not pvd.exists():
            return
        from . import _grids  # VTK takes a second to load, and tables need none.

        bins = []
        with self.reading(pvd):
            bins = _grids.latest_files(pvd)
        stride = max(1, -(-len(bins) // MAX_BINS_SHOWN))
        # Each array has a frame for each phase bin that is shown.
        frames: dict[str, list[tuple[str, _grids.Slice]]] = {}
        for path in (path for parts in bins[::stride] for path in parts):
            with self.reading(path):
                cut = _grids.read_slice(path)
                number = re.search(r"_bin(\d+)", path.name)
                remarks = [f"in phase bin {int(number[1])}" if number else "", f"at {cut.where}" if cut.where else ""]
                for array in (array for pair in _shown(cut.arrays).items() for array in pair if array):
                    frames.setdefault(array, []).append((" ".join(filter(None, remarks)), cut))
        errors = _shown(frames).values()
        for array, cuts in frames.items():
            span = _plots.limits([patch for _, cut in cuts for patch in cut.arrays[array]])
            if span is None:
                yield figure(array, "", TOO_SHORT if array in errors else "No cell of the slice has a valid sample.")
                continue
            for remark, cut in cuts:
                yield figure(array, remark, _plots.picture(cut.arrays[array], cut.axes, span, is_error=array in errors))
