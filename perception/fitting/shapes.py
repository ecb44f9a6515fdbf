"""Polygons that describe footprints, in metres: rectangles, Ts, convex pieces and free outlines."""

import cv2
import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import centroid, rotation, signed_area
from keyplan.perception import masks
from keyplan.perception.fitting.footprints import STEP, covered
from keyplan.perception.regions import Region

RECTANGULAR = 0.86
"""A disc fills 0.785 of its box."""


def anticlockwise(polygon: Floats) -> Floats:
    return polygon if signed_area(polygon) > 0 else polygon[::-1]


def agreement(footprint: Region, polygons: list[Floats]) -> float:
    return masks.overlap(footprint.mask, covered(footprint, polygons))


def _sized_like(polygon: Floats, footprint: Region) -> Floats:
    """Scaled and moved to the footprint's area and centre, which are known to a fraction of a pixel."""
    scale = np.sqrt(footprint.area / max(abs(signed_area(polygon)), 1))
    return anticlockwise(((polygon - centroid(polygon)) * scale + footprint.centre) * STEP)


def box(points: Floats) -> Floats:
    """The smallest rectangle round some points."""
    return anticlockwise(np.asarray(cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32))), float))


def sides(polygon: Floats) -> tuple[float, float]:
    """The shorter and the longer side of the smallest rectangle round it."""
    short, long = sorted(cv2.minAreaRect(polygon.astype(np.float32))[1])
    return float(short), float(long)


def rectangle(footprint: Region) -> Floats:
    return _sized_like(box(footprint.uv) + np.array([[0, 0], [1e-3, 0], [1e-3, 1e-3], [0, 1e-3]]), footprint)


def convex(footprint: Region) -> tuple[Floats, str]:
    """A piece's polygon of at most 8 vertices, and the word for it."""
    corners = np.concatenate(
        [
            np.concatenate(masks.outlines(footprint.mask)) + s
            for s in ((-0.4, -0.4), (0.4, 0.4), (-0.4, 0.4), (0.4, -0.4))
        ]
    )
    outline = masks.hull(corners) + footprint.corner
    word = convex_word(outline)
    if word in ("square", "rectangle", "line") and masks.solidity(footprint.mask) > 0.85:
        return rectangle(footprint), word
    polygon = masks.enclosing(outline, 3 if word == "triangle" else 8)
    snug = masks.solidity(footprint.mask) > 0.92
    return (_sized_like(polygon, footprint), word) if snug else (anticlockwise(polygon * STEP), "")


def convex_word(outline: Floats) -> str:
    area, points = abs(signed_area(outline)), (outline - outline.mean(axis=0)).astype(np.float32)
    short, long = sides(points)
    if area > RECTANGULAR * short * long:
        return "square" if long < 1.2 * short else "rectangle" if long < 3.5 * short else "line"
    if area > 0.82 * np.pi * cv2.minEnclosingCircle(points)[1] ** 2:
        return "circle"
    return "triangle" if area > 0.82 * cv2.minEnclosingTriangle(points[:, None])[0] else ""


def simplified(ring: Floats, most: int = 32) -> Floats:
    """An outline in pixels or millimetres, with at most `most` vertices."""
    tolerance = 1.0
    while len(polygon := cv2.approxPolyDP(ring.astype(np.float32)[:, None], tolerance, True)) > most:
        tolerance *= 1.3
    if len(polygon) < 3 or abs(cv2.contourArea(polygon)) < 1:
        return box(np.concatenate([ring - 0.5, ring + 0.5, ring + np.array([0.5, -0.5])]))
    return anticlockwise(np.asarray(polygon, float).reshape(-1, 2))


def tee(footprint: Region) -> Floats | None:
    """The T that best fits a footprint, with its corners in a scene's order; None where it has no such shape."""
    if not 0.4 < masks.solidity(footprint.mask) < 0.88:
        return None
    soft = cv2.GaussianBlur(np.pad(footprint.mask, 4).astype(np.float32), (0, 0), 1.5)
    slope = cv2.Sobel(soft, -1, 1, 0) + 1j * cv2.Sobel(soft, -1, 0, 1)
    square = float(np.angle((slope**4).sum())) / 4
    fits = [fit for turn in range(4) if (fit := _tee_at(footprint, square + turn * np.pi / 2)) is not None]
    best = max(fits, key=lambda fit: agreement(footprint, [fit]), default=None)
    return best if best is not None and agreement(footprint, [best]) > 0.8 else None


def _tee_at(footprint: Region, angle: float) -> Floats | None:
    """Reads a T's sizes from the widths of the footprint's rows, with the footprint turned back by `angle`."""
    x, y = ((footprint.uv - footprint.centre) @ rotation(-angle)).T
    row = ((y - y.min()) / 2).astype(int)
    widths = np.bincount(row) / 2
    stem, bar = np.median(widths[: len(widths) // 3 + 2]), np.median(widths[widths > 0.7 * widths.max()])
    wide = widths > (stem + bar) / 2
    if bar < 2.1 * stem or stem < 3 or wide[: 2 * len(wide) // 5].any():
        return None
    neck = y.min() + 2 * wide.argmax()
    upper, lower = y > neck + 2, y < neck - 2
    if not (upper.any() and lower.any()):
        return None
    top, bottom = 2 * y[upper].mean() - neck - 2, 2 * y[lower].mean() - neck + 2
    neck = (top * bar - bottom * stem - footprint.area) / (bar - stem)
    (left, right), (near, far) = (x[part].mean() + np.array([-w, w]) / 2 for part, w in ((upper, bar), (lower, stem)))
    if (
        neck - bottom < 1.15 * stem
        or not 0.45 < (top - neck) / stem < 2.2
        or abs(left + right - near - far) > 0.3 * bar
    ):
        return None
    corners = np.column_stack(
        [[near, far, far, right, right, left, left, near], [bottom, bottom, neck, neck, top, top, neck, neck]]
    )
    return np.asarray((corners @ rotation(angle) + footprint.centre) * STEP)


def with_even_bar(t: Floats) -> Floats:
    """Both halves of a T's bar as thick as the thinner, since side faces can fill an armpit but never deepen it."""
    up = (t[4] - t[3]) / np.linalg.norm(t[4] - t[3])
    underside, even = [2, 3, 6, 7], t.copy()
    even[underside] += ((t[underside] @ up).max() - t[underside] @ up)[:, None] * up
    return even


def stickers(size: float) -> list[tuple[str, Floats]]:
    """The usual stickers of one size, round the origin, turned every way."""
    bearings = np.arange(24) * np.pi / 12
    found = [("circle", np.column_stack([np.cos(bearings), np.sin(bearings)]) * size / 2)]
    quarters = [("square", np.ones((1, 2)))]
    quarters += [("cross", np.array([[1, -arm], [1, arm], [arm, arm]])) for arm in (0.26, 0.38)]
    for word, quarter in quarters:
        for angle in np.arange(12) * np.pi / 24:
            found.append(
                (word, np.concatenate([quarter @ rotation(angle + n * np.pi / 2) for n in range(4)]) * size / 2)
            )
    return found


def inset(polygon: Floats, distance: float) -> Floats:
    """An anticlockwise convex polygon with every side moved inwards."""
    along = np.roll(polygon, -1, axis=0) - polygon
    inward = along[:, ::-1] * [-1, 1] / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-9)
    before = np.roll(inward, 1, axis=0)
    corner = (inward + before) / np.maximum(1 + (inward * before).sum(axis=1, keepdims=True), 0.2)
    return np.asarray(polygon + distance * corner)
