"""An image's forward differences, which are zero at the far edges or else wrap around."""

import numpy as np

from recovery.task import Array


def gradient(image: Array, out: Array | None = None, wrap: bool = False) -> Array:
    """The differences down and across, as (2, height, width)."""
    out = np.empty((2, *image.shape), "f4") if out is None else out
    down, across = out
    np.subtract(image[1:], image[:-1], out=down[:-1])
    np.subtract(image.ravel()[1:], image.ravel()[:-1], out=across.ravel()[:-1])
    down[-1] = image[0] - image[-1] if wrap else 0
    across[:, -1] = image[:, 0] - image[:, -1] if wrap else 0
    return out


def gradient_adjoint(field: Array, out: Array | None = None) -> Array:
    """This wraps around, which changes nothing for a field that is zero at the far edges."""
    down, across = field
    out = np.empty_like(down) if out is None else out
    np.subtract(across.ravel()[:-1], across.ravel()[1:], out=out.ravel()[1:])
    out[:, 0] = across[:, -1] - across[:, 0]
    out -= down
    out[1:] += down[:-1]
    out[0] += down[-1]
    return out


def projection_factor(field: Array, radius: float, out: Array | None = None) -> Array:
    """For each pixel, the factor that brings its vector within `radius` of zero."""
    factor = np.einsum("dij,dij->ij", field, field, out=out)
    np.clip(factor, radius**2, np.inf, out=factor)
    np.sqrt(factor, out=factor)
    return np.divide(radius, factor, out=factor)
