"""Training data made a shard at a time and kept on disk, so that a run can resume."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = Mapping[str, NDArray[Any]]


def gathered(folder: Path, count: int, make: Callable[[int], Columns], report: Callable[[str], None]) -> Columns:
    """The rows of that many shards. Those that the folder lacks are made from their numbers."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.npz" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            np.savez(path.with_suffix(".part.npz"), allow_pickle=False, **make(number))
            path.with_suffix(".part.npz").rename(path)
            report(f"rendered {number + 1} of {count} shards of {folder.name}")
    shards = [dict(np.load(path)) for path in paths]
    return {name: np.concatenate([shard.pop(name) for shard in shards]) for name in list(shards[0])}
