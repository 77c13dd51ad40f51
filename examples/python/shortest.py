"""The shortest solver: a noisy travelling wave, averaged over time. Open fieldfold-out/wave.pvd in ParaView."""

import numpy as np

import fieldfold

config = {"averages": {"wave": {"fields": ["phi"], "statistics": ["mean", "variance"]}}}
x, y = np.mgrid[0:1:64j, 0:1:32j]
rng = np.random.default_rng(0)
dt = 0.01

with fieldfold.Averager(config) as averager:
    for step in range(1, 1001):
        phi = x * y + np.sin(2 * np.pi * (x - step * dt)) + rng.normal(0, 0.1, x.shape)
        averager.step({"phi": phi}, time=step * dt, dt=dt)
    print("largest error of the mean:", abs(averager.result("wave", "phi", "mean") - x * y).max())
