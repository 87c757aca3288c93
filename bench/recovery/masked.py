"""The data term of Hadamard or Fourier readings of one square image, which every solver shares."""

from collections.abc import Callable

import numpy as np

from recovery.task import Array, Task
from recovery.transforms import hadamard, irfft2, rfft2, sequency_order

# These were tuned on photographs in [0, 1], at a `weight` of 0.003.
WAVELET_STEPS = {"hadamard": 40.0, "fourier": 20.0}
WAVELET_RELAXATION = 1.8
# This is the primal step of Chambolle and Pock's method, if it is neither relaxed nor varied.
TV_STEP = 2.5


def dual_step(step: float) -> float:
    """The largest that is safe, since the gradient's squared norm is under 8."""
    return 1 / (8 * step)


class DataTerm:
    """½ Σ counts·|forward(y) − known|², for an orthonormal `forward`.

    `weight` is the prior's weight on the same scale.
    """

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    counts: Array
    known: Array

    def __init__(self, task: Task) -> None:
        mask, readings, size = task.load("mask"), task.load("x")[0], task.height
        self.forward, self.inverse = rfft2, irfft2
        self.weight = task.weight
        known = np.zeros(mask.shape, readings.dtype)
        known[mask] = readings
        if task.operator == "hadamard":
            self.forward = self.inverse = hadamard
            self.weight /= size**2
            natural = np.argsort(sequency_order(size))
            self.counts = mask.take(natural, 0).take(natural, 1).astype("f4")
            self.known = np.divide(known.take(natural, 0).take(natural, 1), size)
        else:
            # A real image has conjugate coefficients at k and −k, so one half holds both readings.
            half, negated = size // 2 + 1, -np.arange(size)
            mirror: tuple[Array, ...] = np.ix_(negated, negated[:half])
            counts: Array = mask[:, :half].astype("f4") + mask[mirror]
            self.known = (known[:, :half] + known[mirror].conj()) / np.maximum(counts, 1)
            self.counts = counts / 2
        self.step: float | None = None

    def start(self) -> Array:
        """The image of least norm that fits the readings."""
        return self.inverse(self.known.copy())

    def prox(self, image: Array, step: float) -> Array:
        """The exact proximal step."""
        if step != self.step:
            self.step, self.kept = step, 1 / (1 + float(step) * self.counts)
        coefficients = self.forward(image.reshape(len(self.known), -1))
        coefficients -= self.known
        coefficients *= self.kept
        coefficients += self.known
        return self.inverse(coefficients).reshape(image.shape)
