"""The last stage of a search: pick a few distinct strokes, and judge each under other physics."""

import math

from keyplan.core.arrays import Floats
from keyplan.dynamics.bodies import Bodies
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.contact import nearest
from keyplan.planners.attempts import TRAVEL
from keyplan.planners.cost import inset
from keyplan.planners.measures import length

DISTINCT = 0.006
"""Metres by which the ends of the strokes that are checked must differ."""
FURTHER = 0.015
"""Metres added to a finalist, whose length is chosen again."""
MISPLACED = 0.0015
"""How far aside the tool may be, against an object, when a push is checked."""
HEADROOM, SWERVE = 0.03, 0.2
"""The edge is out of a push's reach if all that it moves ends this far off, plus this share of its way."""
GAIN, STATE = 4, 5
"""The columns of a verdict that follow its stroke."""


@kernel
def _unlike(a: Floats, b: Floats) -> float:
    x, y = a[0] - b[0], a[1] - b[1]
    end = length(x + a[3] * math.cos(a[2]) - b[3] * math.cos(b[2]), y + a[3] * math.sin(a[2]) - b[3] * math.sin(b[2]))
    return length(length(x, y), end)


@entry
def pick_finalists(worker: int, workers: int, strokes: Floats, costs: Floats, finalists: Floats) -> None:
    """The best strokes that differ from one another, and then NaN. It strikes those that it takes out of `costs`."""
    for f in range(len(finalists)):
        best, least = 0, math.inf
        for s in range(len(costs)):
            if costs[s] < least:
                best, least = s, costs[s]
        for k in range(4):
            finalists[f, k] = strokes[best, k] if least < math.inf else math.nan
        for s in range(len(costs)):
            if _unlike(strokes[s], finalists[f]) <= DISTINCT * math.sqrt(f + 1.0):
                costs[s] = math.nan
        finalists[f, 3] += FURTHER


@kernel
def _risky(bodies: Bodies, limits: Floats, stroke: Floats, state: Floats) -> bool:
    """Whether there is any fence, or the edge lies near something that the stroke moves or nearly touches.

    Pieces that slip off the tool here may stay on it under other physics, so a row of them must fit at its end too.
    """
    cos, sin, lane, row = math.cos(stroke[2]), math.sin(stroke[2]), bodies.bound[0] + HEADROOM, 0.0
    for i in range(len(state)):
        x, y, dx, dy = state[i, 0], state[i, 1], bodies.points[i, 0] - stroke[0], bodies.points[i, 1] - stroke[1]
        way, ahead = length(x - bodies.points[i, 0], y - bodies.points[i, 1]), dx * cos + dy * sin
        grazed = abs(dy * cos - dx * sin) < lane and 0 < ahead < stroke[3] + HEADROOM
        if (way > 1e-4 or grazed) and inset(limits, x, y) < HEADROOM + SWERVE * way:
            return True
    for body in range(1, len(bodies.bound)):
        row += 2 * bodies.bound[body] if bodies.mobility[0, body, 1] else 0.0
    cramped = inset(limits, stroke[0] + stroke[3] * cos, stroke[1] + stroke[3] * sin) < HEADROOM + row
    return cramped or len(bodies.fences) > 0


@entry
def vary(
    worker: int, workers: int, bodies: Bodies, limits: Floats, always: bool, states: Floats, tried: Floats
) -> None:
    """After the finalists, `tried` gets them again for each other physics, a little aside; or NaN if none need."""
    for row in range(len(states) + worker, len(tried), workers):
        stroke, state = tried[row % len(states)], states[row % len(states)]
        aside = MISPLACED if row // len(states) % 2 else -MISPLACED
        tried[row, 0], tried[row, 1] = stroke[0] - aside * math.sin(stroke[2]), stroke[1] + aside * math.cos(stroke[2])
        tried[row, 2], tried[row, 3] = stroke[2], math.nan
        if not math.isnan(state[0, 0]) and (always or _risky(bodies, limits, stroke, state)):
            tried[row, 3] = stroke[3]


@kernel
def _complies(bodies: Bodies, limits: Floats, forbidden: float, state: Floats) -> bool:
    """Whether a predicted state leaves all that moved in the workspace, and off the fences kept at `forbidden`."""
    for i in range(len(state)):
        x, y, x0, y0 = state[i, 0], state[i, 1], bodies.points[i, 0], bodies.points[i, 1]
        if max(abs(x - x0), abs(y - y0)) <= 0.001:
            continue
        for axis, (at, began) in enumerate(((x, x0), (y, y0))):
            if not min(limits[axis], began - 0.004) <= at <= max(limits[axis + 2], began + 0.004):
                return False
        for fence in bodies.fences:
            first, end = bodies.first[fence], bodies.first[fence + 1]
            now = nearest(bodies.core, first, end, x, y)[0]
            near = bodies.keep[0, fence] >= forbidden and now < 0.002 + bodies.radius[fence]
            if near and now < nearest(bodies.core, first, end, x0, y0)[0]:
                return False
    return True


@entry
def judge(
    worker: int,
    workers: int,
    bodies: Bodies,
    limits: Floats,
    forbidden: float,
    now: float,
    tried: Floats,
    states: Floats,
    costs: Floats,
    verdicts: Floats,
) -> None:
    """For each finalist a row of its stroke, its mean gain from the cost `now` and its state. Unsafe is a NaN gain."""
    for f in range(worker, len(verdicts), workers):
        total, count = 0.0, 0
        for row in range(f, len(tried), len(verdicts)):
            if row == f or tried[row, 3] > 0:
                total += costs[row] if _complies(bodies, limits, forbidden, states[row]) else math.nan
                count += 1
        for k in range(4):
            verdicts[f, k] = tried[f, k]
        verdicts[f, GAIN] = now - total / count - TRAVEL * tried[f, 3]
        for i in range(states.shape[1]):
            verdicts[f, STATE + 2 * i], verdicts[f, STATE + 2 * i + 1] = states[f, i, 0], states[f, i, 1]
