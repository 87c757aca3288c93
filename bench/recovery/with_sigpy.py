"""SigPy's primal-dual hybrid gradient method for TV, and its ADMM for wavelets.

Its own differences wrap around and its wavelets pad with zeros, so those are replaced.
"""

from collections.abc import Callable

import numpy as np
import sigpy

from recovery.gradient import gradient, gradient_adjoint, projection_factor
from recovery.masked import TV_STEP, WAVELET_STEPS, DataTerm, dual_step
from recovery.task import Array, Iterates, Task
from recovery.wavelet import analyse, synthesise


def tv(data: DataTerm) -> tuple[sigpy.alg.Alg, Callable[[], Array]]:
    image = data.start()
    algorithm = sigpy.alg.PrimalDualHybridGradient(
        proxfc=lambda _, dual: dual * projection_factor(dual, data.weight),
        proxg=lambda step, point: data.prox(point, step),
        A=gradient,
        AH=gradient_adjoint,
        x=image,
        u=np.zeros((2, *image.shape), "f4"),
        tau=TV_STEP,
        sigma=dual_step(TV_STEP),
    )
    return algorithm, image.view


def wavelet(data: DataTerm, step: float) -> tuple[sigpy.alg.Alg, Callable[[], Array]]:
    sparse = analyse(data.start())
    fitted, multiplier = sparse.copy(), np.zeros_like(sparse)
    shrink = sigpy.prox.L1Reg(sparse.shape, data.weight)
    algorithm = sigpy.alg.ADMM(
        lambda: np.copyto(fitted, analyse(data.prox(synthesise(sparse - multiplier), step))),
        lambda: np.copyto(sparse, shrink(step, fitted + multiplier)),
        x=fitted,
        z=sparse,
        u=multiplier,
        A=np.asarray,
        B=np.negative,
        c=0,
    )
    return algorithm, lambda: synthesise(sparse.copy())


def iterates(task: Task) -> Iterates:
    data, step = DataTerm(task), WAVELET_STEPS[task.operator]
    algorithm, image = tv(data) if task.prior == "tv" else wavelet(data, step)
    while True:
        # Its soft threshold divides zero by zero, and then discards the result.
        with np.errstate(invalid="ignore"):
            algorithm.update()
        yield image
