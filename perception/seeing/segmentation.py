"""From a sight to blobs: what differs from the table, split by paint and by height."""

from collections.abc import Sequence

import cv2
import numpy as np

from keyplan.core.arrays import Mask
from keyplan.perception import masks
from keyplan.perception.regions import drawn, parts_of
from keyplan.perception.seeing import table
from keyplan.perception.seeing.blobs import Blob, height_of, measured
from keyplan.perception.seeing.hues import split_by_paint
from keyplan.perception.seeing.levels import split_by_level
from keyplan.perception.seeing.prints import without_prints
from keyplan.perception.seeing.relief import Relief
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.seeing.stains import is_nothing
from keyplan.perception.seeing.strands import trace

SMALLEST_PX = 6


def find_blobs(sight: Sight, sought: Sequence[tuple[int, int, int]] = ()) -> list[Blob]:
    """Largest first. Shadows, grid lines, tags and specks are left out.

    `sought` are the colours of things known to be there, which need not then be taken for shadows.
    """
    shown = _contrasting(sight)
    shown = without_prints(sight, shown if sight.relief else _with_dim_things(sight, shown))
    for rgb in sought if sight.relief is None else ():
        light, tint = table.compared(rgb / sight.gains, sight.contrast.color)
        if tint < 2.5 and light < 0.55:
            shown = shown | masks.thick_parts(sight.contrast.light < light + 0.1)
    layers = _by_height(sight, sight.relief, shown) if sight.relief else [shown]
    regions = [
        region
        for layer in layers
        for whole in parts_of(layer & sight.window.area, SMALLEST_PX)
        for painted in split_by_paint(sight, whole)
        for region in split_by_level(sight, painted)
    ]
    blobs = sorted((measured(sight, region) for region in regions), key=lambda blob: -blob.region.area)
    return [blob for blob in blobs if not is_nothing(sight, blob, blobs)]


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
    unread = (sight.contrast.light < min(0.52, sight.contrast.shade)) & (
        np.isnan(relief.heights) | (relief.high & relief.sharp)
    )
    shown = shown | masks.thick_parts(unread)
    level = shown & ~masks.grow(relief.high, relief.slack) & np.isfinite(relief.heights)
    level = shown & ~relief.high & masks.grow(masks.thick_parts(level, relief.slack / 2), relief.slack + 1)
    flat = drawn([part for part in parts_of(level) if height_of(relief, part, sight.pixel) == 0], shown.shape)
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
        elif vivid:
            unseen &= ~masks.grow(shown[part.box], 2) | (masks.bridged(shown[part.box], 4) & (part.inside > 1))
        hidden.append(part.keeping(unseen))
    return [(shown & ~flat) | drawn(hidden, shown.shape), flat]


def _with_dim_things(sight: Sight, shown: Mask) -> Mask:
    """Adds what is only darker than the table, if it has a sharp edge and there is nothing beside it to cast it."""
    light, dim = sight.contrast.light, []
    dark = masks.thick_parts(light < sight.contrast.shade) & sight.window.area
    for part in parts_of(dark | shown, 2 * SMALLEST_PX):
        if (part.values(sight.contrast.tint) > 2.2).mean() > 0.1 or sight.reaches_out(part):
            continue
        part = part.padded(3, light.shape)
        level, around = float(np.percentile(part.values(light), 12)), light[part.box]
        body = part.mask & (around < level + 0.3 * (1 - level))
        steps = cv2.morphologyEx(around, cv2.MORPH_GRADIENT, np.ones((5, 5)))[body & ~masks.shrink(body)]
        if level < sight.contrast.shade - 0.08 and steps.size and np.median(steps) > 0.55 * (1 - level):
            dim.append(part.keeping(body))
    return shown | drawn(dim, shown.shape)
