"""GATER's training set: frozen features of generated tools."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from keyplan.core.arrays import Floats, Ints, Mask
from keyplan.grasping.appearance import Appearance, describe
from keyplan.grasping.shards import Columns, gathered
from keyplan.grasping.weathering import marked, relaid, worn
from keyplan.perception import masks
from keyplan.simulation.tools.catalogue import MAKERS, random_tool
from keyplan.simulation.tools.studio import lay_out, photograph

SCENES, SHARD_SCENES = 640, 20
SITES = 32
TRAINING = 1
"""The first word of every seed here. Benchmarks and tests use others, and so other tools."""
DRAWN = [*MAKERS, "other", "mug"]
"""Two kinds come twice as often. Mugs look unlike from above and aslant, and their handles are small."""
Example = tuple[str, Appearance, Ints]
"""A tool's kind, its features, and the part at each of its `SITES` sites."""


@dataclass(frozen=True)
class Corpus:
    """A row for each tool."""

    kinds: NDArray[np.str_]
    clip: Floats
    whole: Floats
    sites: Floats
    parts: NDArray[Any]

    @classmethod
    def of(cls, tools: Sequence[Example]) -> Self:
        kinds, seen, parts = zip(*tools, strict=True)
        features: list[Any] = [[getattr(one, name) for one in seen] for name in ("clip", "whole", "sites")]
        clip, whole, sites = (np.array(column, np.float16) for column in features)
        return cls(np.array(kinds), clip, whole, sites, np.array(parts))

    @classmethod
    def joined(cls, shards: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(shard, field.name) for shard in shards]) for field in fields(cls)))


def collect(scenes: int, folder: Path, report: Callable[[str], None]) -> Corpus:
    return Corpus(**gathered(folder, -(-scenes // SHARD_SCENES), _shard, report))


def _shard(number: int) -> Columns:
    rng = np.random.default_rng([TRAINING, number])
    return asdict(Corpus.of([tool for _ in range(SHARD_SCENES) for tool in _scene(rng)]))


def _scene(rng: Generator) -> list[Example]:
    kinds = rng.choice(DRAWN, rng.integers(2, 6) if rng.random() < 0.3 else rng.integers(5, 8))
    laid = lay_out([random_tool(kind, rng) for kind in kinds], rng, rng.uniform(0.012, 0.04))
    photo = photograph(laid, rng, tilt=max(rng.uniform(-0.4, 1.0), 0))
    rgb = marked(photo.rgb, photo.ids > 0, rng) if rng.random() < 0.6 else photo.rgb
    rgb = worn(relaid(rgb, photo.ids > 0, rng) if rng.random() < 0.4 else rgb, rng)
    shown = [(tool.kind, photo.ids == n) for n, tool in enumerate(laid, 1) if (photo.ids == n).sum() > 60]
    uvs = [_sites(mask, photo.parts, rng) for _, mask in shown]
    seen = describe(rgb, [_blunted(mask, rng) for _, mask in shown], uvs)
    parts = [photo.parts[tuple(uv.astype(int).T[::-1])] for uv in uvs]
    return list(zip([kind for kind, _ in shown], seen, parts, strict=True))


def _blunted(mask: Mask, rng: Generator) -> Mask:
    """As an outline that was found may be."""
    mask = masks.bridged(mask, rng.uniform(1, 4)) if rng.random() < 0.5 else mask
    return masks.grow(mask) if rng.random() < 0.25 else mask


def _sites(mask: Mask, parts: Ints, rng: Generator) -> Floats:
    """A small part gets more than its share."""
    chances = 1 / np.sqrt(np.bincount(parts[mask])[parts[mask]])
    return masks.pixels(mask)[rng.choice(len(chances), SITES, p=chances / chances.sum())]
