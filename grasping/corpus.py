"""The training set: frozen features of generated tools, kept in shards so that a run can resume."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from keyplan.core.arrays import Floats, Rgb
from keyplan.grasping.appearance import describe
from keyplan.grasping.backbone import SUBPATCH, WIDTH, load_backbone
from keyplan.perception import masks
from keyplan.simulation.tools.catalogue import MAKERS, random_tool
from keyplan.simulation.tools.studio import Photo, lay_out, photograph

SCENES, SHARD_SCENES = 500, 20
SITES = 24
TRAINING = 1
"""The first word of every training seed. Benchmarks and tests use others, and so other tools."""


@dataclass(frozen=True)
class Corpus:
    """A row for each tool, with `SITES` sites; and, apart from those, patches of whole scenes with their cover."""

    kinds: NDArray[np.str_]
    clip: Floats
    whole: Floats
    sites: Floats
    parts: NDArray[Any]
    patches: Floats
    cover: Floats

    @classmethod
    def of(cls, tools: Sequence[tuple[Any, ...]], scenes: Sequence[tuple[Floats, Floats]]) -> Self:
        """From the first five fields for each tool, and the last two for each scene."""
        none = np.zeros((0, 2 * WIDTH)), np.zeros((0, SUBPATCH**2))
        columns = [*map(np.array, zip(*tools, strict=True)), *map(np.concatenate, zip(none, *scenes, strict=True))]
        packed: list[Any] = [column.astype(np.float16) if column.dtype.kind == "f" else column for column in columns]
        return cls(*packed)

    @classmethod
    def joined(cls, shards: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(shard, field.name) for shard in shards]) for field in fields(cls)))


def collect(scenes: int, folder: Path, report: Callable[[str], None]) -> Corpus:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{shard}.npz" for shard in range(-(-scenes // SHARD_SCENES))]
    for shard, path in enumerate(paths):
        if not path.exists():
            np.savez(path.with_suffix(".part.npz"), **asdict(_shard(np.random.default_rng([TRAINING, shard]))))
            path.with_suffix(".part.npz").rename(path)
            report(f"rendered {(shard + 1) * SHARD_SCENES} of {len(paths) * SHARD_SCENES} scenes")
    return Corpus.joined([Corpus(**np.load(path)) for path in paths])


def _shard(rng: Generator) -> Corpus:
    tools, patches = [], []
    for scene in range(SHARD_SCENES):
        searched = scene % 3 == 0
        kinds = rng.choice([*MAKERS, "other"], rng.integers(1, 6) if searched else rng.integers(4, 8))
        laid = lay_out([random_tool(kind, rng) for kind in kinds], rng, rng.uniform(0.012, 0.04))
        photo = photograph(laid, rng, tilt=max(rng.uniform(-0.4, 1.0), 0))
        rgb = _worn(photo.rgb, rng)
        tools += [_tool(photo, rgb, n, rng) for n in range(len(laid)) if (photo.ids == n + 1).sum() > 60]
        patches += [_patches(photo, rgb, rng)] if searched else []
    return Corpus.of(tools, patches)


def _worn(rgb: Rgb, rng: Generator) -> Rgb:
    """As a worse camera would give it: smaller, duller or harsher, and compressed."""
    zoom = min(rng.uniform(0.33, 1.5), 1)
    small = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) / np.float32(255)
    grey = small.mean(axis=2, keepdims=True)
    toned = np.clip(grey + (small - grey) * rng.uniform(0.5, 1.15), 0, 1) ** rng.uniform(0.7, 1.35)
    packed = cv2.imencode(".jpg", (toned * 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])
    unpacked = np.asarray(cv2.imdecode(packed[1], cv2.IMREAD_COLOR))
    return np.asarray(cv2.resize(unpacked, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC))


def _tool(photo: Photo, rgb: Rgb, n: int, rng: Generator) -> tuple[Any, ...]:
    """Its mask is made as blunt as SAM's may be."""
    true = photo.ids == n + 1
    mask = masks.bridged(true, rng.uniform(1, 4)) if rng.random() < 0.6 else true
    mask = masks.grow(mask) if rng.random() < 0.3 else mask
    pixels = masks.pixels(true)
    parts = photo.parts[true]
    chances = 1 / np.sqrt(np.bincount(parts)[parts])
    chosen = rng.choice(len(pixels), SITES, p=chances / chances.sum())
    seen = describe(rgb, mask, pixels[chosen])
    return photo.tools[n].kind, seen.clip, seen.whole, seen.sites, parts[chosen]


def _patches(photo: Photo, rgb: Rgb, rng: Generator) -> tuple[Floats, Floats]:
    """Every patch near a thing, and a quarter of the others."""
    grid = load_backbone().scene(rgb)
    rows, columns = grid.shape[:2]
    things = masks.grow(photo.ids > 0).astype(np.float32)
    cover = cv2.resize(things, (columns * SUBPATCH, rows * SUBPATCH), interpolation=cv2.INTER_AREA)
    cover = cover.reshape(rows, SUBPATCH, columns, SUBPATCH).swapaxes(1, 2).reshape(rows, columns, -1)
    kept = masks.grow(cover.any(axis=-1)) | (rng.random((rows, columns)) < 0.25)
    return grid[kept], cover[kept]
