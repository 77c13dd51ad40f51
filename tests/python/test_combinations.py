"""Random combinations of keys, against a reference that cuts time into ticks and keeps them all.

Every step, gap and edge is a whole number of ticks, so the reference never splits anything.
"""

import os
import shutil
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from harness import OUTPUT, config

import fieldfold

TICK = 0.125
STEPS = 30
FREQUENCY = 0.06  # The frequency is below half the rate of the sparsest samples.
MISSING = -99
EDGES = [np.array([0, 1, 3, 4, 8.0]), np.array([-1, 0, 2, 2.5])]
SEEDS = range(int(os.environ.get("FIELDFOLD_TEST_COMBINATIONS", "60")))


@dataclass
class Case:
    keys: dict
    sample: int
    ends: np.ndarray  #: Of each step, in ticks.
    lengths: np.ndarray
    fields: dict  #: Each has the step as its first axis.

    def averager(self, **settings):
        shared = {"sample": {"steps": self.sample}, "fields": {"u": {"missing": MISSING}}}
        averager = fieldfold.Averager(config(shared | {"diagnostics": {"v": ["max"]}} | settings, **self.keys))
        averager.grid(edges=EDGES)
        return averager

    def step(self, averager, index):
        fields = {name: values[index] for name, values in self.fields.items()}
        averager.step(fields, self.ends[index] * TICK, self.lengths[index] * TICK, step=index + 1)


