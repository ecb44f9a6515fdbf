"""Operations on boolean pictures. Sizes are pixels."""

import functools

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Ints, Mask


@functools.cache
def _disc(radius: int) -> Ints:
    v, u = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(u * u + v * v <= (radius + 0.45) ** 2, np.uint8)


def _morph(mask: Mask, operation: int, radius: float) -> Mask:
    disc = _disc(max(round(radius), 1))
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), operation, disc, borderValue=0)).view(bool)


def padded(mask: Mask, margin: int) -> Mask:
    wider = np.zeros((mask.shape[0] + 2 * margin, mask.shape[1] + 2 * margin), bool)
    wider[margin:-margin, margin:-margin] = mask
    return wider


def grow(mask: Mask, radius: float = 1) -> Mask:
    return _morph(mask, cv2.MORPH_DILATE, radius)


def shrink(mask: Mask, radius: float = 1) -> Mask:
    return _morph(mask, cv2.MORPH_ERODE, radius)


def thick_parts(mask: Mask, radius: float = 1) -> Mask:
    return _morph(mask, cv2.MORPH_OPEN, radius)


def bridged(mask: Mask, radius: float = 1) -> Mask:
    """With gaps of up to twice `radius` closed."""
    pad = round(radius) + 2
    return _morph(padded(mask, pad), cv2.MORPH_CLOSE, radius)[pad:-pad, pad:-pad].copy()


def depth_inside(mask: Mask) -> Floats:
    """Each pixel's distance from the nearest one outside the mask."""
    return np.asarray(cv2.distanceTransform(padded(mask, 1).view(np.uint8), cv2.DIST_L2, 5))[1:-1, 1:-1]


def outlines(mask: Mask, holes: bool = False) -> list[Floats]:
    """The (u, v) of the edge pixels round each part, largest first; or round each hole."""
    found, tree = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    wanted = [ring for n, ring in enumerate(found) if (tree[0, n, 3] >= 0) == holes]
    return [ring.reshape(-1, 2).astype(float) for ring in sorted(wanted, key=cv2.contourArea, reverse=True)]


def painted(shape: tuple[int, ...], polygons: list[Floats]) -> Mask:
    """The pixels inside any of the polygons or on their edges."""
    canvas = np.zeros(shape[:2], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(canvas, [np.clip(polygon * 16, -1e6, 1e6).round().astype(np.int32)], 1, shift=4)
    return canvas.view(bool)


def filled(mask: Mask, largest_hole: float = np.inf) -> Mask:
    holes = [hole for hole in outlines(mask, holes=True) if cv2.contourArea(hole.astype(np.int32)) <= largest_hole]
    return mask | painted(mask.shape, holes) if holes else mask


def pieces(mask: Mask, smallest: float, most: int) -> list[Mask]:
    """The largest connected parts, of at least `smallest` pixels, largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [labels == int(n) + 1 for n in np.argsort(-areas)[:most] if areas[n] >= smallest]


def window(mask: Mask, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold the mask, and `margin` more each way."""
    u, v, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    return slice(max(v - margin, 0), v + height + margin), slice(max(u - margin, 0), u + width + margin)


def pixels(mask: Mask) -> Floats:
    """The (u, v) of every pixel in the mask."""
    return np.array(np.divmod(np.flatnonzero(mask), mask.shape[1])[::-1], float).T


def hull(points: Floats) -> Floats:
    """The convex hull, anticlockwise where y is up."""
    return np.asarray(cv2.convexHull(points.astype(np.float32)), float).reshape(-1, 2)


def enclosing(convex: Floats, count: int) -> Floats:
    """A small polygon of at most `count` vertices round a convex one."""
    if len(convex) <= count:
        return convex
    centre = convex.mean(axis=0)
    return np.asarray(cv2.approxPolyN((convex - centre).astype(np.float32)[:, None], count).reshape(-1, 2) + centre)


def solidity(mask: Mask) -> float:
    """The share of its convex hull that a mask fills."""
    return float(mask.sum() / painted(mask.shape, [hull(np.concatenate(outlines(mask)))]).sum())


def overlap(a: Mask, b: Mask) -> float:
    """Intersection over union."""
    return float((a & b).sum() / max((a | b).sum(), 1))


def nearest_label(labels: Ints) -> Ints:
    """Every zero replaced by the nearest label."""
    seeds = labels > 0
    _, index = cv2.distanceTransformWithLabels((~seeds).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return np.asarray(labels[seeds][index - 1])
