"""How points, (N, 3), are spread: along which axes, and how densely."""

import numpy as np
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.shape import POINTS


def principal_axes(points: Floats) -> Floats:
    """Rows, from the direction of most spread to that of least."""
    return np.asarray(np.linalg.eigh(np.cov(points.T))[1].T[::-1])


def thinned(points: Floats, spacing: float) -> Floats:
    """One point of each cube of that size, or of larger cubes where there would be more than `POINTS`."""
    while len(points):
        cells = ((points - points.min(axis=0)) / spacing).astype(int)
        points = points[np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_index=True)[1]]
        if len(points) <= POINTS:
            break
        spacing *= 1.05 * np.sqrt(len(points) / POINTS)
    return points


def without_strays(points: Floats) -> Floats:
    """Less a scan's outliers: points whose neighbours are over 1 cm off, and far beyond nearly all others'."""
    reach = KDTree(points, balanced_tree=False).query(points, [4])[0][:, 0]
    return np.asarray(points[reach <= max(0.01, 3 * np.percentile(reach, 95))])
