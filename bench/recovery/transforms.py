"""Orthonormal Hadamard and Fourier transforms of a square float32 image."""

import os
from collections.abc import Callable
from functools import cache
from threading import Thread

import numpy as np

from recovery.task import Array


def sylvester(size: int) -> Array:
    """The Hadamard matrix in its natural order."""
    index = np.arange(size)
    return 1 - 2 * (np.bitwise_count(index[:, None] & index) % 2).astype("f4")


def sequency_order(size: int) -> Array:
    """For each number of sign changes, the row of `sylvester` that has so many."""
    order: Array = np.zeros(1, int)
    while len(order) < size:
        order = np.concatenate([2 * order, 2 * order[::-1] + 1])
    return order


@cache
def kronecker_factors(size: int) -> tuple[Array, ...]:
    outer = 1 << (size.bit_length() - 1) // 2
    return tuple(sylvester(side) / side**0.5 for side in (outer, size // outer))


def hadamard(image: Array) -> Array:
    """The transform in its natural order, which is its own inverse."""
    size = len(image)
    outer, inner = kronecker_factors(size)
    first = outer @ image.reshape(len(outer), -1)
    second = inner @ first.reshape(-1, len(inner), size)
    by_row, flat = (size, len(outer), -1), (-1, len(inner))
    np.matmul(outer, second.reshape(by_row), out=first.reshape(by_row))
    np.matmul(first.reshape(flat), inner, out=second.reshape(flat))
    return second.reshape(size, size)


def along_rows(transform: Callable[..., Array], rows: Array, out: Array) -> None:
    """Shares a large FFT between the cores, without the time that `scipy.fft` takes to import."""
    workers = min(os.cpu_count() or 1, len(rows) // 256)
    if workers <= 1:
        transform(rows, norm="ortho", out=out)
        return
    parts = zip(np.array_split(rows, workers), np.array_split(out, workers), strict=True)
    threads = [Thread(target=transform, args=(a, None, -1, "ortho", b)) for a, b in parts]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def rfft2(image: Array) -> Array:
    spectrum: Array = np.empty((len(image), len(image) // 2 + 1), "c8")
    along_rows(np.fft.rfft, image, spectrum)
    along_rows(np.fft.fft, spectrum.T, spectrum.T)
    return spectrum


def irfft2(spectrum: Array) -> Array:
    """It overwrites its argument."""
    image: Array = np.empty((len(spectrum),) * 2, "f4")
    along_rows(np.fft.ifft, spectrum.T, spectrum.T)
    along_rows(np.fft.irfft, spectrum, image)
    return image
