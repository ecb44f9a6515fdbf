"""Rollouts on a GPU: the same entries, compiled by numba-cuda, with one thread for each stroke."""

import copy
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import DTypeLike

from keyplan.core.arrays import Floats, Ints
from keyplan.core.errors import KeyplanError
from keyplan.dynamics.device import Device, T

WARPS = 1024
"""About as many as run at once. Strokes in one warp wait on each other's branches, so each gets its own if it can."""
MOST_POINTS = 2_000_000
"""Workers times points, which keeps their working memory to about 3 GB."""


def _mapped(change: Callable[[Any], Any], kind: type, value: Any) -> Any:
    """With `change` applied to each array of one kind, in named tuples too."""
    if isinstance(value, tuple):
        return type(value)(*(_mapped(change, kind, part) for part in value))
    return change(value) if isinstance(value, kind) else value


@cache
def _on_grid(entry: Callable[..., None]) -> Any:
    from numba import cuda

    def run(workers: int, arguments: tuple[object, ...]) -> None:
        if cuda.grid(1) < workers:
            entry(cuda.grid(1), workers, *arguments)

    return cuda.jit(run)


class Cuda(Device):
    """Its arrays are torch's, so that the networks read what the entries wrote."""

    def __init__(self) -> None:
        if not torch.cuda.is_available():
            raise KeyplanError("invalid_setting", "torch finds no CUDA GPU here. Leave KEYPLAN_SEARCH_DEVICE unset.")
        if not find_spec("numba_cuda"):
            raise KeyplanError("missing_extra", 'A search on a GPU needs numba-cuda: pip install ".[cuda]".')
        self._networks: WeakKeyDictionary[torch.nn.Module, torch.nn.Module] = WeakKeyDictionary()

    def put(self, value: T) -> T:
        return cast(T, _mapped(lambda array: torch.tensor(array, device="cuda"), np.ndarray, value))

    def get(self, array: Floats) -> Floats:
        return cast(torch.Tensor, array).cpu().numpy()

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Any:
        return torch.empty(shape, dtype=getattr(torch, np.dtype(dtype).name), device="cuda")

    def workers(self, rows: int, points: int) -> int:
        return max(1, min(rows, 32 * WARPS, MOST_POINTS // (points + 1)))

    def launch(self, entry: Callable[..., None], workers: int, *arguments: object) -> None:
        from numba import cuda

        threads = -(-workers // WARPS)
        views = tuple(
            _mapped(lambda one: cuda.as_cuda_array(one, sync=False), torch.Tensor, part) for part in arguments
        )
        _on_grid(entry)[max(-(-workers // threads), 128), threads](workers, views)

    def pack(self, counts: Ints, most: int) -> tuple[Ints, int]:
        """Every run gets the most room, since the host would have to read the counts to give it less."""
        return cast(Ints, most * torch.arange(len(counts) + 1, device="cuda")), most * len(counts)

    def infer(self, forward: Callable[..., torch.Tensor], network: torch.nn.Module, inputs: object) -> Floats:
        if network not in self._networks:
            self._networks[network] = copy.deepcopy(network).cuda()
        with torch.inference_mode():
            return cast(Floats, forward(self._networks[network], inputs))
