"""Grains: which blobs are grains of one sort, how large a grain is, and where each lies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length
from keyplan.core.scene import SceneObject
from keyplan.perception import colors, masks
from keyplan.perception.fitting.things import farthest_points, thing
from keyplan.perception.regions import Region, united
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight

LONGEST_M = 0.024
SURELY_GRAIN_M = 0.0135
"""Anything shorter is too small to be a piece."""
TYPICAL_RADIUS_M = 0.005


def same_sort(a: Sequence[float], b: Sequence[float]) -> bool:
    """Dark things differ more in hue than the eye allows."""
    return colors.difference(a, b) < (1.7 if max(*a, *b) < 110 else 1.15) * colors.ALIKE


def notches(blob: Blob) -> int:
    """How many small dents and holes it has; a heap has one between any two grains of its rim."""
    mask = np.pad(blob.region.mask, 1)
    dents = masks.bridged(mask, max(0.004 / blob.pixel, 2)) & ~mask
    return sum(part.thickness > 1.6 or part.area > 6 for part in Region(0, 0, dents).parts(3))


def grain_radius(blobs: Sequence[Blob]) -> float:
    """From the grains that lie alone, or else from the height of a single layer or the dents round a heap."""
    alone = [blob.area for blob in blobs if blob.length < min(1.6 * LONGEST_M, 1.9 * blob.thickness)]
    if len(alone) >= min(3, len(blobs)) and (len(alone) > 2 or max(alone) < LONGEST_M**2 / 2):
        small = np.percentile(alone, 60)
        return float(np.sqrt(np.median([area for area in alone if 0.5 * small < area < 1.5 * small] or small) / np.pi))
    heap = max(blobs, key=lambda blob: blob.area)
    if heap.height and heap.height < 0.012:
        return max(0.55 * heap.height, 0.002)
    solid = replace(heap, region=heap.region.keeping(masks.filled(heap.region.mask)))
    rim = arc_length(masks.outlines(masks.bridged(solid.region.mask, 0.004 / heap.pixel))[0]) * heap.pixel
    dents = notches(solid)
    return (
        float(np.sqrt(TYPICAL_RADIUS_M * np.clip(0.3 * rim / dents, 0.002, 0.007))) if dents >= 6 else TYPICAL_RADIUS_M
    )


def grain_centres(sight: Sight, blobs: Sequence[Blob], radius: float, expected: int | None = None) -> Floats:
    """As many centres in each blob as its area holds, spread so that every pixel is close to one.

    The gaps in a close heap look like grain, so a count somewhat over the `expected` one is brought down to it.
    """
    holds = np.array([blob.area for blob in blobs]) / (np.pi * radius**2)
    counts = np.maximum((holds - 0.1).round(), 1)
    if expected and (heaped := counts > 3).any():
        counts[heaped] *= np.clip(1 - (counts.sum() - expected) / counts[heaped].sum(), 0.8, 1)
    centres = [_spread(blob.region, round(count)) for blob, count in zip(blobs, counts, strict=True)]
    return sight.view.to_table(np.concatenate(centres), radius)


def _spread(region: Region, count: int) -> Floats:
    """Lloyd's algorithm."""
    if count == 1:
        return region.centre[None]
    uv = region.uv[:: region.area // (30 * count) + 1]
    inner = region.uv[region.core[region.mask]]
    inner = inner if len(inner) > 4 * count else uv
    centres = farthest_points(inner[:: len(inner) // (15 * count) + 1], count, uv[0])
    for _ in range(4):
        owner = cKDTree(centres).query(uv)[1]
        sizes = np.bincount(owner, minlength=len(centres))
        sums = np.column_stack([np.bincount(owner, axis, len(centres)) for axis in uv.T])
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def granular(sight: Sight, blobs: Sequence[Blob]) -> SceneObject:
    radius = grain_radius(blobs)
    height = max(float(np.median([blob.height or 0 for blob in blobs])), 2 * radius)
    color = sight.color(united([blob.region for blob in blobs]))
    return thing("granular", grain_centres(sight, blobs, radius), color, radius=radius, height=height)
