"""Obstacles: the arm, and whatever else is too large or too tall to push, or reaches in from outside."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import signed_area, signed_distance
from keyplan.core.scene import SceneObject
from keyplan.perception import colors, masks
from keyplan.perception.fitting import shapes
from keyplan.perception.fitting.things import thing
from keyplan.perception.regions import Region, grouped, united
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import MARGIN_M, Sight
from keyplan.perception.seeing.strands import trace

TALLEST_M = 0.085
ASSUMED_HEIGHT_M = 0.1
CELL_M = 0.003


def with_their_parts(seeds: Sequence[Blob], others: Sequence[Blob]) -> list[Blob]:
    """The seeds, and what adjoins them and is a colourless scrap, or is small and lies within one."""
    found, waiting = list(seeds), list(seeds)
    rest = [blob for blob in others if seeds and blob.height != 0 and not _is_whole(blob)]
    while waiting:
        seed = waiting.pop()
        joined = [blob for blob in rest if blob not in found and _belongs(blob, seed)]
        found, waiting = found + joined, waiting + joined
    return found


def _is_whole(blob: Blob) -> bool:
    """Whether it is a rope or a cube in its own right."""
    if blob.length > 0.15:
        cable = max(blob.rgb) < 110
        return not cable and blob.thickness < 0.035 and blob.strength > 1.5 and trace(blob.region) is not None
    return 0.018 < (blob.height or 0) < 0.06 and blob.strength > 1.5 and 0.018 < blob.length < 1.3 * blob.thickness


def _belongs(blob: Blob, seed: Blob) -> bool:
    if not blob.region.near(seed.region, 6):
        return False
    within = (
        signed_distance(
            blob.region.centre, masks.hull(np.concatenate(masks.outlines(seed.region.mask)) + seed.region.corner)
        )
        < 0
    )
    return colors.is_neutral(blob.rgb) or (blob.thickness < 0.016 and bool(within or blob.strength < 1.5))


def ground(sight: Sight, region: Region) -> Floats:
    """The places under a region's pixels, but for its rim, where depth is a blend; without depth, those it hides."""
    if sight.relief is None:
        return sight.view.to_table(region.uv)
    heights = region.values(sight.relief.smooth).clip(0)
    trusted = (region.core | (region.mask & ~masks.grow(region.core, 2)))[region.mask]
    return sight.view.to_table(region.uv[trusted], heights[trusted])


def find_obstacles(sight: Sight, blobs: Sequence[Blob]) -> list[SceneObject]:
    """One for each group of blobs that adjoin and lie over the workspace."""
    low, high = sight.view.workspace.low, sight.view.workspace.high
    found = []
    for group in grouped(blobs, lambda a, b: a.region.near(b.region, 6)):
        region = united([blob.region for blob in group])
        xy = ground(sight, region)
        xy = xy[((xy > low - MARGIN_M) & (xy < high + MARGIN_M)).all(axis=1)]
        height, rgb = max(blob.height or ASSUMED_HEIGHT_M for blob in group), sight.color(region)
        found += [thing("obstacle", outline, rgb, height=height) for outline in _outlines(xy, low, high)]
    return found


def _outlines(xy: Floats, low: Floats, high: Floats) -> list[Floats]:
    """Polygons round points, if any are between `low` and `high`. What runs all round free table is cut in parts."""
    if not ((xy > low) & (xy < high)).all(axis=1).any():
        return []
    origin = xy.min(axis=0) - 3 * CELL_M
    cells = ((xy - origin) / CELL_M).round().astype(int)
    mask = np.zeros(cells.max(axis=0)[::-1] + 4, bool)
    mask[cells[:, 1], cells[:, 0]] = True
    mask = masks.bridged(mask, 4)
    rings = masks.outlines(masks.grow(mask) if mask.sum() < 200 else mask)
    ring = rings[0] if len(rings[0]) > 0.9 * sum(map(len, rings)) else masks.hull(np.concatenate(rings))
    polygon = shapes.simplified(ring) * CELL_M + origin
    if signed_area(polygon) < mask.sum() * CELL_M**2 + 0.15**2:
        return [polygon]
    along = xy[:, np.ptp(xy, axis=0).argmax()]
    first = along < (along.min() + along.max()) / 2
    return _outlines(xy[first], low, high) + _outlines(xy[~first], low, high)
