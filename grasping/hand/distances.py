"""How far the hand's solids are from points and from a table. Negative inside."""

import numba
import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.grasping.hand.model import Solids

CONTACT_M = 0.004
"""Anything nearer than this is touched."""


def nearest(solids: Solids, points: Floats) -> tuple[Floats, Ints]:
    """For each solid, the distance to the nearest point and that point's index. With no points, infinity."""
    found: tuple[Floats, Ints] = _nearest(*(np.ascontiguousarray(array, np.float64) for array in (*solids, points)))
    return found


def gap(solids: Solids, points: Floats) -> float:
    return float(nearest(solids, points)[0].min())


def height(solids: Solids, plane: Floats | None) -> float:
    """Of the lowest point, above the plane (a, b, c, d)."""
    if plane is None:
        return np.inf
    reach = (np.abs(plane[:3] @ solids.axes) * solids.halves).sum(axis=1) + solids.radii
    return float((solids.centres @ plane[:3] + plane[3] - reach).min())


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _nearest(centres: Floats, axes: Floats, halves: Floats, radii: Floats, points: Floats) -> tuple[Floats, Ints]:
    distances, indices = np.full(len(radii), np.inf), np.zeros(len(radii), np.int64)
    for n in range(len(radii)):
        a, best = axes[n], np.inf
        for k in range(len(points)):
            x, y, z = points[k, 0] - centres[n, 0], points[k, 1] - centres[n, 1], points[k, 2] - centres[n, 2]
            u = abs(x * a[0, 0] + y * a[1, 0] + z * a[2, 0]) - halves[n, 0]
            v = abs(x * a[0, 1] + y * a[1, 1] + z * a[2, 1]) - halves[n, 1]
            w = abs(x * a[0, 2] + y * a[1, 2] + z * a[2, 2]) - halves[n, 2]
            signed_square = max(u, 0.0) ** 2 + max(v, 0.0) ** 2 + max(w, 0.0) ** 2 - min(max(u, v, w), 0.0) ** 2
            if signed_square < best:
                best, indices[n] = signed_square, k
        distances[n] = np.sign(best) * np.sqrt(abs(best)) - radii[n]
    return distances, indices
