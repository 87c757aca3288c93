"""The problems of `commands.py`: their files, ncnn's arguments, and their objective."""

import gzip
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
import pywt
from PIL import Image, ImageOps
from scipy import fft

from recovery.task import Array, Task
from recovery.transforms import sequency_order, sylvester

RATIO = 0.1
NOISE_STD = 0.01
# These are 512x512, and are installed with scikit-image.
PHOTOGRAPHS = ("camera.png", "astronaut.png", "ihc.png", "brick.png")


class MissingData(Exception):
    """A problem's data set is not on this machine."""


def grey(path: object, size: int) -> Array:
    """The largest central square of a photograph, scaled to `size`, in [0, 1]."""
    with Image.open(str(path)) as image:
        white = 65535 if image.mode.startswith("I") else 255
        square = ImageOps.fit(image.convert("F"), (size, size), Image.Resampling.LANCZOS)
    return np.clip(np.asarray(square, "f8") / white, 0, 1)


def photograph(photo: Path | None, size: int) -> Array:
    """Without a `photo`, one that is large enough, or else a mosaic of four."""
    paths = [files("skimage") / "data" / name for name in PHOTOGRAPHS]
    if photo or size <= 512:
        return grey(photo or paths[0], size)
    tiles = [grey(path, size // 2) for path in paths]
    return np.block([tiles[:2], tiles[2:]])


@cache
def walsh(size: int) -> Array:
    return sylvester(size)[sequency_order(size)].astype("f8")


def measure(task: Task, images: Array) -> Array:
    """The noiseless readings of (count, height, width) images, in float64."""
    if task.operator == "dense":
        rows = images.reshape(len(images), -1)
        # Converting the matrix in parts keeps each part in the processor's cache.
        parts = np.array_split(task.load("A"), 50)
        return np.hstack([rows @ part.astype("f8").T for part in parts])
    if task.operator == "hadamard":
        return (walsh(task.height) @ images @ walsh(task.width).T)[:, task.load("mask")]
    return fft.fft2(images, norm="ortho", workers=-1)[:, task.load("mask")]


def penalty(prior: str, images: Array) -> float:
    if prior == "tv":
        down = np.diff(images, axis=1, append=images[:, -1:])
        across = np.diff(images, axis=2, append=images[:, :, -1:])
        return np.sqrt(down**2 + across**2).sum()
    if prior == "wavelet":
        coarsest, *levels = pywt.wavedec2(images, "db4", mode="periodization")
        return np.abs(coarsest).sum() + sum(np.abs(details).sum() for details in levels)
    return np.abs(fft.dctn(images, axes=(1, 2), norm="ortho") if prior == "dct" else images).sum()


def objective(task: Task, found: Array) -> float:
    """The mean over the images, in float64. It shares no transform with the solvers."""
    images: Array = found.astype("f8").reshape(-1, task.height, task.width)
    misfit = np.square(np.abs(measure(task, images) - task.load("x"))).sum()
    return float(misfit / 2 + task.weight * penalty(task.prior, images)) / len(images)


def masked(operator: str, prior: str, size: int, photo: Path | None, folder: str) -> Task:
    weight = 0.003 * (size**2 if operator == "hadamard" else 1)
    task = Task(folder, operator, prior, weight, size, size)
    if operator == "hadamard":
        rank = np.outer(np.arange(size) + 2.0, np.arange(size) + 2.0)
    else:
        # This draws without replacement, with odds that fall as the square of the frequency.
        squares = np.fft.fftfreq(size) ** 2
        rank = np.random.default_rng(0).exponential(size=(size, size))
        rank *= squares[:, None] + squares
    mask: Array = np.zeros((size, size), bool)
    mask.flat[np.argsort(rank, axis=None, kind="stable")[: round(RATIO * mask.size)]] = True
    np.save(task.path("mask"), mask)
    readings = measure(task, photograph(photo, size)[None])
    np.save(task.path("x"), readings.astype("f4" if operator == "hadamard" else "c8", order="C"))
    return task


def gaussian(images: Array, measurements: int, prior: str, weight: float, folder: str) -> Task:
    task = Task(folder, "dense", prior, weight, images.shape[1], images.shape[2])
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((measurements, images[0].size), "f4") / measurements**0.5
    np.save(task.path("A"), matrix)
    noise = NOISE_STD * rng.standard_normal((len(images), measurements))
    np.save(task.path("x"), (measure(task, images) + noise).astype("f4"))
    return task


def crops(count: int, photo: Path | None, folder: str) -> Task:
    whole = photograph(photo, 1024).reshape(512, 2, 512, 2).mean((1, 3))
    corners = list(product(range(0, 5 * 96, 96), range(64, 512, 112)))[:count]
    images = np.stack([whole[top : top + 96, left : left + 112] for top, left in corners])
    return gaussian(images, 2500, "dct", 0.05, folder)


def mnist(data: Path | None, folder: str) -> Task:
    path = (data or Path()) / "mnist/t10k-images-idx3-ubyte.gz"
    if not (data and path.is_file()):
        raise MissingData("it needs mnist/ in the folder that --data or NCNN_DATA names")
    pixels = np.frombuffer(gzip.decompress(path.read_bytes()), "u1", 500 * 28 * 28, offset=16)
    return gaussian(pixels.reshape(-1, 28, 28) / 255, 400, "pixel", 0.04, folder)


def problems(photo: Path | None, data: Path | None) -> dict[str, Callable[[str], Task]]:
    """Each problem's name, and a function that writes its files to a folder."""
    cases = product((256, 1024), ("tv", "wavelet"), ("hadamard", "fourier"))
    return {
        **{f"{p} {o} {size}": partial(masked, o, p, size, photo) for size, p, o in cases},
        **{f"dct dense x{count}": partial(crops, count, photo) for count in (1, 20)},
        "mnist dense x500": partial(mnist, data),
    }


def ncnn_arguments(task: Task) -> list[str]:
    arguments = ["cs", "recover", task.path("x"), "--shape", f"{task.height}x{task.width}"]
    if task.operator == "dense":
        arguments += ["--matrix", task.path("A")]
    else:
        arguments += ["--matrix", task.operator, "--mask", task.path("mask")]
    arguments += ["--method", "tv" if task.prior == "tv" else "lasso"]
    arguments += ["--set", f"lambda={task.weight}"]
    if task.prior != "tv":
        arguments += ["--set", f"basis={task.prior}"]
    return [*arguments, "-o", task.path("out")]
