"""Splitting a region where its paint changes. Hue decides, since shading changes everything else."""

from collections import Counter

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from keyplan.core.arrays import Ints, Mask
from keyplan.perception import colors, masks
from keyplan.perception.regions import Region, united
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.seeing.strands import trace

BINS = 64
DARK, LIGHT = BINS + 1, BINS + 2
SMALLEST_PX = 10


def split_by_paint(sight: Sight, region: Region) -> list[Region]:
    """A rope's stripes and bands stay together."""
    if region.area < 7 * SMALLEST_PX:
        return [region]
    paints = _paints(sight, region)
    if (np.bincount(paints[region.mask]) >= SMALLEST_PX).sum() < 2:
        return [region]
    seeds = [
        (paint, part)
        for paint in np.flatnonzero(np.bincount(paints[region.mask]) >= SMALLEST_PX)
        for part in Region(0, 0, _bulk(paints == paint, region, bool(paint >= DARK))).parts(SMALLEST_PX)
    ]
    if len({paint for paint, _ in seeds}) < 2:
        return [region]
    labels: Ints = np.zeros(region.mask.shape, np.int32)
    for n, (_, part) in enumerate(seeds, 1):
        labels[part.box][part.mask] = n
    labels = masks.nearest_label(labels) * region.mask
    pieces = [united(region.keeping(labels == n).parts()) for n in range(1, len(seeds) + 1)]
    groups = _join_alike(sight, pieces, labels, [int(paint) for paint, _ in seeds])
    return [part for group in _join_stripes(sight, region, groups) for part in group.parts(SMALLEST_PX / 2)]


def _bulk(mask: Mask, region: Region, neutral: bool) -> Mask:
    """Without the thin lines that edges, glints, seams and writing leave."""
    return masks.thick_parts(mask & region.mask, 2 if neutral and region.thickness > 12 else 1)


def _paints(sight: Sight, region: Region) -> Ints:
    """For each pixel of the box: DARK, LIGHT, or the number of the peak that its hue belongs to."""
    hsv = cv2.cvtColor(sight.balanced(sight.rgb[region.box]).round().astype(np.uint8), cv2.COLOR_RGB2HSV_FULL)
    hue, saturation, value = (channel.astype(np.int32) for channel in cv2.split(hsv))
    colored, bins = saturation * value > 255 * (0.17 * value + 7), hue * BINS // 256
    density = gaussian_filter1d(
        np.bincount(bins[colored & region.core], minlength=BINS).astype(float), 0.7, mode="wrap"
    )
    order = np.roll(np.arange(BINS), -int(density.argmin()))
    peak_of, peak, summit, valley = np.zeros(BINS, np.int32), 1, 0.0, 0
    for at, height in enumerate(density[order]):
        lowest = density[order[valley]]
        if lowest < 0.5 * min(summit, height) and height > 1:
            peak, summit = peak + 1, height
            peak_of[order[valley:at]] = peak
            valley = at
        elif height >= summit or height < lowest:
            summit, valley = max(summit, height), at
        peak_of[order[at]] = peak
    return np.where(colored, peak_of[bins], np.where(value < 110, DARK, LIGHT))


def _join_alike(sight: Sight, pieces: list[Region], labels: Ints, paints: list[int]) -> list[Region]:
    """Joins neighbours of one paint, or of nearly one colour."""
    shades = [sight.color(piece) for piece in pieces]
    pairs = np.concatenate([(a * 65536 + b)[(a != b) & (a > 0) & (b > 0)] for a, b in _neighbours(labels)])
    group = np.arange(len(pieces))
    for a, b in (divmod(pair - 65537, 65536) for pair in np.unique(pairs).tolist()):
        limit = 0.45 if max(*shades[a], *shades[b]) < 70 else 0.16
        if paints[a] == paints[b] or colors.difference(shades[a], shades[b]) < limit:
            group[group == group[a]] = group[b]
    return [united([pieces[n] for n in np.flatnonzero(group == name)]) for name in np.unique(group)]


def _neighbours(labels: Ints) -> list[tuple[Ints, Ints]]:
    return [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]


def _join_stripes(sight: Sight, whole: Region, groups: list[Region]) -> list[Region]:
    if len(groups) < 2:
        return groups
    names = [colors.name(sight.color(group)) for group in groups]
    counts = Counter(names)
    banded = max(group.area for group in groups) > 0.8 * whole.area
    strand = trace(whole) if banded or len(groups) >= 2 * len(counts) else None
    if strand and strand.coverage > 0.95:
        return [whole]
    stripes = [group for group, name in zip(groups, names, strict=True) if counts[name] >= 3]
    chains = united(stripes).parts() if len(stripes) > 5 else []
    ropes = [chain for chain in chains if trace(chain) or _is_tangle(chain, stripes)]
    return ropes + [group for group in groups if not any((rope.on(group) & group.mask).any() for rope in ropes)]


def _is_tangle(chain: Region, stripes: list[Region]) -> bool:
    """Whether it could be a rope that lies against itself: many stripes long, and nowhere more than three wide."""
    width = float(np.median([stripe.thickness for stripe in stripes]))
    smooth = masks.bridged(chain.mask, 2).sum() < 1.06 * chain.area
    return bool(smooth and chain.area > 20 * width**2 and chain.thickness < 3.5 * width)
