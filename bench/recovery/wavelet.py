"""PyWavelets' periodised db4 transform of a square image, as small matrix products.

The coefficients are interleaved: each level's approximation is at its even rows and columns.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

from recovery.task import Array

LOW = np.array(
    [0.2303778133, 0.7148465706, 0.6308807679, -0.0279837694]
    + [-0.1870348117, 0.0308413818, 0.0328830117, -0.0105974018]
)
HIGH = LOW[::-1] * (-1) ** np.arange(8)
BLOCK = 16
# No filter reaches further than this from the coefficient that it makes.
MARGIN = 4


@cache
def band(inverse: bool) -> Array:
    """The rows of one level's matrix for a block, cut to that block and its margins."""
    matrix: Array = np.zeros((3 * BLOCK, 3 * BLOCK), "f4")
    for row in range(MARGIN, 3 * BLOCK - MARGIN, 2):
        matrix[row : row + 2, row - 3 : row + 5] = LOW, HIGH
    matrix = matrix.T if inverse else matrix
    return matrix[BLOCK : 2 * BLOCK, BLOCK - MARGIN : 2 * BLOCK + MARGIN].copy()


def level(image: Array, rows: Array) -> Array:
    """Applies a band along both axes."""
    size, span = len(image), rows.shape[1]
    padded: Array = np.empty((size + 2 * MARGIN,) * 2, "f4")
    padded[MARGIN:-MARGIN, MARGIN:-MARGIN] = image
    for side in (padded[MARGIN:-MARGIN].T, padded):
        side[:MARGIN], side[-MARGIN:] = side[size:-MARGIN], side[MARGIN : 2 * MARGIN]
    blocks, (down, across) = size // BLOCK, padded.strides
    half = rows @ as_strided(padded, (blocks, span, len(padded)), (BLOCK * down, down, across))
    strides = (BLOCK * down, BLOCK * across, down, across)
    windows = as_strided(half, (blocks, blocks, BLOCK, span), strides)
    result: Array = np.empty((blocks, BLOCK, blocks, BLOCK), "f4")
    np.matmul(windows, rows.T.copy(), out=result.swapaxes(1, 2))
    return result.reshape(size, size)


def analyse(image: Array) -> Array:
    coefficients = level(image, band(inverse=False))
    if len(image) > BLOCK:
        coefficients[::2, ::2] = analyse(coefficients[::2, ::2])
    return coefficients


def synthesise(coefficients: Array) -> Array:
    """The inverse of `analyse`. It overwrites its argument."""
    if len(coefficients) > BLOCK:
        coefficients[::2, ::2] = synthesise(coefficients[::2, ::2])
    return level(coefficients, band(inverse=True))
