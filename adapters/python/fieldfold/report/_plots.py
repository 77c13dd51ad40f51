"""Plots as PNG bytes. No name of a user's is drawn: names stay text in the page."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ._tables import Values, outline

if TYPE_CHECKING:
    from ._grids import Patch

BLUE = "#1f62b4"
ORANGE = "#c8570c"
BAND = 1.96  # The standard errors to either side that make a 95% band.


@dataclass(frozen=True)
class Curve:
    x: Values
    y: Values
    stderr: Values | None = None


def _canvas(xlabel: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.2), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(xlabel)
    axes.ticklabel_format(scilimits=(-3, 4))
    axes.locator_params(nbins=6)
    return figure, axes


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi="figure", metadata={"Software": None})
    return buffer.getvalue()


def curves(lines: list[Curve], xlabel: str, *, joined: bool = True, level: tuple[float, float] | None = None) -> bytes:
    """Several lines are phase bins. ``level`` is a time mean and its standard error."""
    figure, axes = _canvas(xlabel)
    axes.grid(color="#e6e8eb")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    bins = ScalarMappable(Normalize(-0.5, len(lines) - 0.5), colormaps["viridis"].resampled(len(lines)))
    for number, line in enumerate(lines):
        colour = BLUE if len(lines) == 1 else bins.get_cmap()(number)
        shown = outline(line.y)
        x, y = line.x[shown], line.y[shown]
        marker = "." if len(x) <= 40 or not joined else ""
        axes.plot(x, y, color=colour, marker=marker, linewidth=1.1 if joined else 0, markersize=4)
        if line.stderr is not None:
            reach = BAND * line.stderr[shown]
            if joined and np.isfinite(reach).sum() > 1:
                axes.fill_between(x, y - reach, y + reach, color=colour, alpha=0.25, linewidth=0)
            else:
                axes.vlines(x, y - reach, y + reach, color=colour, alpha=0.4)
    if len(lines) > 1:
        figure.colorbar(bins, ax=axes, label="phase bin", ticks=MaxNLocator(integer=True))
    if level is not None and np.isfinite(level[0]):
        mean, stderr = level
        axes.axhline(mean, color=ORANGE, linewidth=1.1, linestyle="--")
        if np.isfinite(stderr):
            axes.axhspan(mean - BAND * stderr, mean + BAND * stderr, color=ORANGE, alpha=0.25, linewidth=0, zorder=3)
    return _png(figure)


def limits(patches: list[Patch]) -> tuple[float, float] | None:
    """The lowest and highest finite value, if there is one."""
    finite = np.concatenate([patch.values[np.isfinite(patch.values)] for patch in patches])
    return (float(finite.min()), float(finite.max())) if finite.size else None


def picture(patches: list[Patch], labels: str, span: tuple[float, float], *, is_error: bool) -> bytes:
    figure, axes = _canvas(labels[0])
    axes.set_ylabel(labels[1])
    axes.set_facecolor("#d9dce0")
    low, high = span
    if is_error:
        palette, low = "magma", 0
    elif min(-low, high) > 0.25 * max(-low, high):
        palette, low, high = "RdBu_r", min(low, -high), max(high, -low)
    else:
        palette = "viridis"
    norm = Normalize(low, high)
    for patch in patches:
        mesh = axes.pcolormesh(patch.u, patch.v, patch.values, cmap=palette, norm=norm)
    figure.colorbar(mesh, ax=axes).formatter.set_powerlimits((-3, 4))  # type: ignore[attr-defined]
    # The plot is true to scale, unless that would leave a sliver.
    if 0.4 <= axes.get_data_ratio() ** -1 <= 4:
        axes.set_aspect("equal")
        figure.set_layout_engine("compressed")
    return _png(figure)
