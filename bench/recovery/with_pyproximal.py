"""PyProximal's primal-dual method for TV, and its Douglas-Rachford splitting for wavelets."""

import numpy as np
import pylops
import pyproximal
import pywt
from pyproximal.optimization.cls_primal import DouglasRachfordSplitting
from pyproximal.optimization.cls_primaldual import PrimalDual

from recovery.masked import TV_STEP, WAVELET_RELAXATION, WAVELET_STEPS, DataTerm, dual_step
from recovery.task import Array, Iterates, Task


class Fidelity(pyproximal.ProxOperator):
    """The library's `L2` would find this proximal step by iterating."""

    def __init__(self, data: DataTerm) -> None:
        super().__init__()
        self.data = data

    def __call__(self, _: Array) -> float:
        """The solvers only log this value."""
        return np.nan

    def prox(self, image: Array, step: float) -> Array:
        return self.data.prox(image, step)


def iterates(task: Task) -> Iterates:
    data, shape = DataTerm(task), (task.height, task.width)
    fidelity, start = Fidelity(data), data.start().ravel()
    if task.prior == "tv":
        solver, prior = PrimalDual(), pyproximal.L21(2, data.weight)
        gradient = pylops.Gradient(shape, kind="forward", dtype="float32")
        state = solver.setup(fidelity, prior, gradient, start, TV_STEP, dual_step(TV_STEP))
    else:
        levels = pywt.dwtn_max_level(shape, "db4")
        wavelet = pylops.signalprocessing.DWT2D(shape, wavelet="db4", level=levels, dtype="float32")
        prior = pyproximal.Orthogonal(pyproximal.L1(data.weight), wavelet)
        solver, step = DouglasRachfordSplitting(), WAVELET_STEPS[task.operator]
        state = solver.setup(fidelity, prior, start, step, eta=WAVELET_RELAXATION)
    while True:
        state = solver.step(*state)
        yield state[0].view
