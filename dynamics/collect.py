"""Random pushes in the simulator, kept on disk in shards so that collection resumes where it stopped."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from keyplan.core.scene import Kind, SceneObject
from keyplan.dynamics.predictor import Predictor, stroke_ends
from keyplan.dynamics.sampling import random_strokes
from keyplan.dynamics.table import Table
from keyplan.dynamics.transitions import MOVED, Transition
from keyplan.simulation.cluster import spread
from keyplan.simulation.layout import Layout
from keyplan.simulation.sampling import random_layout
from keyplan.simulation.world import World

SHARD = 250
PUSHES_A_LAYOUT = 5
_SHARDS = TypeAdapter(list[Transition])


def simulated_pushes(layout: Layout, rng: np.random.Generator) -> Iterator[Transition]:
    """A few random pushes in a row, less those that moved nothing."""
    world = World(layout)

    def look() -> Table:
        return Table([SceneObject(**{**dict(t), "points": t.points.round(5)}) for t in world.objects() if t.movable])

    for _ in range(PUSHES_A_LAYOUT):
        before = look()
        for stroke in random_strokes(Predictor({}, before, layout.tool), rng, 16)[:1]:
            world.push(stroke[:2], stroke_ends(stroke))
            if np.abs((after := look().points) - before.points).max() > MOVED:
                yield Transition(objects=tuple(before.objects), tool=layout.tool, stroke=stroke, after=after)


def _make_shard(kind: Kind, number: int) -> bytes:
    rng, pushes = np.random.default_rng([number, *kind.encode()]), list[Transition]()
    while len(pushes) < SHARD:
        pushes += simulated_pushes(random_layout(kind, rng), rng)
    return gzip.compress(_SHARDS.dump_json(pushes[:SHARD]), 1)


def collect(kind: Kind, shards: range, folder: Path, report: Callable[[str], None]) -> list[Transition]:
    """The pushes of the numbered shards; those not yet in `folder` are simulated first. No two share a layout."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {number: folder / f"{number:05}.json.gz" for number in shards}
    missing = [number for number, path in paths.items() if not path.exists()]
    for done, (number, data) in enumerate(zip(missing, spread(partial(_make_shard, kind), missing), strict=True), 1):
        unfinished = paths[number].with_suffix(".partial")
        unfinished.write_bytes(data)
        unfinished.replace(paths[number])
        report(f"collected {done * SHARD} of {len(missing) * SHARD} pushes")
    return [push for path in paths.values() for push in _SHARDS.validate_json(gzip.decompress(path.read_bytes()))]
