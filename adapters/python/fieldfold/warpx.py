"""Averages WarpX's fields where they lie. In a PICMI script: `fieldfold.warpx.attach(sim, "fieldfold.yaml")`."""

import atexit
import contextlib
import io
import math
import os
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from fieldfold._arrays import Box
from fieldfold._averager import Averager
from fieldfold._errors import Error, Status, logger

__all__ = ["attach"]

_AXES = {"1": "z", "2": "xz", "3": "xyz"}
# WarpX's particles and diagnostics read the aux fields, which alone hold the applied ones.
_VECTORS = {"E": "Efield_aux", "B": "Bfield_aux", "J": "current_fp"}
# A name in the configuration, and the name and direction of its MultiFab.
_FIELDS: dict[str, tuple[str, str | None]] = {
    "phi": ("phi_fp", None),
    "rho": ("rho_fp", None),
    **{f"{name}{axis}": (multifab, axis) for name, multifab in _VECTORS.items() for axis in "xyz"},
}


def attach(sim: Any, config: str | os.PathLike[str] | Mapping[str, Any]) -> Averager:
    """Averages after every step of a `picmi.Simulation`, and takes a checkpoint whenever WarpX does.

    The averager closes at exit or at `sim.finalize()`. Close it yourself to read its files sooner.
    """
    from pywarpx import callbacks, geometry

    if str(geometry.dims) not in _AXES:
        raise Error(f"WarpX's {geometry.dims} geometry is not supported: only Cartesian grids are", Status.CONFIG)
    comm = None
    if sim.extension.libwarpx_so.Config.have_mpi:
        from mpi4py import MPI

        comm = MPI.COMM_WORLD
    averager = Averager(config, comm=comm)
    try:
        for name in averager.fields:
            _check_name(name)
    except Error:
        averager.close()
        raise
    attachment = _Attachment(sim, averager, _AXES[str(geometry.dims)])
    callbacks.installcallback("afterstep", attachment.after_step)
    callbacks.installcallback("oncheckpointsignal", attachment.after_signal)
    callbacks.installcallback("onbreaksignal", attachment.after_signal)
    _close_before_warpx(averager, sim.extension)
    return averager


def _close_before_warpx(averager: Averager, extension: Any) -> None:
    """Closing needs MPI, which may end with WarpX, and WarpX has no callback for its end."""
    finalize = extension.finalize

    def close_at_exit() -> None:
        # After an exception on one rank, a plain close would wait for the others for ever.
        averager.__exit__(None, getattr(sys, "last_value", None), None)

    def close_and_finalize(*args: Any, **kwargs: Any) -> None:
        extension.finalize = finalize
        atexit.unregister(close_at_exit)
        try:
            averager.close()
        finally:
            finalize(*args, **kwargs)

    extension.finalize = close_and_finalize
    atexit.register(close_at_exit)  # It runs before pywarpx's own handler, which was registered earlier.


