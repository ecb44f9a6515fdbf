"""Plane geometry on polygons, given as (K, 2) vertices without the first repeated, and on polylines."""

import numpy as np

from keyplan.core.arrays import Floats


def cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def signed_area(polygon: Floats) -> float:
    """Positive where the vertices run anticlockwise."""
    return float(cross(polygon, np.roll(polygon, -1, axis=0)).sum() / 2)


def centroid(polygon: Floats) -> Floats:
    """The centre of area; leading axes are a batch."""
    mean = polygon.mean(axis=-2)
    here = polygon - mean[..., None, :]
    after = np.roll(here, -1, axis=-2)
    weight = cross(here, after)[..., None]
    centre: Floats = mean + ((here + after) * weight).sum(axis=-2) / (3 * weight.sum(axis=-2) + 1e-18)
    return centre


def rotation(angle: float) -> Floats:
    """`points @ rotation(angle)` turns row vectors anticlockwise."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]])


def arc_length(polyline: Floats) -> float:
    return float(np.linalg.norm(np.diff(polyline, axis=0), axis=1).sum())


def resample(polyline: Floats, count: int) -> Floats:
    """`count` points at equal distances along a polyline, its ends included."""
    along = np.concatenate([[0], np.linalg.norm(np.diff(polyline, axis=0), axis=1).cumsum()])
    wanted = np.linspace(0, along[-1], count)
    return np.stack([np.interp(wanted, along, polyline[:, axis]) for axis in (0, 1)], axis=1)


def polyline_distance(points: Floats, polyline: Floats) -> Floats:
    """The distance of (..., 2) points from the nearest point of a polyline."""
    (x0, y0), (ex, ey) = polyline[:-1].T[..., None], np.diff(polyline, axis=0).T[..., None]
    dx, dy = points[..., 0].ravel() - x0, points[..., 1].ravel() - y0
    along = np.clip((dx * ex + dy * ey) / (ex * ex + ey * ey + 1e-18), 0, 1)
    squared = ((dx - along * ex) ** 2 + (dy - along * ey) ** 2).min(axis=0)
    distance: Floats = np.sqrt(squared).reshape(points.shape[:-1])
    return distance


def signed_distance(points: Floats, polygon: Floats) -> Floats:
    """The distance of (..., 2) points from a polygon's boundary, negative inside."""
    ring = np.concatenate([polygon, polygon[:1]])
    (x0, y0), (x1, y1) = ring[:-1].T[..., None], ring[1:].T[..., None]
    x, y = points[..., 0].ravel(), points[..., 1].ravel()
    crossings = ((y0 > y) != (y1 > y)) & (((x1 - x0) * (y - y0) > (x - x0) * (y1 - y0)) == (y1 > y0))
    inside = np.logical_xor.reduce(crossings).reshape(points.shape[:-1])
    distance: Floats = polyline_distance(points, ring) * np.where(inside, -1, 1)
    return distance
