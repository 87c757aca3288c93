"""Times other tools on the arrays that `ncnn-bench` exported to a folder, and prints the ratios.

Usage: python bench/peers.py FOLDER. `cargo xtask bench` runs both sides.
"""

import json
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

import numpy as np

from recovery.dense import admm
from recovery.task import Array, after

# The work, the tool, and its figure in the unit that ncnn reports.
Figures = Iterator[tuple[str, str, float]]

LAMBDA = 0.04
# These bring the NumPy solver to ncnn's objective.
ADMM_ITERATIONS = 60
SPLITS = 5
# As in the runner's bench/sensing.rs: batch, inputs, outputs, and each inner block's
# (kernel, stride, width, channels), and the last block's width.
NETWORKS = {
    "mnist": (500, 400, 784, [(2, 2, 256, 1)], 768),
    "celeba": (300, 500, 4096, [(1, 1, 512, 1)], 3072),
    "kernel 5": (333, 405, 777, [(5, 5, 100, 1)], 500),
    "overlapping": (250, 400, 784, [(4, 2, 128, 2)], 512),
    "deep": (127, 360, 900, [(3, 3, 64, 4), (2, 2, 96, 3), (2, 2, 128, 2)], 300),
    "16 channels": (101, 600, 400, [(25, 25, 200, 16), (2, 2, 150, 16)], 256),
    "64 channels": (67, 1024, 300, [(8, 8, 96, 64), (4, 4, 256, 32)], 200),
    "stride 1": (97, 211, 333, [(7, 1, 32, 4), (5, 1, 48, 2)], 128),
    "batch 1": (1, 400, 784, [(2, 2, 256, 1)], 768),
    "batch 5000": (5000, 400, 784, [(4, 4, 256, 1)], 768),
    "tiny": (16, 24, 10, [(3, 3, 8, 1)], 16),
}


def timed(work: Callable[[], object], runs: int, warm: bool = True) -> float:
    """The median seconds of a run, over at least `runs` runs and, once warm, half a second."""
    if warm:
        work()
    spans: list[float] = []
    while len(spans) < runs or (warm and sum(spans) < 0.5):
        start = time.perf_counter()
        work()
        spans.append(time.perf_counter() - start)
    return median(spans)


def torch_steps(name: str, compiled: bool, device: str) -> Callable[[int], None]:
    import torch
    from torch import nn

    batch, positions, outputs, blocks, last = NETWORKS[name]
    inputs = torch.randn(batch, positions, 1, device=device)
    targets = torch.rand(batch, outputs, device=device)
    pairs, depth = [], 1
    for kernel, stride, width, channels in blocks:
        pairs.append((nn.Linear(kernel * depth, width), nn.Linear(width, channels, bias=False)))
        positions, depth = (positions - kernel) // stride + 1, channels
    head = nn.Sequential(
        nn.Flatten(),
        nn.Linear(positions * depth, last),
        nn.Sigmoid(),
        nn.Linear(last, outputs, False),
    )
    modules = nn.ModuleList([head, *(layer for pair in pairs for layer in pair)]).to(device)
    adamw = torch.optim.AdamW(modules.parameters(), weight_decay=0.003, fused=True)

    def objective() -> torch.Tensor:
        signal = inputs
        for (kernel, stride, _, channels), (first, second) in zip(blocks, pairs, strict=True):
            patches = signal.unfold(1, kernel, stride).flatten(2)
            if compiled and channels == 1:
                # Sums of products fuse into one loop, where a matrix product would not.
                sums = first.bias
                for tap in range(patches.shape[2]):
                    sums = sums + patches[:, :, tap, None] * first.weight[:, tap]
                signal = (sums.sigmoid() * second.weight[0]).sum(2, keepdim=True)
            else:
                signal = second(first(patches).sigmoid())
        miss = head(signal) - targets
        return 0.95 * miss.square().mean() + 0.05 * miss.abs().mean()

    # Past eight shapes of one function, it would stop compiling.
    torch.compiler.reset()
    loss = torch.compile(objective, dynamic=False) if compiled else objective

    def steps(count: int) -> None:
        for _ in range(count):
            adamw.zero_grad()
            loss().backward()
            adamw.step()
        if device == "cuda":
            torch.cuda.synchronize()

    steps(3)
    return steps


def training(folder: Path) -> Figures:
    import torch

    on_gpu = (folder / "backend").read_text() in ("cuda", "wgpu")
    device = "cuda" if on_gpu and torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.set_float32_matmul_precision("high")  # TF32, as ncnn's blocks use
    for name in NETWORKS:
        for tool, compiled in (("PyTorch", False), ("torch.compile", True)):
            steps, where = torch_steps(name, compiled, device), f"{tool} on {device}"
            yield f"training step, {name}", where, 1e3 * timed(partial(steps, 1), 5)
            if device == "cuda":
                yield f"step in a run, {name}", where, 10 * timed(partial(steps, 100), 5)


def kaczmarz(matrix: Array, readings: Array) -> Array:
    sweep = np.linalg.inv(np.triu(matrix @ matrix.T)) @ matrix
    images = np.zeros((len(readings), matrix.shape[1]), "f4")
    for _ in range(10):
        images += (readings - images @ matrix.T) @ sweep
    return images


