"""Training the outliner, on tiles cut from weathered renders of generated tools."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from keyplan.core.arrays import Floats, Ints, Rgb
from keyplan.core.decode import make_frame
from keyplan.grasping.outliner import PATCH_PX, Outliner, contrast, heights_in, patch_features, relief_of
from keyplan.grasping.shards import Columns, gathered
from keyplan.grasping.weathering import marked, misread, relaid, worn
from keyplan.perception import masks
from keyplan.perception.models import precision
from keyplan.simulation.tools.catalogue import MAKERS, random_tool
from keyplan.simulation.tools.studio import lay_out, photograph

TRAINING = 4
"""The first word of every seed here. Benchmarks and tests use others."""
SHARDS, SHARD_SCENES = 26, 20
LOOKS, TILES, TILE_PATCHES = 2, 8, 4
"""Each scene is weathered in so many ways, and each of those gives so many square tiles."""
GAPS_M = {True: (0.0008, 0.002), False: (0.005, 0.04)}
"""Between things, by whether the scene is crowded."""
STEPS, BATCH = 6000, 16
BARE, EDGE, THING, THIN = range(4)
WEIGHTS = torch.tensor([1.0, 2.0, 2.0, 6.0])
"""Of those four sorts of pixel. A thin shaft that is missed costs most."""
SEAM_PX, SEAM_WEIGHT = 4, torch.tensor(6.0)


def collect_tiles(folder: Path, shards: int, report: Callable[[str], None]) -> Columns:
    return gathered(folder, shards, _shard, report)


def _shard(number: int) -> Columns:
    rng = np.random.default_rng([TRAINING, number])
    tiles = [tile for _ in range(SHARD_SCENES) for look in _looks(rng) for tile in _tiles(*look, rng)]
    return {name: np.array([tile[name] for tile in tiles]) for name in tiles[0]}


def _looks(rng: Generator) -> Iterator[tuple[Rgb, Floats, Ints]]:
    """One scene's colours, heights and ids. In a third of the scenes things touch, and some looks are close-ups."""
    crowded = rng.random() < 0.3
    kinds = rng.choice([*MAKERS, "other", "mug", "screwdriver"], rng.integers(4, 8) if crowded else rng.integers(1, 6))
    laid = lay_out([random_tool(kind, rng) for kind in kinds], rng, rng.uniform(*GAPS_M[crowded]))
    photo = photograph(laid, rng, tilt=max(rng.uniform(-0.4, 1.0), 0))
    size = np.array(photo.ids.shape[::-1])
    heights = heights_in(make_frame(photo.rgb, photo.depth, photo.setup), size.tolist())
    for look in range(LOOKS):
        zoom = rng.uniform(1, 3) if look and rng.random() < 0.6 else 1
        spots = masks.pixels(photo.ids > 0)
        corner = np.clip(spots[rng.integers(len(spots))] * zoom - size / 2, 0, size * (zoom - 1))
        warp = np.column_stack([np.eye(2) * zoom, -corner])
        rgb = cv2.warpAffine(photo.rgb, warp, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
        ids, near = (
            cv2.warpAffine(plane, warp, size.tolist(), flags=cv2.INTER_NEAREST)
            for plane in (photo.ids.astype(np.uint8), heights)
        )
        rgb = marked(rgb, ids > 0, rng) if rng.random() < 0.6 else rgb
        rgb = relaid(rgb, ids > 0, rng) if look or rng.random() < 0.3 else rgb
        yield worn(rgb, rng), misread(near[::2, ::2], rng), ids


def _tiles(rgb: Rgb, heights: Floats, ids: Ints, rng: Generator) -> Iterator[dict[str, Any]]:
    """Most lie on things."""
    patches, things, ground = patch_features(rgb), ids > 0, np.median(rgb[::8, ::8], axis=(0, 1))
    sorts = np.where(things, np.where(masks.thick_parts(things, 4), THING, THIN), masks.grow(things, 4) * EDGE)
    seams = np.array([masks.grow(ids == n, SEAM_PX) for n in range(1, int(ids.max()) + 2)]).sum(axis=0) > 1
    spots, grid = masks.pixels(things)[:, ::-1] / PATCH_PX, np.array(patches.shape[:2])
    for _ in range(TILES):
        middle = spots[rng.integers(len(spots))] if len(spots) and rng.random() < 0.7 else rng.uniform(0, grid)
        corner = np.clip(middle - TILE_PATCHES / 2 + rng.uniform(-1, 2, 2), 0, grid - TILE_PATCHES).astype(int)
        cut = {n: tuple(slice(at * n, (at + TILE_PATCHES) * n) for at in corner) for n in (1, PATCH_PX // 2, PATCH_PX)}
        yield {
            "patches": patches[cut[1]].astype(np.float16),
            "rgb": rgb[cut[PATCH_PX]],
            "ground": ground,
            "heights": heights[cut[PATCH_PX // 2]].astype(np.float16),
            "sorts": sorts[cut[PATCH_PX]].astype(np.uint8),
            "seams": seams[cut[PATCH_PX]][2::4, 2::4],
        }


def train_outliner(tiles: Columns, steps: int, report: Callable[[str], None]) -> Outliner:
    torch.manual_seed(0)
    model, rng = Outliner(), np.random.default_rng(0)
    rest = [one for name, one in model.named_parameters() if not name.startswith("head")]
    groups: list[dict[str, Any]] = [{"params": model.head.parameters(), "weight_decay": 0.3}, {"params": rest}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [2e-3, 8e-3], total_steps=steps, pct_start=0.08)
    history = []
    for step in range(1, steps + 1):
        losses = _losses(model, tiles, rng)
        optimiser.zero_grad()
        torch.autograd.backward(losses)
        optimiser.step()
        schedule.step()
        history.append([loss.item() for loss in losses])
        if step % 500 == 0:
            report("step {}: pixels {:.3f}, cells {:.3f}, seams {:.3f}".format(step, *np.mean(history[-500:], axis=0)))
    return model.eval().requires_grad_(False)


def _losses(model: Outliner, tiles: Columns, rng: Generator) -> list[Tensor]:
    """Of a batch, turned and recoloured at random. Most of its tiles lose their depth."""
    rows = rng.integers(len(tiles["rgb"]), size=BATCH)
    colours = np.array([contrast(tiles["rgb"][row], tiles["ground"][row]) for row in rows])
    mixing = np.eye(3)[rng.permutation(3)] * rng.uniform(0.6, 1.3, (BATCH, 1, 1)) + rng.normal(0, 0.05, (BATCH, 3, 3))
    colours = (colours.reshape(BATCH, -1, 3) @ mixing.astype(np.float32)).reshape(colours.shape)
    relief = relief_of(tiles["heights"][rows].astype(np.float32)) * (rng.random((BATCH, 1, 1, 1)) < 0.4)
    flips, swap = [axis for axis in (-1, -2) if rng.random() < 0.5], rng.random() < 0.5

    def turned(planes: Tensor) -> Tensor:
        return (planes.mT if swap else planes).flip(flips)

    sorts, seams = (turned(torch.from_numpy(tiles[name][rows])) for name in ("sorts", "seams"))
    with torch.autocast("cpu", torch.bfloat16, precision() == torch.bfloat16):
        hints = turned(model.hints(torch.from_numpy(tiles["patches"][rows]).float()))
        pixels, meetings = model(
            *(turned(torch.from_numpy(one).permute(0, 3, 1, 2)) for one in (colours, relief)), hints
        )
    things = (sorts >= THING).float()
    cells = (2 * functional.avg_pool2d(things, 8)).clamp(max=1)
    return [
        functional.binary_cross_entropy_with_logits(pixels, things, WEIGHTS[sorts.int()]),
        0.5 * functional.binary_cross_entropy_with_logits(hints[:, 0].float(), cells),
        functional.binary_cross_entropy_with_logits(meetings, seams.float(), pos_weight=SEAM_WEIGHT),
    ]