class _Attachment:
    def __init__(self, sim: Any, averager: Averager, axes: str) -> None:
        self._sim = sim
        self._averager = averager
        self._axes = axes
        self._origin: list[float] | None = None
        self._owners: list[int] | None = None
        self._electrostatic = "none"
        self._lagging: set[str] = set()
        self._checkpoints: list[_Checkpoints] = []

    def after_step(self) -> None:
        if not self._averager.closed:
            with self._closing_on_error():
                self._step()

    def after_signal(self) -> None:
        if not self._averager.closed:
            with self._closing_on_error():
                self._checkpoint([series for series in self._checkpoints if series.at_end])

    @contextlib.contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            with self._averager:  # WarpX now ends the process without Python's clean-up, so close first.
                raise

    def _checkpoint(self, due: list["_Checkpoints"]) -> None:
        if due:
            step = self._sim.extension.warpx.getistep(0)
            self._averager.checkpoint(keep_for=[series.path(step) for series in due])

    def _step(self) -> None:
        warpx = self._sim.extension.warpx
        if self._origin is None:
            self._start()
        if self._origin != warpx.Geom(0).ProbLo():
            raise Error("WarpX's grid has moved: moving windows and Galilean frames are not supported", Status.CONFIG)
        owners = list(warpx.DistributionMap(0).ProcessorMap())
        moved = self._owners not in (None, owners)  # Every rank has the whole map, so they agree.
        self._owners = owners

        step, time, dt = warpx.getistep(0), warpx.gett_new(0), warpx.getdt(0)
        needed = [name for name in self._averager.fields if moved or self._averager.needs(name, time, dt, step=step)]
        if self._lagging.intersection(needed):
            # This is Python's only way to update the aux fields. WarpX does the same before its own diagnostics.
            warpx.synchronize_velocity_with_position()
        self._averager.step({name: self._boxes(name) for name in needed}, time, dt, step=step, moved=moved)
        if self._sim.extension.Config.have_gpu and needed:
            # AMReX does not tell Python its stream, so it cannot be made to wait for ours.
            sys.modules["cupy"].cuda.get_current_stream().synchronize()
        # WarpX writes its own after this callback, so a kill never leaves one of its checkpoints without ours.
        self._checkpoint([series for series in self._checkpoints if series.is_due(step, time, dt)])

    def _start(self) -> None:
        warpx = self._sim.extension.warpx
        inputs = _Inputs(self._sim.extension.amr)
        if warpx.max_level > 0:
            raise Error("WarpX's mesh refinement is not supported", Status.CONFIG)
        _check_restart(inputs.word("amr.restart", ""))
        self._electrostatic = inputs.word("warpx.do_electrostatic", "none").lower()
        geometry = warpx.Geom(0)
        self._averager.grid(
            list(geometry.domain.size),
            origin=geometry.ProbLo(),
            spacing=geometry.data().dx,
            periodic=geometry.isPeriodic(),
            axes=self._axes,
        )
        for name in self._averager.fields:
            if not self._is_computed(name):
                raise Error(f"this run's field solver does not keep {name} on the grid at each step", Status.CONFIG)
            multifab = self._multifab(name)
            self._averager.declare(name, centering=self._centering(multifab), ghosts=list(multifab.n_grow_vect))
            if name[0] in "EB":
                _warn_of_fields_off_the_grid(name, inputs)
                if self._is_copy(name[0]):
                    _check_can_update(name, inputs)
                    self._lagging.add(name)
        diagnostics = inputs.words("diagnostics.diags_names") if inputs.flag("diagnostics.enable") else []
        self._checkpoints = [
            _Checkpoints(name, inputs) for name in diagnostics if inputs.word(f"{name}.format", "") == "checkpoint"
        ]
        self._origin = geometry.ProbLo()

    def _is_computed(self, name: str) -> bool:
        """WarpX allocates some fields that it never fills, whose averages would be a silent zero."""
        multifab, direction = _FIELDS[name]
        if multifab == "current_fp":
            return self._electrostatic in ("none", "labframe-electromagnetostatic")
        if name == "phi":
            return self._electrostatic.startswith("labframe")
        if direction is not None:
            return True
        return self._electrostatic != "relativistic" and bool(self._sim.fields.has(multifab, level=0))

    def _is_copy(self, vector: str) -> bool:
        """Whether the aux field has memory of its own, which is a step behind. Otherwise it is the solver's field."""
        fields = self._sim.fields
        return fields.has(f"{vector}_external_particle_field", dir="x", level=0) or any(
            self._centering(fields.get(f"{vector}field_aux", dir=axis, level=0))
            != self._centering(fields.get(f"{vector}field_fp", dir=axis, level=0))
            for axis in "xyz"
        )

    def _centering(self, multifab: Any) -> list[str]:
        return ["node" if multifab.is_nodal(axis) else "cell" for axis in range(len(self._axes))]

    def _multifab(self, name: str) -> Any:
        multifab, direction = _FIELDS[name]
        return self._sim.fields.get(multifab, dir=direction, level=0)

    def _boxes(self, name: str) -> list[Box]:
        multifab = self._multifab(name)
        # Where rho has two components they are the step's start and end, but electrostatic solvers fill the first.
        component = -1 if self._electrostatic == "none" else 0
        view = (..., *[0] * (3 - len(self._axes)), component)  # An Array4 always has x, y, z and components.
        return [Box(multifab.array(box).to_xp()[view], lo=list(box.validbox().small_end)) for box in multifab]