def solvers(folder: Path) -> Figures:
    from skimage.metrics import structural_similarity
    from sklearn.linear_model import Lasso

    matrix, readings, images = (
        np.load(folder / f"{n}.npy") for n in ("matrix", "measured", "images")
    )
    per_image = 1e3 / len(readings)
    coordinate = Lasso(LAMBDA / len(matrix), fit_intercept=False, precompute=True)
    lassos: dict[str, Callable[[], Array]] = {
        "tuned NumPy ADMM": lambda: after(ADMM_ITERATIONS, admm(matrix, readings, LAMBDA)),
        "scikit-learn": lambda: coordinate.fit(matrix.astype("f8"), readings.T).coef_,
    }
    for tool, solve in lassos.items():
        found: Array = solve().astype("f8")
        misfit = np.square(found @ matrix.T - readings).sum()
        yield "lasso objective", tool, (misfit / 2 + LAMBDA * np.abs(found).sum()) / len(readings)
        spent = per_image * timed(solve, 3, warm=False)
        yield "lasso", tool, spent
        yield "unrolled recovery", f"Lasso by {tool}", spent
    yield "art", "batched NumPy", per_image * timed(lambda: kaczmarz(matrix, readings), 15)
    pairs = [(image, 0.9 * image) for image in images.reshape(-1, 28, 28)]
    spent = timed(lambda: [structural_similarity(a, b, data_range=1) for a, b in pairs], 3)
    yield "ssim", "scikit-image", per_image * spent


def set_names(folder: Path) -> list[str]:
    return sorted(path.name.removesuffix("-0-train.npy") for path in folder.glob("*-0-train.npy"))


def random_search(table: Array) -> Array:
    """The second paper's Algorithm 2, with 1,000 sigmoid neurons, 10 trials and p = 0.5."""
    rng, targets = np.random.default_rng(0), table[:, -1].copy()
    features = np.vstack([table[:, :-1].T, np.ones(len(table), "f4")]).copy()
    outputs = np.zeros_like(targets)
    for size in range(1, 1001):
        share = np.float32(1.5 / (size + 0.5))
        values = (2 * rng.random((10, len(features)), "f4") - 1) @ features
        np.exp(values, out=values)
        values += 1
        np.reciprocal(values, out=values)
        outputs *= 1 - share
        losses = share * np.einsum("nr,nr->n", values, values) - 2 * values @ (targets - outputs)
        outputs += share * values[losses.argmin()]
    return outputs


def incremental(folder: Path) -> Figures:
    from threadpoolctl import threadpool_limits

    tables = [np.load(folder / f"{name}-0-train.npy") for name in set_names(folder)]
    with threadpool_limits(1):
        spent = sum(timed(partial(random_search, table), 3) for table in tables)
    yield "1000 neurons on ten sets", "NumPy", 1e3 * spent


def regressors() -> dict[str, Callable[[Array, Array], Any]]:
    from lightgbm import LGBMRegressor, early_stopping
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def stopped(x: Array, y: Array) -> Any:
        held, slow = len(y) // 6, partial(LGBMRegressor, learning_rate=0.03, verbose=-1)
        trial = slow(n_estimators=5000).fit(
            x[held:],
            y[held:],
            eval_set=[(x[:held], y[:held])],
            callbacks=[early_stopping(100, verbose=False)],
        )
        return slow(n_estimators=trial.best_iteration_).fit(x, y)

    def perceptron(x: Array, y: Array) -> Any:
        network = make_pipeline(StandardScaler(), MLPRegressor(random_state=0))
        return TransformedTargetRegressor(network, transformer=StandardScaler()).fit(x, y)

    return {
        "LightGBM": lambda x, y: LGBMRegressor(verbose=-1).fit(x, y),
        "early-stopped LightGBM": stopped,
        "scikit-learn MLP": perceptron,
    }


def tabular(folder: Path) -> Figures:
    for name in set_names(folder):
        for tool, fit in regressors().items():
            runs = []
            for split in range(SPLITS):
                train, test = (
                    np.load(folder / f"{name}-{split}-{part}.npy") for part in ("train", "test")
                )
                x_test, start = test[:, :-1].copy(), time.perf_counter()
                model = fit(train[:, :-1], train[:, -1])
                spent = time.perf_counter() - start
                error = float(np.sqrt(np.square(model.predict(x_test) - test[:, -1]).mean()))
                per_row = 1e9 * timed(partial(model.predict, x_test), 1, warm=False) / len(test)
                runs.append(
                    (error, spent, per_row, len(pickle.dumps(getattr(model, "booster_", model))))
                )
            for at, what in enumerate(("error", "fit", "prediction", "size")):
                yield f"{what}, {name}", tool, mean(run[at] for run in runs)


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    ours = {figure["work"]: figure for figure in json.loads((folder / "ncnn.json").read_text())}
    suites = {
        "training step, mnist": training,
        "lasso": solvers,
        "1000 neurons on ten sets": incremental,
        "error, abalone": tabular,
    }
    groups: dict[tuple[str, str], list[tuple[float, float]]] = {}
    print(f"{'work':30}{'unit':10}{'ncnn':>12}{'peer':>12}{'peer/ncnn':>11}  tool")
    for suite in (suite for work, suite in suites.items() if work in ours):
        for work, tool, theirs in (figure for figure in suite(folder) if figure[0] in ours):
            own, unit = ours[work]["value"], ours[work]["unit"]
            print(
                f"{work:30}{unit:10}{own:12.7g}{theirs:12.7g}{theirs / own:11.3f}  {tool}",
                flush=True,
            )
            if suite is tabular:
                groups.setdefault((work.split(",")[0], tool), []).append((own, theirs))
    for (what, tool), pairs in sorted(groups.items()):
        ratios = [theirs / own for own, theirs in pairs]
        summed = sum(theirs for _, theirs in pairs) / sum(own for own, _ in pairs)
        print(
            f"{what}, {tool} / ncnn: geometric mean {geometric_mean(ratios):.3f},"
            f" least {min(ratios):.3f}, of the sums {summed:.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
