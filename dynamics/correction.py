"""Applies a network's residuals to swept states."""

import math

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.graphs import Subject


@kernel
def middle(points: Floats) -> tuple[float, float]:
    x = y = 0.0
    for i in range(len(points)):
        x, y = x + points[i, 0], y + points[i, 1]
    return x / len(points), y / len(points)


@kernel
def turn_between(shape: Floats, moved: Floats) -> float:
    """The angle through which `shape` turns to lie nearest `moved`."""
    x, y = middle(shape)
    cross = dot = 0.0
    for i in range(len(shape)):
        cross += (shape[i, 0] - x) * moved[i, 1] - (shape[i, 1] - y) * moved[i, 0]
        dot += (shape[i, 0] - x) * moved[i, 0] + (shape[i, 1] - y) * moved[i, 1]
    return math.atan2(cross, dot)


@kernel
def _make_rigid(shape: Floats, moved: Floats) -> None:
    (x0, y0), (x1, y1), turn = middle(shape), middle(moved), turn_between(shape, moved)
    cos, sin = math.cos(turn), math.sin(turn)
    for i in range(len(shape)):
        x, y = shape[i, 0] - x0, shape[i, 1] - y0
        moved[i, 0], moved[i, 1] = x1 + cos * x - sin * y, y1 + sin * x + cos * y


@entry
def add_residuals(
    worker: int,
    workers: int,
    subject: Subject,
    strokes: Floats,
    starts: Ints,
    points: Ints,
    local: Floats,
    states: Floats,
) -> None:
    """`local` is each node's residual in the tool's frame. Rigid objects keep their shape."""
    for s in range(worker, len(states), workers):
        cos, sin = math.cos(strokes[s, 2]), math.sin(strokes[s, 2])
        for n in range(starts[s], starts[s + 1]):
            if points[n] >= 0:
                states[s, points[n], 0] += cos * local[n, 0] - sin * local[n, 1]
                states[s, points[n], 1] += sin * local[n, 0] + cos * local[n, 1]
        for thing in range(len(subject.spans) if subject.rigid else 0):
            first, end = subject.spans[thing, 0], subject.spans[thing, 1]
            _make_rigid(subject.before[first:end], states[s][first:end])