def draw_time_keys(rng):
    def span(ticks, in_steps):
        return {"steps": int(ticks) // 4 + 1} if in_steps else int(ticks) * TICK

    keys = {}
    if rng.random() < 0.4:
        keys["start"] = span(rng.integers(1, 30), rng.random() < 0.5)
    if rng.random() < 0.3:
        keys["end"] = span(rng.integers(60, 110), rng.random() < 0.5)
    if rng.random() < 0.3:
        bins = int(rng.integers(1, 4))
        keys["phase"] = {"period": bins * int(rng.integers(1, 6)) * TICK, "bins": bins}
    kind = rng.choice(["none", "decay", "ticks", "steps"])
    if kind == "decay":
        keys["window"] = {"decay": rng.uniform(0.5, 9)}
    elif kind != "none":
        every = int(rng.integers(2, 20 if kind == "ticks" else 6))
        length = int(rng.choice([every, every - 1, 3 * every]))
        unit = (lambda count: count * TICK) if kind == "ticks" else (lambda count: {"steps": count})
        keys["window"] = {"length": unit(length), "every": unit(every)}
    return keys


def draw(seed):
    rng = np.random.default_rng(seed)
    keys = draw_time_keys(rng)
    extrema = [] if "decay" in keys.get("window", {}) else ["min", "max"]
    keys["statistics"] = ["mean", "variance", "rms", "coverage", *extrema]
    options = {"weight": "rho", "weighting": "samples", "harmonics": [FREQUENCY], "covariances": [["u", "v"]]}
    keys |= {key: value for key, value in options.items() if rng.random() < 0.35}
    keys["collapse"] = [axis for axis in "xy" if rng.random() < 0.25]
    if rng.random() < 0.3:
        keys["region"] = {"x": [1, 4]}

    lengths = rng.integers(1, 9, STEPS)
    gaps = rng.integers(1, 40, STEPS) * (rng.random(STEPS) < 0.05)
    shape = (STEPS, 4, 3)
    fields = {
        "u": np.where(rng.random(shape) < 0.15, MISSING, rng.normal(20, 3, shape)).astype(np.float32),
        "v": rng.integers(-9, 9, shape),
        "rho": rng.random(shape) * (rng.random(shape) < 0.8),
    }
    sample = int(rng.choice([1, 1, 3]))
    if sample > 1 and "phase" in keys:
        lengths[0] = keys["phase"]["period"] / TICK  # Steps as long as the first would leave no bin empty.
        keys.pop("harmonics", None)
    return Case(keys, sample, np.cumsum(lengths + gaps), lengths, fields)


def weigh_ticks(case, taken):
    """Returns the step, the phase bin and the weight in the result of each tick of the first `taken` steps."""
    keys = case.keys
    step = np.repeat(np.arange(taken), case.lengths[:taken])
    tick = np.concatenate([np.arange(case.ends[i] - case.lengths[i], case.ends[i]) for i in range(taken)])

    def clock(span):
        """The ticks' places and the present in the span's unit, and the span itself."""
        return (step, taken, span["steps"]) if isinstance(span, dict) else (tick, tick[-1] + 1, round(span / TICK))

    places, _, start = clock(keys.get("start", {"steps": 0}))
    counts = places >= start
    if not counts.any():
        return step, step, 0.0 * step
    first_tick = start if places is tick else case.ends[start - 1] if start > 0 else tick[0]
    first_step = step[counts][0]
    if "end" in keys:
        places, _, end = clock(keys["end"])
        counts &= places < end

    window = keys.get("window", {})
    is_sampled = (step + 1) % case.sample == 0
    pane = 0 * step
    if "length" in window:
        places, now, every = clock(window["every"])
        length = clock(window["length"])[2]
        origin = first_step if places is step else first_tick
        pane = (places - origin) // every
        closes = np.arange(origin + every, now + 1, every)
        if "end" in keys and clock(keys["end"])[1] >= clock(keys["end"])[2] and counts.any():
            last = places[counts][-1]  # The end also closes the window that it falls into.
            until = end if clock(keys["end"])[0] is places else last  # Windows go on sliding in a gap before it.
            closes = sorted([*closes[closes <= until], last + every - (last - origin) % every])
        windows = [counts & (places < close) & (places >= close - length) for close in closes]
        counts = next((ticks for ticks in reversed(windows) if (ticks & is_sampled).any()), counts & False)

    weight = counts / (case.lengths[step] if "weighting" in keys else 1)
    if "decay" in window:
        weight = weight * np.exp((tick - tick[-1]) * TICK / window["decay"])
    phase = keys.get("phase", {"period": TICK, "bins": 1})
    bins = (tick - first_tick) * phase["bins"] // round(phase["period"] / TICK) % phase["bins"]
    # The ticks of a sample's first pane share the weight of the ticks before them in that pane that were passed over.
    shares = weight * is_sampled
    for sample in np.unique(step[is_sampled]):
        in_pane = counts & (pane == pane[step == sample][0])
        own = in_pane & (step == sample)
        shares[own] += weight[in_pane & (step < sample) & (step > sample - case.sample)].sum() / max(own.sum(), 1)
    return step, bins, shares


def expected_results(case, sample, tick_weight):
    keys = case.keys
    cut = np.s_[:, 1:3] if "region" in keys else np.s_[:]
    u, v, rho = (case.fields[name][sample][cut].astype(float) for name in ("u", "v", "rho"))
    axes = (0, *(1 + "xy".index(axis) for axis in keys["collapse"]))
    elapsed = tick_weight[:, None, None] * np.outer(*map(np.diff, EDGES))[None][cut]
    valid = elapsed * (u != MISSING)
    weight = valid * rho if "weight" in keys else valid

    def mean(values):
        return (weight * values).sum(axes, keepdims=True) / weight.sum(axes, keepdims=True)

    deviation = u - mean(u)
    angle = 2 * np.pi * FREQUENCY * case.ends[sample, None, None] * TICK
    cos, sin = (wave(angle) - mean(wave(angle)) for wave in (np.cos, np.sin))
    normal = np.moveaxis([[mean(f * g) for g in (cos, sin)] for f in (cos, sin)], (0, 1), (-2, -1))
    is_clear = np.linalg.det(np.nan_to_num(normal)) > 1e-5  # The others are too near to singular to compare.
    right = np.stack([mean(deviation * f) for f in (cos, sin)], -1)[..., None]
    fit = np.linalg.solve(np.where(is_clear[..., None, None], normal, np.eye(2)), right)
    results = {
        ("u", "mean"): mean(u),
        ("u", "variance"): mean(deviation**2),
        ("u", "rms"): mean(u**2) ** 0.5,
        ("u", "coverage"): valid.sum(axes, keepdims=True) / elapsed.sum(axes, keepdims=True),
        ("u", "min"): np.fmin.reduce(np.where(weight > 0, u, np.nan), axes, keepdims=True),
        ("u", "max"): np.fmax.reduce(np.where(weight > 0, u, np.nan), axes, keepdims=True),
        ("u", "amplitude_0"): np.ma.array(np.linalg.norm(fit, axis=(-2, -1)), mask=~is_clear),
        ("u_v", "covariance"): mean(deviation * v),
    }
    return {name: values.squeeze(axes) for name, values in results.items()}


def assert_has_no_samples(averager, which, may_be_nan):
    """A phase bin that `sample` has skipped is NaN, and one that the run has not come to is an error."""
    try:
        found = averager.result("avg", "u", bin=which)
    except fieldfold.Error as error:
        assert "samples" in str(error)
    else:
        assert may_be_nan and np.isnan(found).all()


@pytest.mark.parametrize("seed", SEEDS)
@np.errstate(invalid="ignore")
def test_results_are_the_references(seed):
    case = draw(seed)
    with case.averager(output=False) as averager:
        for index in range(STEPS):
            case.step(averager, index)
            if index % 7 != 1 or index < case.sample:
                continue
            sample, bins, weight = weigh_ticks(case, index + 1)
            for which in range(case.keys.get("phase", {"bins": 1})["bins"]):
                if not weight[bins == which].any():
                    assert_has_no_samples(averager, which, may_be_nan=case.sample > 1 and weight.any())
                    continue
                for (field, statistic), expected in expected_results(case, sample, weight * (bins == which)).items():
                    if ("avg", field, statistic) in averager.results:
                        found = averager.result("avg", field, statistic, bin=which)
                        message = f"{statistic} after {index + 1} steps of {case.keys}"
                        expected = np.where(np.ma.getmaskarray(expected), found, expected)
                        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10, err_msg=message)


def take_files():
    paths = [path for path in OUTPUT.rglob("*") if path.is_file() and not {"checkpoint", "previous"} & set(path.parts)]
    files = {path: path.read_bytes() for path in paths}
    shutil.rmtree(OUTPUT)
    return files


@pytest.mark.parametrize("seed", SEEDS)
def test_restarts_leave_the_files_of_an_unbroken_run(seed):
    case = draw(seed)
    rng = np.random.default_rng(seed)
    runs = []
    # After a run that closed, a gap in the solver's own clock would be taken for another simulation.
    case.ends = np.cumsum(case.lengths)
    for stops in ([], np.unique(rng.integers(1, STEPS, 3))):
        for saved, stop in pairwise([0, *stops, STEPS]):
            with case.averager(output={"every": 2.5}, memory={"depth": int(rng.integers(1, 9))}) as averager:
                for index in range(min(saved, max(saved - rng.integers(3), 1)), stop):  # The solver may be behind.
                    case.step(averager, index)
        runs.append(take_files())
    assert runs[0].keys() == runs[1].keys(), case.keys
    assert runs[0] == runs[1], case.keys
