"""A solid, known by points on its surface, as the convex pieces that MuJoCo collides."""

import numpy as np
from scipy.spatial import ConvexHull

from keyplan.core.arrays import Floats

HOLLOW_M = 0.0015
"""How deep in its piece's hull the surface may lie."""
SMALLEST_M, FEWEST_POINTS = 0.014, 12
PROBES, BUILDERS = 150, 600
"""How many of a piece's points are tried for depth, and how many make the hull that they are tried in."""


def convex_pieces(points: Floats) -> list[ConvexHull]:
    """Halves a piece across its longest axis until it is convex, or small. `points` are in no particular order."""
    rng = np.random.default_rng(0)
    pending, pieces = [points + rng.uniform(-1e-4, 1e-4, points.shape)], []
    while pending:
        piece = pending.pop()
        centred = piece - piece.mean(axis=0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        lower = along < (along.min() + along.max()) / 2
        small = np.ptp(along) < SMALLEST_M or len(piece) < 2 * FEWEST_POINTS
        if small or _is_convex(piece):
            pieces.append(ConvexHull(piece))
        else:
            pending += [half for half in (piece[lower], piece[~lower]) if len(half) >= 4]
    return pieces


def _is_convex(points: Floats) -> bool:
    facets = ConvexHull(points[:BUILDERS]).equations
    depths = -(points[:PROBES] @ facets[:, :3].T + facets[:, 3]).max(axis=1)
    return bool(np.mean(depths > HOLLOW_M) < 0.03)
