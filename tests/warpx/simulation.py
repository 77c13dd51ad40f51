"""A small WarpX run for test_warpx.py, which starts it with WarpX's Python and its settings as JSON."""

import json
import os
import signal
import sys
from types import SimpleNamespace

import numpy as np
import openpmd_api
import pywarpx
from pywarpx import callbacks, picmi

import fieldfold

DEFAULTS = {
    "dimensions": 2,
    "solver": "electrostatic",
    "steps": 8,
    "adaptive": False,
    "voltage": 60,
    "grid": {},
    "inputs": {},  # Further inputs, as an inputs file names them.
    "applied": None,  # An applied field: "file" or "constant".
    "own_average": [],  # Fields for WarpX's TimeAveraged diagnostic.
    "own_window": [5, 4],  # Its intervals, and the number of steps that it averages before each.
    "results": None,  # The average to save in ours.npz.
    "checkpoints": None,
    "legs": None,  # The steps of each call of sim.step.
    "signals": {},  # The signal to raise after a step.
    "finalize": False,
    "restart": None,
    "fail_at": None,  # A step after which the process dies without any clean-up.
}
run = SimpleNamespace(**DEFAULTS | json.loads(sys.argv[1]))
dimensions = 2 if run.dimensions == "RZ" else run.dimensions

cells = [16, 8, 8][:dimensions]
closed = dimensions if run.solver == "magnetostatic" else 1  # Between two plates its equations are singular.
walls = ["dirichlet"] * closed + ["periodic"] * (dimensions - closed)
absorbing = ["absorbing"] * closed + ["periodic"] * (dimensions - closed)
lower = [0 if run.dimensions == "RZ" else -4e-3, 0, 0][:dimensions]
kinds = {1: picmi.Cartesian1DGrid, 2: picmi.Cartesian2DGrid, 3: picmi.Cartesian3DGrid, "RZ": picmi.CylindricalGrid}
driven = {"warpx_potential_hi_z" if dimensions == 1 else "warpx_potential_hi_x": f"{run.voltage}*sin(2*pi*4e9*t)"}
grid = kinds[run.dimensions](
    number_of_cells=cells,
    lower_bound=lower,
    upper_bound=[low + 1e-3 * count for low, count in zip(lower, cells, strict=True)],
    lower_boundary_conditions=walls,
    upper_boundary_conditions=walls,
    lower_boundary_conditions_particles=absorbing,
    upper_boundary_conditions_particles=absorbing,
    warpx_max_grid_size=8,
    **({} if run.dimensions == "RZ" else driven),
    **run.grid,
)

if run.solver == "electromagnetic":
    solver = picmi.ElectromagneticSolver(grid=grid, method="Yee", cfl=0.9)
elif run.solver == "implicit":
    solver = picmi.ElectromagneticSolver(grid=grid, method="Yee", cfl=0.2)
    scheme = picmi.ThetaImplicitEMEvolveScheme(nonlinear_solver=picmi.PicardNonlinearSolver(verbose=False))
elif run.solver == "cleaning":
    solver = picmi.ElectromagneticSolver(grid=grid, method="Yee", cfl=0.9, divE_cleaning=True)
else:
    adaptive = {"warpx_dt_update_interval": 1, "warpx_cfl": 0.1, "warpx_max_dt": 1e-10} if run.adaptive else {}
    solver = picmi.ElectrostaticSolver(
        grid=grid,
        method="Multigrid",
        required_precision=1e-10,
        warpx_magnetostatic=run.solver == "magnetostatic",
        warpx_relativistic=run.solver == "relativistic",
        warpx_self_fields_verbosity=0,
        **adaptive,
    )

fixed_step = isinstance(solver, picmi.ElectrostaticSolver) and not run.adaptive
sim = picmi.Simulation(
    solver=solver,
    time_step_size=2e-11 if fixed_step else None,
    max_steps=run.steps,
    particle_shape=1,
    verbose=0,
    warpx_amr_restart=run.restart,
    warpx_use_filter=False,
    warpx_evolve_scheme=scheme if run.solver == "implicit" else None,
)
electrons = picmi.Species(
    name="electrons",
    particle_type="electron",
    initial_distribution=picmi.UniformDistribution(density=1e15, rms_velocity=[1e6] * 3),
)
sim.add_species(electrons, layout=picmi.GriddedLayout(n_macroparticle_per_cell=[2] * dimensions, grid=grid))


