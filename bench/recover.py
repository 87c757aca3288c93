"""A peer as a whole command, which imports its tool, reads a task's files, and writes the images.

Usage: python bench/recover.py PEER ITERATIONS FOLDER OPERATOR PRIOR WEIGHT HEIGHT WIDTH
"""

import sys
from importlib import import_module

import numpy as np

from recovery.task import Iterates, Task, after


def iterates(peer: str, task: Task) -> Iterates:
    return import_module(f"recovery.with_{peer}").iterates(task)


if __name__ == "__main__":
    peer, iterations, folder, operator, prior, weight, height, width = sys.argv[1:]
    task = Task(folder, operator, prior, float(weight), int(height), int(width))
    # Once glibc has freed a block this large, it reuses smaller ones and saves their page faults.
    np.empty(30 << 20, "u1")
    images = after(int(iterations), iterates(peer, task))
    np.save(task.path("out"), images.reshape(-1, task.height, task.width))
