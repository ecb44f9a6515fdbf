"""Tries strokes: makes each one possible, sweeps it, and cuts it where the cost is least."""

import math
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.view import View
from keyplan.dynamics.bodies import Bodies, under
from keyplan.dynamics.clearance import land, trespass
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.contact import nearest
from keyplan.dynamics.sweep import Work, advance, begin, own, record, rest
from keyplan.planners.cost import Prices, Sheet, copy_points, price

LONGEST = 0.40
"""Metres of one stroke."""
TRAVEL = 0.004
"""The cost of a metre of stroke, which only breaks ties."""
_SIDE = np.linspace(0, 1, 8, endpoint=False)[:, None]
_BORDER = np.concatenate([_SIDE * [1, 0], _SIDE * [0, 1] + [1, 0], 1 - _SIDE * [1, 0], [0, 1] - _SIDE * [0, 1]])


class Leeway(NamedTuple):
    """Where the tool may go."""

    limits: Floats
    """Low x, low y, high x and high y."""
    seen: Floats
    """The picture's border on the table. The tool comes down only where it is known to be clear."""
    landing: float


def leeway(view: View, landing: float) -> Leeway:
    (x0, x1), (y0, y1) = view.workspace.x, view.workspace.y
    limits = np.array([x0 + 0.002, y0 + 0.002, x1 - 0.002, y1 - 0.002])
    return Leeway(limits, np.ascontiguousarray(view.to_table(_BORDER * np.subtract(view.size, 1))), landing)


@kernel
def _fit(bodies: Bodies, work: Work, leeway: Leeway, stroke: Floats) -> None:
    """Begin a stroke where it lands clear, and cut it to end in the workspace; NaN if it starts outside or unseen."""
    rest(bodies, work)
    if not stroke[3] > 0:
        stroke[3] = math.nan
        return
    land(bodies, work.motion, stroke, leeway.landing)
    room = LONGEST if nearest(leeway.seen, 0, len(leeway.seen), stroke[0], stroke[1])[0] < 0 else 0.0
    for axis, ahead in enumerate((math.cos(stroke[2]), math.sin(stroke[2]))):
        below, above = stroke[axis] - leeway.limits[axis], leeway.limits[axis + 2] - stroke[axis]
        room = min(room, (above if ahead > 0 else below) / (abs(ahead) + 1e-12)) if min(below, above) > 0 else 0.0
    stroke[3] = min(stroke[3], room) if room > 0.002 and stroke[3] > 0.002 else math.nan


@entry
def fit_all(worker: int, workers: int, bodies: Bodies, works: Work, leeway: Leeway, strokes: Floats) -> None:
    for s in range(worker, len(strokes), workers):
        _fit(under(bodies, 0), own(works, worker), leeway, strokes[s])


@entry
def try_all(
    worker: int,
    workers: int,
    bodies: Bodies,
    works: Work,
    leeway: Leeway,
    prices: Prices,
    sheet: Sheet,
    longest_step: float,
    patience: float,
    strokes: Floats,
    costs: Floats,
    states: Floats,
) -> None:
    """Fit each stroke and cut it to its best length, with that length's cost and state; NaN if it moves nothing.

    A stroke ends at a trespass, or once its cost has risen by `patience` from its least.
    """
    one, work, spots = under(bodies, 0), own(works, worker), sheet.spots[worker]
    for s in range(worker, len(strokes), workers):
        _fit(one, work, leeway, strokes[s])
        least, best = math.inf, math.nan
        steps, step, cos, sin = begin(one, work, strokes[s], longest_step) if strokes[s, 3] > 0 else (0, 0.0, 0.0, 0.0)
        for done in range(1, steps + 1):
            moved = advance(one, work, step, cos, sin)
            if trespass(one, work.motion, done * step):
                break
            if moved:
                record(one, work.motion, spots)
                cost = price(prices, spots, sheet.metres[worker]) + TRAVEL * done * step
                if cost < least:
                    least, best = cost, done * step
                    copy_points(spots, len(one.points), states[s])
                elif cost > least + patience:
                    break
        strokes[s, 3], costs[s] = best, least if best > 0 else math.nan
        for i in range(0 if best > 0 else len(one.points)):
            states[s, i, 0] = states[s, i, 1] = math.nan


@entry
def add_travel(worker: int, workers: int, strokes: Floats, priced: Floats, costs: Floats) -> None:
    for s in range(worker, len(strokes), workers):
        costs[s] = priced[s] + TRAVEL * strokes[s, 3]