def write_field_map(path):
    """Writes E and B that vary along x and z, on a grid a little larger than the run's."""
    x, z = np.meshgrid(np.linspace(0, 1, 21), np.linspace(0, 1, 13), indexing="ij")
    series = openpmd_api.Series(path, openpmd_api.Access.create)
    for name, scale in [("E", 1e4), ("B", 1e-2)]:
        mesh = series.iterations[0].meshes[name]
        mesh.axis_labels, mesh.grid_spacing, mesh.grid_global_offset = ["x", "z"], [1e-3, 1e-3], [-6e-3, -2e-3]
        for axis, shape in zip("xyz", [1 + x, 2 - z, x + z], strict=True):
            mesh[axis].position = [0.0, 0.0]
            mesh[axis].reset_dataset(openpmd_api.Dataset(shape.dtype, shape.shape))
            mesh[axis].store_chunk(scale * shape)
    series.close()


if run.applied == "file":
    write_field_map("map.h5")
    waves = {f"warpx_{name}_time_function": "1+sin(2*pi*4e9*t)" for name in "EB"}
    sim.add_applied_field(picmi.LoadAppliedField(read_fields_from_path="map.h5", **waves))
elif run.applied == "constant":
    sim.add_applied_field(picmi.ConstantAppliedField(Ex=1e4))

if run.own_average:
    sim.add_diagnostic(
        picmi.TimeAveragedFieldDiagnostic(
            name="own",
            grid=grid,
            period=run.own_window[0],
            data_list=run.own_average,
            warpx_format="openpmd",
            warpx_openpmd_backend="h5",
            warpx_time_average_mode="dynamic_start",
            warpx_average_period_steps=run.own_window[1],
        )
    )
if run.checkpoints:
    sim.add_diagnostic(picmi.Checkpoint(name="saved", period=run.checkpoints))

averager = fieldfold.warpx.attach(sim, run.config)


def note(**event):
    with open("events.jsonl", "a") as file:
        print(json.dumps(event), file=file)


def checkpoint(keep_for, original=averager.checkpoint):
    original(keep_for=keep_for)
    for path in keep_for:
        note(step=sim.extension.warpx.getistep(0), path=path, ours_first=not os.path.exists(path))


def amrex_finalize(original=sim.extension.libwarpx_so.amrex_finalize):
    """Notes how far the averager has come at the moment when MPI would end."""
    note(closed=averager.closed, written=os.path.exists("fieldfold-out/a.csv"))
    original()


averager.checkpoint = checkpoint
sim.extension.libwarpx_so.amrex_finalize = amrex_finalize


@callbacks.callfromafterdiagnostics
def record():
    """Keeps each step's whole potential, by WarpX's own copying, for a reference."""
    warpx = sim.extension.warpx
    step = warpx.getistep(0)
    if run.solver == "electrostatic":
        phi = sim.fields.get("phi_fp", level=0)[...]
        np.savez(f"step{step:03}.npz", phi=phi, time=warpx.gett_new(0), dt=warpx.getdt(0))
    if str(step) in run.signals:
        signal.raise_signal(signal.Signals[run.signals[str(step)]])
    if step == run.fail_at:
        os._exit(9)


if run.inputs:  # PICMI has no way to give any input by its name, or to override one of its own.
    sim.initialize_inputs()
    inputs = pywarpx.warpx.create_argv_list(max_step=run.steps)
    sim.extension.initialize([sys.executable, *inputs, *(f"{key} = {value}" for key, value in run.inputs.items())])
    sim.warpx_initialized = True
for steps in run.legs or [run.steps - (int(run.restart.removeprefix("diags/saved")[:6]) if run.restart else 0)]:
    sim.step(steps)

if run.own_average:
    series = openpmd_api.Series("diags/own/openpmd_%T.h5", openpmd_api.Access.read_only)
    meshes, own = series.iterations[max(series.iterations)].meshes, {}
    for name in averager.fields:
        scalar = name in ("phi", "rho")
        mesh = meshes[name if scalar else name[0].replace("J", "j")]
        own[name] = mesh[openpmd_api.Mesh_Record_Component.SCALAR if scalar else name[1]].load_chunk()
    series.flush()
    np.savez("own.npz", **{name: array.T for name, array in own.items()})
if run.results:
    names = [field for average, field, _ in averager.results if average == run.results]
    np.savez("ours.npz", **{name: averager.result(run.results, name) for name in names})
if run.finalize:
    sim.finalize()