class _Inputs:
    """Reads WarpX's inputs one by one. Reading marks an input as used, which hides it from the check for typos."""

    def __init__(self, amr: Any) -> None:
        self._table = amr.ParmParse("")

    def word(self, key: str, default: str) -> str:
        found, word = self._table.query_str(key)
        return str(word) if found else default

    def flag(self, key: str) -> bool:
        """Reads a switch that is on by default."""
        return not self.word(key, "") or bool(self._table.get_bool(key))

    def words(self, key: str) -> list[str]:
        # Python cannot ask for a list's length, and reading past its end aborts. Printing marks nothing as used.
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self._table.pretty_print_table()
        line = re.search(rf'^{re.escape(key)} =((?:"[^"]*"|[^"#\n])*)', printed.getvalue(), re.MULTILINE)
        return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line[1])] if line else []

    def number(self, key: str, default: float) -> float:
        formula = "".join(self.words(key))
        return self.evaluate(formula) if formula else default

    def evaluate(self, formula: str) -> float:
        """Leaves a formula to WarpX's own parser, which knows the run's constants."""
        self._table.add("fieldfold_formula", formula)
        value = float(self._table.get_real("fieldfold_formula"))
        self._table.remove("fieldfold_formula")
        return value


class _Checkpoints:
    """When and where one of WarpX's diagnostics writes checkpoints. The inputs decide, so all ranks agree."""

    def __init__(self, name: str, inputs: _Inputs) -> None:
        self.at_end = inputs.flag(f"{name}.dump_last_timestep")  # It holds for both kinds of signal too.
        self._prefix = inputs.word(f"{name}.file_prefix", f"diags/{name}")
        self._digits = _nearest(inputs.number(f"{name}.file_min_digits", 6))
        self._last_step = _nearest(inputs.number("max_step", sys.maxsize))
        self._stop_time = inputs.number("stop_time", math.inf)
        intervals = "".join(inputs.words(f"{name}.intervals")).split(",")
        self._steps = [_interval(text, inputs) for text in intervals if text.strip()]

    def is_due(self, step: int, time: float, dt: float) -> bool:
        is_last = step == self._last_step or time >= self._stop_time - 1e-3 * dt  # The margin is WarpX's.
        return (self.at_end and is_last) or any(step in steps for steps in self._steps)

    def path(self, step: int) -> str:
        return os.path.abspath(self._prefix + str(step).zfill(self._digits))


def _check_name(name: str) -> None:
    if name in _VECTORS:
        raise Error(f"WarpX staggers the components of {name}: name {name}x, {name}y and {name}z", Status.CONFIG)
    if name not in _FIELDS:
        raise Error(f"WarpX has no field {name}; there are {', '.join(_FIELDS)}", Status.CONFIG)


def _check_restart(path: str) -> None:
    """WarpX renames a checkpoint when another run reaches its step, and ours of that time is then the other run's."""
    if re.search(r"\d\.old\.\w+/*$", path):
        raise Error(
            f"{path} is on an abandoned branch: a later run has replaced it and its averages. Restart from another"
            " checkpoint or, for new averages, rename this one and set checkpoint.resume to false",
            Status.CONFIG,
        )


def _check_can_update(name: str, inputs: _Inputs) -> None:
    if inputs.word("algo.evolve_scheme", "explicit").lower() != "explicit":
        raise Error(f"WarpX's implicit schemes do not keep {name} with its applied field at each step", Status.CONFIG)
    if not inputs.flag("warpx.synchronize_velocity_for_diagnostics"):
        raise Error(
            f"in this run WarpX updates {name} only along with the particles' velocities, which would change its own"
            " output: leave warpx.synchronize_velocity_for_diagnostics on",
            Status.CONFIG,
        )


def _warn_of_fields_off_the_grid(name: str, inputs: _Inputs) -> None:
    style = inputs.word(f"particles.{name[0]}_ext_particle_init_style", "none").lower()
    if style not in ("none", "default", "read_from_file"):
        logger.warning("%s lacks the applied field (%s), as in WarpX's own output: it is on no grid", name, style)


def _interval(text: str, inputs: _Inputs) -> range:
    """Reads `period`, `start:stop` or `start:stop:period`, where each part is a formula."""
    numbers = [_nearest(inputs.evaluate(part)) if part.strip() else None for part in text.split(":")]
    start, stop, period = [None, None, *numbers] if len(numbers) == 1 else [*numbers, None][:3]
    if period is not None and period <= 0:
        return range(0)
    return range(start or 0, sys.maxsize if stop is None else stop + 1, period or 1)


def _nearest(number: float) -> int:
    """Rounds a half up as WarpX does, where `round` would go to the even side."""
    return math.floor(number + 0.5)
