"""A first guess at what a board gains on pieces and grains: all in its lane is carried along, and nothing else moves.

It costs a thousandth of a sweep, so many proposals can be ranked by it and only a few swept.
"""

import math

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.core.setup import Tool
from keyplan.dynamics.compiled import compiled
from keyplan.planners.aims import Within
from keyplan.planners.measures import length
from keyplan.planners.objective import Objective

LENGTHS = (0.4, 0.55, 0.7, 0.85, 1.0)
"""The shares of a stroke's length that are tried."""
ALIKE = 0.03
"""Strokes are alike if their starts, and their ways over 10 cm, differ by less than this many metres."""


def ploughs(objective: Objective, tool: Tool) -> bool:
    """Whether the guess serves: a board gathers pieces or grains in one area."""
    first, things = objective.aims[0], objective.table.by_id
    one_area = isinstance(first, Within) and all(
        isinstance(aim, Within) and aim.area is first.area and things[aim.object].kind != "rope"
        for aim in objective.aims
    )
    return bool(tool.half_width) and one_area


@compiled
def _gain(stroke: Floats, half_width: float, places: Floats, wanted: Floats, gains: Floats) -> float:
    """The most by which the sum of squared distances to go falls."""
    cos, sin = math.cos(stroke[2]), math.sin(stroke[2])
    gains[:] = 0.0
    for i in range(len(places)):
        x, y = places[i, 0] - stroke[0], places[i, 1] - stroke[1]
        ahead, to_go = x * cos + y * sin, (wanted[i, 0] - places[i, 0]) * cos + (wanted[i, 1] - places[i, 1]) * sin
        if abs(y * cos - x * sin) < half_width and ahead > -0.01:
            for k in range(len(LENGTHS)):
                carried = max(LENGTHS[k] * stroke[3] - ahead, 0.0)
                gains[k] += carried * (2 * to_go - carried)
    return float(gains.max())


@compiled
def _choose(strokes: Floats, half_width: float, places: Floats, wanted: Floats, chosen: Ints) -> None:
    gains, scratch = np.empty(len(strokes)), np.empty(len(LENGTHS))
    for s in range(len(strokes)):
        gains[s] = _gain(strokes[s], half_width, places, wanted, scratch)
    for k in range(len(chosen)):
        best = chosen[k] = gains.argmax()
        for s in range(len(strokes)):
            apart = length(strokes[s, 0] - strokes[best, 0], strokes[s, 1] - strokes[best, 1])
            if length(apart, 0.2 * math.sin((strokes[s, 2] - strokes[best, 2]) / 2)) < ALIKE:
                gains[s] -= 1e6 if s == best else 1e3


def shortlist(strokes: Floats, objective: Objective, tool: Tool, count: int) -> Floats:
    """The most promising strokes that are not alike."""
    chosen = np.empty(count, np.int64)
    _choose(strokes, tool.half_width, *objective.all_pulls, chosen)
    return strokes[chosen]
