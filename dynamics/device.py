"""Where rollouts run. Code above this holds a device's arrays, slices them and launches entries, and never looks in."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import DTypeLike

from keyplan.core.arrays import Floats, Ints
from keyplan.core.errors import InputError

T = TypeVar("T")
WORTH_THREADS = 150
"""Strokes times points, from which rollouts are shared among the cores."""


class Device:
    """The CPU's cores. Its arrays are numpy's."""

    def __init__(self) -> None:
        self._cores = torch.get_num_threads()
        self._pool = ThreadPoolExecutor(self._cores, "sweep")

    def put(self, value: T) -> T:
        """An array, or a named tuple of them, as the device holds it."""
        return value

    def get(self, array: Floats) -> Floats:
        return array

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Any:
        return np.empty(shape, dtype)

    def workers(self, rows: int, points: int) -> int:
        """How many should share some strokes, or states, of so many points."""
        return max(1, min(self._cores, rows, 1 + rows * points // WORTH_THREADS))

    def launch(self, entry: Callable[..., None], workers: int, *arguments: object) -> None:
        others = [self._pool.submit(entry, worker, workers, *arguments) for worker in range(1, workers)]
        entry(0, workers, *arguments)
        for other in others:
            other.result()

    def pack(self, counts: Ints, most: int) -> tuple[Ints, int]:
        """Where runs of `counts` rows begin and end in one array, and its length. No run is longer than `most`."""
        starts = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=starts[1:])
        return starts, int(starts[-1])

    def infer(self, forward: Callable[..., torch.Tensor], network: torch.nn.Module, inputs: object) -> Floats:
        with torch.inference_mode():
            return forward(network, inputs).numpy()


CPU = Device()


@cache
def device_named(name: str) -> Device:
    if name == "cpu":
        return CPU
    if name != "cuda":
        raise InputError("invalid_setting", f"KEYPLAN_SEARCH_DEVICE is {name!r}; set it to cpu or cuda.")
    from keyplan.dynamics.cuda import Cuda

    return Cuda()


def search_device() -> Device:
    """The CPU unless told otherwise: a search has too few strokes to fill a GPU."""
    return device_named(os.environ.get("KEYPLAN_SEARCH_DEVICE") or "cpu")
