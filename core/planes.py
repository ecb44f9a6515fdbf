"""Finding the table among measured points. A plane is (a, b, c) with z = a x + b y + c, in metres."""

import numpy as np

from keyplan.core.arrays import Floats, Mask

CANDIDATES = 96
BAND_M = 0.005
"""How far from a plane a point still lies on it, for each metre of distance from the camera (and no less)."""
NEARBY_M = 0.1


def fit_table(points: Floats, distance: float, expected_z: float | None = None) -> tuple[Floats, Mask]:
    """The plane on which most of the (N, 3) points rest, and which of them lie on it. The same points give the same.

    Points near the middle count most, so that a work board wins over the bench around it. Where the table's
    height is roughly known, a plane there is preferred to a larger one elsewhere, such as the floor.
    """
    band = BAND_M * max(distance, 1.0)
    design, z = np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2]
    triples = np.random.default_rng(0).integers(len(points), size=(CANDIDATES, 3))
    planes = (np.linalg.pinv(design[triples]) @ z[triples][..., None])[..., 0]
    off_centre = np.linalg.norm(points[::3, :2] - np.median(points[:, :2], axis=0), axis=1)
    weights = 1 / (1 + (off_centre / np.median(off_centre)) ** 2)
    score = (abs(z[::3] - planes @ design[::3].T) < band) @ weights / weights.sum()
    if expected_z is not None:
        score += (score > 0.2) & (abs(planes @ design.mean(axis=0) - expected_z) < NEARBY_M)
    plane: Floats = planes[score.argmax()]
    for _ in range(8):
        residual = z - design @ plane
        width = float(np.clip(5 * np.median(abs(residual[abs(residual) < 2 * band])), band / 4, 2 * band))
        weighted = design.T * np.maximum(1 - (residual / width) ** 2, 0) ** 2
        plane = np.linalg.lstsq(weighted @ design, weighted @ z)[0]
    return plane, abs(z - design @ plane) < 3 * band
