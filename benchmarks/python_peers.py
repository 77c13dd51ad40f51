"""The standard case from Python on a GPU: fieldfold beside torch.compile and CuPy. Prints rows of the same table."""

import logging
import statistics
import time
from collections.abc import Callable

import cupy
import torch

import fieldfold

Arrays = list[torch.Tensor]

STANDARD = {
    "output": False,
    "averages": {"all": {"fields": ["x"], "statistics": ["mean", "variance", "min", "max"]}},
    "diagnostics": {"x": ["min", "max", "mean", "rms"]},
}


def time_steps(step: Callable[[int], object], steps: int) -> float:
    """Returns the seconds a step in the median of five rounds, after one to warm up."""
    rounds = []
    for first in range(0, 6 * steps, steps):
        start = time.perf_counter()
        for n in range(first, first + steps):
            step(n)
        torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / steps)
    return statistics.median(rounds[1:])


def copy(inputs: Arrays, steps: int) -> float:
    spare = torch.empty_like(inputs[0])
    return time_steps(lambda n: spare.copy_(inputs[n % 2]), steps)


def ours(inputs: Arrays, steps: int) -> float:
    with fieldfold.Averager(STANDARD) as averager:
        return time_steps(lambda n: averager.step({"x": inputs[n % 2]}, time=n + 1, dt=1), steps)


def ours_on_cupy(inputs: Arrays, steps: int) -> float:
    return ours([cupy.from_dlpack(x) for x in inputs], steps)


def new_state(x: torch.Tensor) -> Arrays:
    return [torch.zeros_like(x, dtype=torch.float64), torch.zeros_like(x, dtype=torch.float64), x.clone(), x.clone()]


def torch_step(x: torch.Tensor, count: torch.Tensor, state: Arrays) -> tuple[torch.Tensor, ...]:
    mean, moment, low, high = state
    count += 1
    wide = x.double()
    d = wide - mean
    mean += d / count
    moment += d * (wide - mean)
    low.copy_(torch.minimum(low, x))
    high.copy_(torch.maximum(high, x))
    return x.min(), x.max(), wide.sum(), (wide * wide).sum()


def with_torch(inputs: Arrays, steps: int) -> float:
    count = torch.zeros((), dtype=torch.float64, device="cuda")
    state = new_state(inputs[0])
    compiled = torch.compile(torch_step, dynamic=False)
    return time_steps(lambda n: compiled(inputs[n % 2], count, state), steps)


cupy_update = cupy.ElementwiseKernel(
    "T x, float64 share",
    "float64 mean, float64 moment, T low, T high",
    "double d = x - mean; mean += share * d; moment += d * (x - mean); if (x < low) low = x; if (x > high) high = x;",
)


def with_cupy(inputs: Arrays, steps: int) -> float:
    state = [cupy.from_dlpack(plane) for plane in new_state(inputs[0])]
    arrays = [cupy.from_dlpack(x) for x in inputs]

    def step(n: int) -> tuple[cupy.ndarray, ...]:
        x = arrays[n % 2]
        cupy_update(x, 1 / (n + 1), *state)
        # These take CuPy's fast paths, through CUB and cuBLAS, which sums in float64 of float32 values would not.
        return x.min(), x.max(), x.sum(), cupy.vdot(x, x)

    return time_steps(step, steps)


def main() -> None:
    logging.disable(logging.INFO)
    contenders = {
        "copy": copy,
        "fieldfold, PyTorch tensors": ours,
        "fieldfold, CuPy arrays": ours_on_cupy,
        "torch.compile": with_torch,
        "CuPy": with_cupy,
    }
    print("| Case | Who | Microseconds a step | Copies |\n|---|---|--:|--:|")
    for side, dtype, steps in [(512, "float32", 32), (512, "float64", 32), (64, "float32", 1024)]:
        inputs = [torch.rand((side,) * 3, dtype=getattr(torch, dtype), device="cuda") for _ in range(2)]
        seconds = {who: contender(inputs, steps) for who, contender in contenders.items()}
        for who, taken in seconds.items():
            case = f"Standard, {side}^3 {dtype}" if who == "copy" else ""
            print(f"| {case} | {who} | {taken * 1e6:.1f} | {taken / seconds['copy']:.2f} |", flush=True)


if __name__ == "__main__":
    main()
