"""A shape as the networks see it: evenly spread points along its principal axes, whatever way it lay."""

from typing import NamedTuple

import numba
import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.grasping.hand.spread import principal_axes

SIZE = 1024
POOL = 4096
UNIT_M = 0.05
FLIPS = np.array([np.diag(signs) for signs in ([1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1])], float)
"""The four rotations that principal axes leave open."""


class Cloud(NamedTuple):
    """`points` are those at `indices`, in units of UNIT_M. Every leading run of them is itself evenly spread.

    The columns of `axes`, and `centre`, place the cloud's frame in the shape's.
    """

    points: Floats
    indices: Ints
    axes: Floats
    centre: Floats

    def local(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.axes / UNIT_M

    def outer(self, points: Floats) -> Floats:
        return points * UNIT_M @ self.axes.T + self.centre

    def plane(self, table: Floats | None) -> Floats:
        """The table in this frame, or zeros."""
        if table is None:
            return np.zeros(4)
        return np.append(table[:3] @ self.axes, (table[:3] @ self.centre + table[3]) / UNIT_M)

    def flipped(self, flip: Floats) -> "Cloud":
        return self._replace(points=self.points @ flip, axes=self.axes @ flip)


def cloud_of(points: Floats) -> Cloud:
    pool = np.random.default_rng(0).permutation(len(points))[:POOL]
    indices = pool[_farthest(np.ascontiguousarray((points[pool] - points[0]).T, np.float32), SIZE)]
    centre = points[indices].mean(axis=0)
    axes = principal_axes(points[indices]).T
    axes = axes * np.sign(np.linalg.det(axes))
    return Cloud((points[indices] - centre) @ axes / UNIT_M, indices, axes, centre)


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _farthest(columns: Floats, count: int) -> Ints:
    """Each is the point that is farthest from all before it."""
    x, y, z = columns[0], columns[1], columns[2]
    chosen, apart = np.zeros(count, np.int64), np.full(len(x), np.inf, np.float32)
    for n in range(1, count):
        a, b, c = x[chosen[n - 1]], y[chosen[n - 1]], z[chosen[n - 1]]
        for k in range(len(x)):
            apart[k] = min(apart[k], (x[k] - a) ** 2 + (y[k] - b) ** 2 + (z[k] - c) ** 2)
        chosen[n] = apart.argmax()
    return chosen
