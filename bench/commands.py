"""Times `ncnn cs recover` and its peers as whole commands, to the same objective.

An untimed run finds how many iterations a peer needs to reach the objective of ncnn's images. The
timed command runs that many, and never evaluates the objective.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from problems import MissingData, ncnn_arguments, objective, problems
from recover import iterates
from recovery.task import Array, Task

HERE = Path(__file__).parent
PEERS = ("numpy", "deepinv", "sigpy", "pyproximal")
# The objective costs more than an iteration, so it is checked only this often until it is reached.
STRIDE = 7


class CommandFailed(Exception):
    pass


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int
    objective: float


def timed(command: list[str], task: Task) -> Timing:
    """The median of three runs, or of fewer once they have taken 10 s together."""
    stopwatch = [sys.executable, "-IS", str(HERE / "stopwatch.py"), *command]
    spans: list[float] = []
    peak = 0
    while len(spans) < 3 and sum(spans) < 10:
        Path(task.path("out")).unlink(missing_ok=True)
        # This process's BLAS threads spin for a moment after their last product.
        time.sleep(0.2)
        run = subprocess.run(stopwatch, capture_output=True, text=True)
        if run.returncode:
            raise CommandFailed(f"{' '.join(command)}\n{run.stderr}")
        seconds, peak_bytes = run.stdout.split()
        spans.append(float(seconds))
        peak = max(peak, int(peak_bytes))
    return Timing(median(spans), peak, objective(task, np.load(task.path("out"))))


def iterations_to(target: float, peer: str, task: Task, cap: float) -> int | None:
    """The fewest that reach the target, if the iterations alone take less than `cap` seconds."""
    steps = iterates(peer, task)
    done, spent = 0, 0.0
    while spent < cap:
        latest: list[Array] = []
        for _ in range(STRIDE):
            start = time.perf_counter()
            images = next(steps)
            spent += time.perf_counter() - start
            latest.append(images().copy())
        if objective(task, latest[-1]) <= target:
            reached = (objective(task, images) <= target for images in latest)
            return done + next(at for at, has in enumerate(reached, 1) if has)
        done += STRIDE
    return None


def compare(ncnn: list[str], peers: list[str], task: Task) -> None:
    """Prints the rest of a problem's row."""
    ours = timed(ncnn, task)
    if not np.isfinite(ours.objective):
        raise CommandFailed(f"{' '.join(ncnn)}\nIts images are not finite.")
    print(f"{ours.seconds:8.3f}{ours.peak_bytes / 1e6:6.0f}{ours.objective:13.8g}", end="")
    cap = max(10, 20 * ours.seconds)
    times = []
    for peer in peers:
        if task.operator == "dense" and peer != "numpy":
            cell = "-"
        elif iterations := iterations_to(ours.objective, peer, task, cap):
            arguments = map(str, (HERE / "recover.py", peer, iterations, *task))
            theirs = timed([sys.executable, *arguments], task)
            if not theirs.objective <= ours.objective * (1 + 1e-6):
                raise CommandFailed(f"{peer} gave {theirs.objective}, unlike its untimed run.")
            times.append(theirs.seconds)
            cell = f"{theirs.seconds:.3f} ({iterations})"
        else:
            times.append(np.inf)
            cell = f"over {cap:.0f} s"
        print(f"{cell:>15}", end="", flush=True)
    ratio = "-"
    if times:
        fastest = min(times)
        ratio = f"{fastest / ours.seconds:.2f}"
        if np.inf in times and fastest > cap:
            ratio = f"over {cap / ours.seconds:.0f}"
    print(f"{ratio:>10}", flush=True)


def peer_names(text: str) -> list[str]:
    if not set(names := text.split(",")) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"the peers are {', '.join(PEERS)}")
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--ncnn", required=True, metavar="PATH", help="the binary to time")
    add("--only", default="", metavar="TEXT", help="run the problems whose names contain this")
    add("--peers", type=peer_names, default=",".join(PEERS), help="default: %(default)s")
    add("--photo", type=Path, metavar="FILE", help="a photograph to use for scikit-image's")
    add("--data", type=Path, default=os.getenv("NCNN_DATA") or None, help="the folder with mnist/")
    add("--backend", help="where ncnn computes; the peers always use the CPU")
    options = parser.parse_args()
    if options.photo and not options.photo.is_file():
        parser.error(f"{options.photo} is not a file")
    writers = problems(options.photo, options.data)
    names = [name for name in writers if options.only in name]
    if not names:
        parser.error(f"the problems are {', '.join(writers)}")
    os.environ["NCNN_OFFLINE"] = "1"
    backend = ["--backend", options.backend] if options.backend else []

    print("A peer's cell is its seconds (iterations). The ratio is the fastest's time over ncnn's.")
    columns = "".join(f"{peer:>15}" for peer in options.peers)
    print(f"{'problem':22}{'ncnn s':>8}{'MB':>6}{'objective':>13}{columns}{'ratio':>10}")
    failures = []
    for name in names:
        print(f"{name:22}", end="", flush=True)
        with TemporaryDirectory() as folder:
            try:
                task = writers[name](folder)
                compare([options.ncnn, *ncnn_arguments(task), *backend], options.peers, task)
            except MissingData as reason:
                print(f"  skipped: {reason}")
            except CommandFailed as failure:
                print("  failed")
                failures.append(f"{name}: {failure}")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
