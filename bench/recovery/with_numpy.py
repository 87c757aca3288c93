"""Tuned NumPy solvers, each with the algorithm that was fastest on its problem."""

from collections.abc import Iterator
from functools import partial
from itertools import count, pairwise

import numpy as np

from recovery import dense
from recovery.gradient import gradient, gradient_adjoint, projection_factor
from recovery.masked import WAVELET_RELAXATION, WAVELET_STEPS, DataTerm, dual_step
from recovery.task import Iterates, Task
from recovery.wavelet import analyse, synthesise


def falling(first: float, last: float, rate: float) -> Iterator[float]:
    """TV converges sooner with steps that start long and end short than with any fixed step."""
    return (last + (first - last) * rate**iteration for iteration in count())


def tv_primal_dual(data: DataTerm) -> Iterates:
    """Chambolle and Pock's method, over-relaxed."""
    relaxation = 1.8
    image = data.start()
    work = np.empty_like(image)
    dual, ascent = np.zeros((2, 2, *image.shape), "f4")
    for step in falling(20, 0.3, 0.95):
        gradient_adjoint(dual, work)
        work *= -step
        work += image
        fitted = data.prox(work, step)
        yield fitted.view
        np.subtract(fitted, image, out=work)
        fitted += work
        work *= relaxation
        image += work
        fitted *= relaxation * dual_step(step)
        gradient(fitted, ascent)
        dual *= relaxation
        ascent += dual
        ascent *= projection_factor(ascent, relaxation * data.weight, work)
        dual *= (1 - relaxation) / relaxation
        dual += ascent


def tv_fourier_admm(data: DataTerm) -> Iterates:
    """Over-relaxed ADMM on differences that wrap around, which the FFT diagonalises.

    Those that cross an edge are left out of the penalty, so the objective is unchanged.
    """
    relaxation = 1.8
    image = data.start()
    size = len(image)
    eigenvalues = 4 * np.sin(np.pi / size * np.arange(size, dtype="f4")) ** 2
    laplacian = eigenvalues[:, None] + eigenvalues[: size // 2 + 1]
    total = gradient(image, wrap=True)
    multiplier, field = np.empty_like(total), np.empty_like(total)
    work = np.empty_like(image)
    for last, step in pairwise(falling(35, 3, 0.89)):
        np.copyto(multiplier, total)
        multiplier[0, -1] = multiplier[1, :, -1] = 0
        multiplier *= projection_factor(multiplier, last * data.weight, work)
        total -= multiplier
        multiplier *= step / last
        np.subtract(total, multiplier, out=field)
        spectrum = data.forward(gradient_adjoint(field, work))
        weights = step * data.counts
        spectrum += weights * data.known
        weights += laplacian
        spectrum *= np.divide(relaxation, weights, out=weights)
        relaxed = data.inverse(spectrum)
        yield partial(np.divide, relaxed, relaxation)
        total *= 1 - relaxation
        total += multiplier
        total += gradient(relaxed, field, wrap=True)


def wavelet_admm(data: DataTerm, step: float) -> Iterates:
    """Over-relaxed ADMM, which is Douglas-Rachford splitting, on the coefficients."""
    total = analyse(data.start())
    multiplier, sparse = np.empty_like(total), np.empty_like(total)
    while True:
        np.clip(total, -step * data.weight, step * data.weight, out=multiplier)
        np.subtract(total, multiplier, out=sparse)
        yield lambda: synthesise(sparse.copy())
        change = analyse(data.prox(synthesise(sparse - multiplier), step))
        change -= sparse
        change *= WAVELET_RELAXATION
        np.add(total, change, out=total)


def iterates(task: Task) -> Iterates:
    if task.operator == "dense":
        shape = (task.height, task.width) if task.prior == "dct" else None
        return dense.admm(task.load("A"), task.load("x"), task.weight, shape)
    data = DataTerm(task)
    if task.prior == "wavelet":
        return wavelet_admm(data, WAVELET_STEPS[task.operator])
    return tv_fourier_admm(data) if task.operator == "fourier" else tv_primal_dual(data)
