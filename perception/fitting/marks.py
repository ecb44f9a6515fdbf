"""Marks: stickers, tape outlines and letters, made whole where something lies on them."""

from collections.abc import Sequence

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.core.polygons import resample, signed_area, signed_distance
from keyplan.core.scene import SceneObject
from keyplan.perception import colors, masks
from keyplan.perception.fitting import shapes
from keyplan.perception.fitting.footprints import STEP, from_above
from keyplan.perception.fitting.things import thing
from keyplan.perception.regions import Region, grouped, united
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight

SMALLEST_M2 = 0.009**2
STICKER_M = 0.075
TAPE_M = 0.026
ROOM_MM = 30


def find_marks(sight: Sight, flat: Sequence[Blob], covers: Sequence[Region]) -> list[SceneObject]:
    """`covers` are the regions of all that stands on the table."""
    heaps = united(covers).padded(4, sight.rgb.shape) if covers and flat else None
    covers = heaps.keeping(masks.bridged(heaps.mask, 2)).parts() if heaps else []
    beside = {blob: {cover for cover in covers if cover.near(blob.region, 3)} for blob in flat}

    def one_mark(a: Blob, b: Blob) -> bool:
        if colors.difference(a.rgb, b.rgb) > colors.ALIKE:
            return False
        small = shapes.sides(np.concatenate([a.region.uv, b.region.uv]))[1] * a.pixel < STICKER_M
        tape = max(a.thickness, b.thickness) < TAPE_M and max(a.length, b.length) > 4 * max(a.thickness, b.thickness)
        return a.region.near(b.region, 2) or (bool(beside[a] & beside[b]) and (small or tape))

    found = []
    for group in grouped(flat, one_mark):
        region = united([blob.region for blob in group])
        hiding = [cover for cover in covers if any(cover in beside[blob] for blob in group)]
        if sum(blob.area for blob in group) > SMALLEST_M2 * (0.4 if hiding else 1):
            mark = _mark(sight, region, hiding)
            bold = any(blob.thickness > (0.0035 if blob.strength > 2.2 else 0.009) for blob in group)
            if mark.interior is not None or bold:
                found.append(mark)
    return found


def _mark(sight: Sight, region: Region, hiding: Sequence[Region]) -> SceneObject:
    seen = from_above(sight, region)
    seen = Region(seen.left - ROOM_MM, seen.top - ROOM_MM, np.pad(seen.mask, ROOM_MM))
    hidden = masks.grow(from_above(sight, united(hiding)).on(seen), 2) if hiding else np.zeros_like(seen.mask)
    rgb = sight.color(region)
    if frame := closed_outline(seen, masks.grow(hidden, 2)):
        outer, inner = frame
        return thing("mark", outer * STEP, rgb, shape=shapes.convex_word(inner), interior=inner * STEP)
    if hiding and (completed := _completed(seen, hidden)):
        return thing("mark", completed[1] * STEP, rgb, shape=completed[0])
    hull = masks.painted(seen.mask.shape, [masks.hull(seen.uv - seen.corner)])
    whole = seen.mask | (hidden & hull)
    whole = whole if len(masks.outlines(whole)) == 1 else hull
    outline = masks.outlines(whole)[0] + seen.corner
    return thing("mark", shapes.simplified(outline) * STEP, rgb, shape=shape_word(seen.keeping(whole)))


def shape_word(seen: Region) -> str:
    if _is_cross(seen):
        return "cross"
    solid = masks.filled(seen.mask)
    return shapes.convex_word(masks.hull(seen.uv)) if masks.solidity(solid) > 0.88 and seen.area > 9 else ""


def _is_cross(seen: Region) -> bool:
    """Four dents of like depth, one on every side of a solid middle."""
    ring = masks.outlines(seen.mask)[0]
    middle = (seen.centre - seen.corner).round().astype(int)
    if len(ring) < 30 or not seen.mask[middle[1], middle[0]] or masks.solidity(seen.mask) > 0.905:
        return False
    depths = -signed_distance(ring, masks.hull(ring))
    offsets = ring - middle
    bearing = np.arctan2(offsets[:, 1], offsets[:, 0])
    quarter = ((bearing - bearing[depths.argmax()]) / (np.pi / 2) + 0.5) % 4
    dents = [depths[np.abs(quarter - n - 0.5) < 0.25].max(initial=0) for n in range(4)]
    turned = cv2.warpAffine(
        seen.mask.view(np.uint8), cv2.getRotationMatrix2D(middle.tolist(), 90, 1), seen.mask.shape[::-1]
    )
    dented = min(dents) > max(0.05 * np.sqrt(seen.area), 1.1, 0.3 * max(dents))
    return bool(dented and masks.overlap(turned > 0, seen.mask) > 0.55)


def _completed(seen: Region, hidden: Mask) -> tuple[str, Floats] | None:
    """The smallest usual sticker that would show just what is seen of a half-covered one, in millimetres."""
    length = shapes.sides(seen.uv)[1]
    if length * STEP > STICKER_M:
        return None
    field = np.where(seen.mask, 1, hidden * 0.96 - 1).astype(np.float32)
    best: tuple[float, tuple[str, Floats] | None] = (0.78 * seen.area, None)
    for size in np.geomspace(max(0.7 * length, 20), max(1.25 * length, 45), 10):
        half = int(0.72 * size) + 2
        for word, sticker in shapes.stickers(size):
            stencil = masks.painted((2 * half + 1,) * 2, [sticker * (1 - 0.7 / size) + half]).astype(np.float32)
            _, score, _, place = cv2.minMaxLoc(cv2.filter2D(field, -1, stencil))
            best = max(best, (score, (word, sticker + place + seen.corner)), key=lambda fit: fit[0])
    return best[1]


def closed_outline(seen: Region, hidden: Mask) -> tuple[Floats, Floats] | None:
    """The outer and the inner polygon, in millimetres, of a band that runs all round, but for small or hidden gaps."""
    hull = masks.hull(np.concatenate([seen.uv - 0.3, seen.uv + 0.3])) - seen.corner
    area = abs(signed_area(hull))
    if seen.area > 0.65 * area or area < 20**2:
        return None
    holes = masks.outlines(seen.mask, holes=True)
    if holes and abs(signed_area(holes[0])) > 0.45 * area and not hidden.any():
        outer, inner = masks.outlines(seen.mask)[0], holes[0]
        if abs(signed_area(outer)) < 0.92 * area:
            return shapes.simplified(outer) + seen.corner, shapes.simplified(inner) + seen.corner
    for outer in _regular_hulls(hull, area):
        depth = -signed_distance(seen.uv - seen.corner, outer)
        width = float(2 * np.median(depth))
        band = shapes.inset(outer, width / 2)
        middle = resample(np.concatenate([band, band[:1]]), 100)
        column, row = np.clip(middle.round().astype(int), 0, np.array(seen.mask.shape[::-1]) - 1).T
        shown, unseen = masks.grow(seen.mask)[row, column], hidden[row, column]
        if (depth > 1.5 * width + 1).mean() < 0.04 and shown.mean() > 0.4 and (shown | unseen).mean() > 0.9:
            return outer + seen.corner, shapes.inset(outer, width) + seen.corner
    return None


def _regular_hulls(hull: Floats, area: float) -> list[Floats]:
    """A rectangle round the hull comes first where it is snug, since that restores a hidden corner."""
    box = shapes.box(hull)
    return [box] * (area > 0.84 * signed_area(box)) + [shapes.simplified(hull)]
