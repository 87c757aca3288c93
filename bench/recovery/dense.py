"""Lasso with a dense matrix, by NumPy ADMM with a fixed step size."""

from collections.abc import Callable
from functools import partial

import numpy as np

from recovery.task import Array, Iterates

# Each basis's penalty parameter and relaxation are tuned to the one problem that uses it.
TUNING = {"pixel": (0.1, 1.7), "dct": (0.4, 1.8)}


def inverse(matrix: Array) -> Array:
    """Inverts a positive definite matrix by halves, since `np.linalg` would work in float64."""
    half = len(matrix) // 2
    if half < 32:
        return np.linalg.inv(matrix)
    first = inverse(matrix[:half, :half])
    solved = first @ matrix[:half, half:]
    last = inverse(matrix[half:, half:] - matrix[half:, :half] @ solved)
    corner = -solved @ last
    return np.block([[first - corner @ solved.T, corner], [corner.T, last]])


def cosines(size: int) -> Array:
    """The orthonormal DCT-II matrix."""
    matrix = np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5))
    return (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype("f4")


def separable(down: Array, across: Array, rows: Array) -> Array:
    return (down @ rows.reshape(-1, len(down), len(across)) @ across.T).reshape(rows.shape)


def admm(
    matrix: Array, readings: Array, weight: float, dct_shape: tuple[int, int] | None = None
) -> Iterates:
    """The images are sparse in their pixels, or in the DCT if they are given a shape."""
    penalty, relaxation = TUNING["dct" if dct_shape else "pixel"]
    analyse: Callable[[Array], Array] = np.asarray
    synthesise = analyse
    if dct_shape:
        down, across = map(cosines, dct_shape)
        analyse, synthesise = partial(separable, down, across), partial(separable, down.T, across.T)
    gram = matrix @ matrix.T
    gram.flat[:: len(gram) + 1] += penalty
    gain = [relaxation * inverse(gram), matrix]
    # A product that is formed once saves time only over many images.
    if len(readings) > len(matrix) // 20:
        gain = [gain[0] @ matrix]
    sparse, multiplier, total = np.zeros((3, len(readings), matrix.shape[1]), "f4")
    while True:
        np.subtract(sparse, multiplier, out=total)
        correction = readings - synthesise(total) @ matrix.T
        for factor in gain:
            correction = correction @ factor
        multiplier *= 1 - relaxation
        np.add(sparse, multiplier, out=total)
        total += analyse(correction)
        np.clip(total, -weight / penalty, weight / penalty, out=multiplier)
        np.subtract(total, multiplier, out=sparse)
        yield partial(synthesise, sparse)
