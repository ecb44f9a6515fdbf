"""From a sight to blobs: regions of one paint that differ from the table, and whether each stands on it or lies flat."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from keyplan.core.arrays import Mask
from keyplan.perception import colors, masks, table
from keyplan.perception.hues import split_by_paint
from keyplan.perception.levels import split_by_level
from keyplan.perception.prints import without_prints
from keyplan.perception.regions import Region, drawn, parts_of
from keyplan.perception.relief import Relief
from keyplan.perception.sight import Sight
from keyplan.perception.strands import trace


SMALLEST_PX = 6


@dataclass(frozen=True, eq=False)
class Blob:
    region: Region
    rgb: tuple[int, int, int]
    pixel: float
    """Metres a pixel, where it lies."""
    height: float | None
    """Of its top, in metres: 0 where it is flat, and None where no depth tells."""

    @property
    def area(self) -> float:
        return self.region.area * self.pixel**2

    @property
    def thickness(self) -> float:
        return self.region.thickness * self.pixel

    @cached_property
    def length(self) -> float:
        return float(max(cv2.minAreaRect(self.region.uv.astype(np.float32))[1]) + 1) * self.pixel


def measured(sight: Sight, region: Region) -> Blob:
    pixel = sight.pixel_at(region)
    return Blob(region, sight.color(region), pixel, _height(sight.relief, region, pixel) if sight.relief else None)


def _height(relief: Relief, region: Region, pixel: float) -> float | None:
    heights = relief.heights[region.box][region.core]
    heights = np.sort(heights[np.isfinite(heights)])
    if len(heights) < max(0.15 * region.core.sum(), 2):
        return None
    if heights[len(heights) // 2] > 0.7 * relief.least:
        upper = heights[int(0.85 * (len(heights) - 1))]
        return float(np.median(heights[heights >= upper - max(3 * relief.noise, 0.1 * upper)]))
    level = heights[len(heights) // 2] < 0.5 * relief.least
    return 0.0 if level and region.thickness * pixel > 2.2 * relief.least else None


def find_blobs(sight: Sight, sought: Sequence[tuple[int, int, int]] = ()) -> list[Blob]:
    """Largest first. Shadows, grid lines, tags and specks are left out.

    `sought` are the colours of things known to be there, which need not then be taken for shadows.
    """
    shown = without_prints(sight, _contrasting(sight))
    for rgb in sought if sight.relief is None else ():
        light, tint = table.compared(rgb / sight.gains, sight.contrast.color)
        if tint < 2.5 and light < 0.55:
            shown = shown | masks.thick_parts(sight.contrast.light < light + 0.1)
    layers = _by_height(sight, sight.relief, shown) if sight.relief else [_with_dim_things(sight, shown)]
    regions = [
        region
        for layer in layers
        for whole in parts_of(layer & sight.window.area, SMALLEST_PX)
        for painted in split_by_paint(sight, whole)
        for region in split_by_level(sight, painted)
    ]
    blobs = sorted((measured(sight, region) for region in regions), key=lambda blob: -blob.region.area)
    return [blob for blob in blobs if not (_is_stain(sight, blob, blobs) or _is_writing(blob, blobs))]


def _contrasting(sight: Sight) -> Mask:
    """A blurred edge is put half way up its contrast, and the shadow that a vivid thing tints is left out.

    Cameras and JPEG smear colour further than brightness, so brightness places the edge wherever it has one.
    """
    strength, light, window = sight.contrast.strength, sight.contrast.light, np.ones((5, 5))
    weak = (strength > 1) & (cv2.blur(strength, (3, 3)) > 0.9) & sight.window.area
    if sight.relief and not sight.relief.sharp:
        weak |= masks.thick_parts(sight.relief.high & (cv2.blur(sight.contrast.tint, (3, 3)) > 0.65), 2)
    weak &= (strength > np.minimum(0.24 * cv2.dilate(strength, np.ones((25, 25))), 2.2)) | (
        light < table.DARKEST_SHADOW
    )
    step = np.abs(light - 1) * (strength > 2)
    steepest, strongest = cv2.dilate(step, window), cv2.dilate(strength, window)
    smeared = (steepest > 0.25) & (step < 0.4 * steepest) & (strength < 0.7 * strongest)
    return np.asarray(masks.shrink(weak, 2) | (weak & (strength > 0.42 * strongest) & ~smeared))


def _by_height(sight: Sight, relief: Relief, shown: Mask) -> list[Mask]:
    """What stands, and what lies flat. Colour gives the sharper edge, so depth draws only what colour misses."""
    level = shown & ~masks.grow(relief.high, relief.slack) & np.isfinite(relief.heights)
    level = shown & ~relief.high & masks.grow(masks.thick_parts(level, relief.slack / 2), relief.slack + 1)
    flat = drawn([part for part in parts_of(level) if _height(relief, part, sight.pixel) == 0], shown.shape)
    hidden = []
    for part in parts_of(relief.high, 2 * SMALLEST_PX):
        unseen = part.mask & ~shown[part.box]
        if not unseen.any():
            continue
        looks_bare = part.values(sight.contrast.light).mean() > sight.contrast.shade
        if part.values(relief.smooth).max() < (1.4 if looks_bare else 1.2) * relief.least + 0.3 * relief.floor:
            continue
        seen = sight.contrast.strength[part.box][part.mask & ~unseen]
        vivid = len(seen) > 0.35 * part.area and (np.median(seen) > 2.5 or not relief.sharp)
        if len(seen) > 0.9 * part.area or (vivid and (part.area < 8 * part.thickness**2 or not trace(part))):
            unseen &= masks.grow(masks.thick_parts(unseen, relief.slack))
        hidden.append(part.keeping(unseen))
    return [(shown & ~flat) | drawn(hidden, shown.shape), flat]


def _with_dim_things(sight: Sight, shown: Mask) -> Mask:
    """Adds what is only darker than the table, if it has a sharp edge and there is nothing beside it to cast it."""
    light, dim = sight.contrast.light, []
    dark = masks.thick_parts(light < sight.contrast.shade) & sight.window.area
    for part in parts_of(dark | shown, 2 * SMALLEST_PX):
        if (part.values(sight.contrast.strength) > 2.2).mean() > 0.1 or sight.reaches_out(part):
            continue
        part = part.padded(3, light.shape)
        level, around = float(np.percentile(part.values(light), 20)), light[part.box]
        body = part.mask & (around < level + 0.3 * (1 - level))
        steps = cv2.morphologyEx(around, cv2.MORPH_GRADIENT, np.ones((5, 5)))[body & ~masks.shrink(body)]
        if level < sight.contrast.shade - 0.08 and steps.size and np.median(steps) > 0.55 * (1 - level):
            dim.append(part.keeping(body))
    return shown | drawn(dim, shown.shape)


def _is_stain(sight: Sight, blob: Blob, blobs: list[Blob]) -> bool:
    """A faint speck, glare, or a deep shadow beside what casts it."""
    region, contrast = blob.region, sight.contrast
    if sight.relief and not sight.relief.sharp:
        sliver = region.thickness < 1.5 * sight.relief.slack or np.median(region.values(contrast.strength)) < 1
        if sliver and _is_fringe(blob, blobs):
            return True
    if blob.height:
        return False
    strength, tint, light = (
        float(np.median(field[region.box][region.core])) for field in (contrast.strength, contrast.tint, contrast.light)
    )
    if strength < 2 and ((light > contrast.shade and region.thickness < 5) or not _has_edge(sight, region)):
        return True
    if tint < 2.4 and 0.55 < light < 1 and blob.height is None:
        vivid = (
            other.region for other in blobs if other.region.area > 2 * region.area and other.region.near(region, 16)
        )
        if any(np.median(other.values(contrast.strength)) > 3 * strength for other in vivid):
            return True
    if tint > 1.3 or not 0.22 < light < 1 or (blob.height is None and blob.thickness > 0.055):
        return False
    casters = (other for other in blobs if other.height != 0 and other.region.area > region.area / 5)
    return any(colors.difference(other.rgb, blob.rgb) > 0.2 and other.region.near(region, 3) for other in casters)


def _is_writing(blob: Blob, blobs: list[Blob]) -> bool:
    """Whether it is ink or a glint within something else."""
    if blob.height or not colors.is_neutral(blob.rgb):
        return False
    hosts = (other.region for other in blobs if other.region.area > 2 * blob.region.area)
    return any(
        (blob.region.on(host) & masks.filled(host.mask, 0.6 * host.area)).sum() > 0.9 * blob.region.area
        for host in hosts
        if host.near(blob.region, 2)
    )


def _is_fringe(blob: Blob, blobs: list[Blob]) -> bool:
    """Whether it is a sliver beside something tall, where depth and colour disagree about that thing's edge."""
    tall = (other for other in blobs if (other.height or 0) > 0.015 and other.region.area > blob.region.area)
    return any(other.region.near(blob.region, 2) for other in tall)


def _has_edge(sight: Sight, region: Region) -> bool:
    """Whether its colour ends abruptly, as light's does not."""
    room = region.padded(4, sight.rgb.shape)
    steps = cv2.morphologyEx(cv2.blur(sight.rgb[room.box], (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5))).max(axis=2)
    return bool(np.median(steps[room.mask & ~masks.shrink(room.mask)]) > 16)
