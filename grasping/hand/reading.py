"""From a shape's file to points on its surface. Whatever cannot be a thing for one hand, in metres, is refused."""

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.core.errors import InputError
from keyplan.grasping.hand.formats import invalid, read_geometry
from keyplan.grasping.hand.shape import POINTS, Shape
from keyplan.grasping.hand.spread import principal_axes, thinned

SHORTEST_M, LONGEST_M, THINNEST_M = 0.02, 1.0, 0.0002
FEWEST_POINTS = 200
_UNITS = {"millimetres": 1000, "centimetres": 100}
_EVEN_STEP = np.array([0.7548776662466927, 0.5698402909980532])
"""Its multiples, modulo 1, fill a square with no clumps or gaps."""


def read_shape(data: bytes) -> Shape:
    """In the file's own frame. The same file gives the same points, in no order. Raises InputError."""
    vertices, faces = read_geometry(data)
    used = vertices[np.bincount(faces.ravel(), minlength=len(vertices)) > 0] if len(faces) else vertices
    if not len(used):
        raise invalid("is empty: the file holds no points and no faces.")
    if broken := int((~np.isfinite(used)).any(axis=1).sum()):
        raise invalid(f"has {broken:,} points that are NaN or infinite. Remove them.")
    if np.abs(used).max() > 1e9:
        raise invalid(f"has a coordinate of {np.abs(used).max():.3g}, so it is damaged or not in metres.")
    points = _over_faces(vertices, faces) if len(faces) else _cloud(vertices)
    _check_size(np.ptp((points - points[0]) @ principal_axes(points).T, axis=0))
    return Shape(np.random.default_rng(0).permutation(points))


def _over_faces(vertices: Floats, faces: Ints) -> Floats:
    """Each triangle gets its share of the points by area."""
    a, b, c = (vertices[corner] for corner in faces.T)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).cumsum()
    if not areas[-1]:
        raise invalid("is degenerate: none of its faces has any area.")
    steps = np.arange(POINTS) + 0.5
    on = np.searchsorted(areas, steps / POINTS * areas[-1])
    along = steps[:, None] * _EVEN_STEP % 1
    along = np.where(along.sum(axis=1, keepdims=True) > 1, 1 - along, along)
    return np.asarray(a[on] + along[:, :1] * (b[on] - a[on]) + along[:, 1:] * (c[on] - a[on]))


def _cloud(points: Floats) -> Floats:
    if len(points) > POINTS and (size := np.ptp(points, axis=0).max()):
        points = thinned(points, size / 500)
    distinct = np.unique(points, axis=0)
    if len(distinct) < FEWEST_POINTS:
        cause = f"has too few points: {len(distinct)} that differ, and no faces"
        raise invalid(f"{cause}. Send at least {FEWEST_POINTS}, or a mesh.")
    return distinct


def _check_size(sides: Floats) -> None:
    """`sides` are along the shape's own axes, so that its orientation does not matter."""
    longest, size = sides.max(), " x ".join(f"{float(format(side, '.3g')):g}" for side in sorted(sides, reverse=True))
    if longest > LONGEST_M:
        units = [unit for unit, factor in _UNITS.items() if 2.5 * SHORTEST_M <= longest / factor <= LONGEST_M]
        divisors = " or ".join(str(_UNITS[unit]) for unit in units)
        guess = f"It is probably in {' or '.join(units)}: divide it by {divisors} to get metres."
        remedy = guess if units else "Send one thing that a hand can hold, in metres, not millimetres or inches."
        raise InputError("invalid_scale", f"The shape measures {size}, over the limit of {LONGEST_M:g} m. {remedy}")
    if longest < SHORTEST_M:
        cause = f"The shape is too small: it measures {size} m, and a hand needs at least {SHORTEST_M:g} m"
        raise InputError("invalid_scale", f"{cause}. Check that it is in metres.")
    if sides.min() < THINNEST_M:
        raise invalid(f"is flat: it measures {size} m. Send a solid, at least {THINNEST_M * 1000:g} mm thick.")
