"""Blobs that are no object: specks, glare, deep shadows, writing, and the fringes that depth leaves round things."""

import cv2
import numpy as np

from keyplan.perception import colors, masks
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight


def is_nothing(sight: Sight, blob: Blob, blobs: list[Blob]) -> bool:
    if sight.relief and _is_fringe(blob, blobs, sight.relief.slack):
        return True
    return not blob.height and (_is_faint(sight, blob) or _is_shadow(sight, blob, blobs) or _is_writing(blob, blobs))


def _is_fringe(blob: Blob, blobs: list[Blob], slack: float) -> bool:
    """Whether it lies along something that stands, where depth and colour disagree about that thing's edge."""
    region, blurred = blob.region, slack > 3
    if blob.strength < 1 and (blurred or region.thickness < 5):
        lowest = 0.0
    elif blurred and region.thickness < 1.3 * slack:
        lowest = 0.015
    else:
        return False
    hosts = (other for other in blobs if (other.height or 0) > lowest and other.region.area > region.area)
    return any(host.strength > 1 and host.region.near(region, 2) for host in hosts)


def _is_faint(sight: Sight, blob: Blob) -> bool:
    """A scuff, a ruled line, or light, whose colour does not end abruptly."""
    region = blob.region
    pale = region.typical(sight.contrast.light) > sight.contrast.shade
    lies = sight.relief is None or not (blob.length > 0.01 and sight.relief.is_raised(region))
    if pale and lies and region.thickness < 4.5 and blob.strength < (3.2 if blob.length > 3 * blob.thickness else 2):
        return True
    if blob.strength > 2 and (not pale or region.typical(sight.contrast.tint) > 1.5):
        return False
    room = region.padded(4, sight.rgb.shape)
    steps = cv2.morphologyEx(cv2.blur(sight.rgb[room.box], (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5))).max(axis=2)
    return bool(np.median(steps[room.mask & ~masks.shrink(room.mask)]) < 16)


def _is_shadow(sight: Sight, blob: Blob, blobs: list[Blob]) -> bool:
    """Darkened table beside something that could darken it: deeply, or with a tint of that thing's colour."""
    region = blob.region
    tint, light = region.typical(sight.contrast.tint), region.typical(sight.contrast.light)
    if tint > 2.4 or not 0.22 < light < 1 or (blob.height is None and blob.thickness > 0.055):
        return False
    for other in (other for other in blobs if other.height != 0 and other.region.area > region.area / 5):
        tinting = light > 0.55 and other.strength > 3 * blob.strength and other.region.area > 2 * region.area
        if tinting and other.region.near(region, 16):
            return True
        if tint < 1.3 and colors.difference(other.rgb, blob.rgb) > 0.2 and other.region.near(region, 3):
            return True
    return False


def _is_writing(blob: Blob, blobs: list[Blob]) -> bool:
    """Whether it is ink or a glint within something else."""
    if not colors.is_neutral(blob.rgb):
        return False
    hosts = (other.region for other in blobs if other.region.area > 2 * blob.region.area)
    return any(
        (blob.region.on(host) & masks.filled(host.mask, 0.6 * host.area)).sum() > 0.9 * blob.region.area
        for host in hosts
        if host.thickness > 6 and host.near(blob.region, 2)
    )
