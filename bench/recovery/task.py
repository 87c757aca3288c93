"""What a solver is given, and what it gives back."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
# One item for each iteration. Calling it gives the images, until the next iteration starts.
Iterates = Iterator[Callable[[], Array]]


class Task(NamedTuple):
    """Minimise ½‖x − A y‖² + weight·R(y) over the images y, for each row x of the readings."""

    folder: str
    operator: str  # hadamard, fourier or dense
    prior: str  # tv, or the basis of a Lasso: wavelet, dct or pixel
    weight: float
    height: int
    width: int

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}.npy"

    def load(self, name: str) -> Array:
        return np.load(self.path(name), mmap_mode="r").view(np.ndarray)


def after(iterations: int, iterates: Iterates) -> Array:
    return next(islice(iterates, iterations - 1, None))()
