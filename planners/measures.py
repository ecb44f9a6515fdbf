"""Aims as flat arrays, and the compiled code that says by how many metres a state misses each part of each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import compiled, kernel
from keyplan.dynamics.contact import nearest
from keyplan.dynamics.correction import middle, turn_between
from keyplan.dynamics.table import Table

PINS, POSE, STRAIGHT, EACH_IN_AREA, ALL_IN_AREA, COVER, AWAY = range(7)
FORM, FIRST, END, ORIGIN, FIRST_PLACE, END_PLACE, FIRST_PART, END_PART = range(8)
NO_PLACES = np.zeros((0, 2))
SIZES = 6
HOOK = 1.0
"""A camera sees a hook in a rope's last two links as about half as sharp, so its slack counts this much more."""


class Spots:
    """Numbers the places that aims look at: a state's points, and then weighted sums of earlier spots."""

    def __init__(self, table: Table) -> None:
        self.table, self.count = table, len(table.points)
        self.terms, self.shares, self.ends = list[int](), list[float](), [0]
        self._means = dict[tuple[str, ...], int]()
        self.zero = self.blend([], [])
        self.centres = {name: self.blend(self.of(name), blend.tolist()) for name, blend in table.centre_blends.items()}

    def blend(self, spots: Sequence[int], weights: Sequence[float]) -> int:
        self.terms += spots
        self.shares += weights
        self.ends.append(len(self.terms))
        self.count += 1
        return self.count - 1

    def means(self, groups: Sequence[Sequence[int]]) -> range:
        for group in groups:
            self.blend(group, [1 / len(group)] * len(group))
        return range(self.count - len(groups), self.count)

    def of(self, object_id: str) -> range:
        return range(self.table.spans[object_id].start, self.table.spans[object_id].stop)

    def handles(self, object_id: str) -> range:
        """What must be in place: a piece's centre, or all the points of anything else."""
        centre = self.centres[object_id]
        return range(centre, centre + 1) if self.table.by_id[object_id].is_polygon else self.of(object_id)

    def middle(self, group: tuple[str, ...]) -> int:
        if group not in self._means:
            self._means[group] = self.means([[spot for name in group for spot in self.handles(name)]])[0]
        return self._means[group]


class Measure(NamedTuple):
    """One aim, which has a part for each weight. `sizes` and `places` are as its form's function below reads them."""

    form: int
    spots: range
    origin: int
    weights: Sequence[float]
    sizes: Sequence[float]
    places: Floats = NO_PLACES
    spare: float = 0.0
    """The share of its parts that may stay unmet."""


class Measures(NamedTuple):
    aims: Ints
    """By the column names above."""
    sizes: Floats
    places: Floats
    weights: Floats
    terms: Ints
    shares: Floats
    ends: Ints


def pack(measures: Sequence[Measure], spots: Spots) -> Measures:
    rows, place, part = [], 0, 0
    for one in measures:
        ends = place + len(one.places), part + len(one.weights)
        rows.append((one.form, one.spots.start, one.spots.stop, one.origin, place, ends[0], part, ends[1]))
        place, part = ends
    return Measures(
        aims=np.array(rows, np.int64).reshape(-1, END_PART + 1),
        sizes=np.array([[*one.sizes, *[0.0] * (SIZES - len(one.sizes))] for one in measures], float).reshape(-1, SIZES),
        places=np.ascontiguousarray(np.concatenate([NO_PLACES, *(one.places for one in measures)])),
        weights=np.array([weight for one in measures for weight in one.weights], float),
        terms=np.array(spots.terms, np.int64),
        shares=np.array(spots.shares, float),
        ends=np.array(spots.ends, np.int64),
    )


@kernel
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def _pose(points: Floats, x: float, y: float, target: Floats, sizes: Floats, metres: Floats) -> None:
    """Sizes: the target's centre (2), the tolerance, the tolerance in radians, and the metres in a radian."""
    metres[0] = length(x - sizes[0], y - sizes[1]) - sizes[2]
    metres[1] = sizes[4] * (abs(turn_between(target, points)) - sizes[3])


@kernel
def _straight(points: Floats, sizes: Floats, metres: Floats) -> None:
    """Parts: slack, want of room, the worst point, then each. Sizes: the workspace (4), length and tolerance."""
    (x, y), last = middle(points), len(points) - 1
    xy = xx = along = worst = 0.0
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        xy, xx = xy + 2 * dx * dy, xx + dx * dx - dy * dy
        along += length(points[i, 0] - points[max(i - 1, 0), 0], points[i, 1] - points[max(i - 1, 0), 1])
    angle = math.atan2(xy, xx) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    for i in range(len(points)):
        aside = abs((points[i, 0] - x) * sin - (points[i, 1] - y) * cos)
        metres[3 + i], worst = aside - sizes[5], max(worst, aside)
    slack = 0.965 * along - length(points[last, 0] - points[0, 0], points[last, 1] - points[0, 1])
    for k in range(4 if last > 5 else 0):
        i = k if k < 2 else last - 4 + k
        dx, dy = points[i + 1, 0] - points[i, 0], points[i + 1, 1] - points[i, 1]
        slack += HOOK * (length(dx, dy) - abs(dx * cos + dy * sin))
    room_x = min(x - sizes[0], sizes[2] - x) - abs(cos) * sizes[4] / 2
    room_y = min(y - sizes[1], sizes[3] - y) - abs(sin) * sizes[4] / 2
    metres[0], metres[1], metres[2] = slack, min(0.025 - min(room_x, room_y), 5 * slack), worst - sizes[5]


@kernel
def _beyond(x: float, y: float, outline: Floats, sizes: Floats) -> float:
    """Sizes: whether the outline is filled, 1 to be inside it or -1 to be outside, and metres to add."""
    if len(outline) == 1:
        return float(sizes[1] * length(x - outline[0, 0], y - outline[0, 1]) + sizes[2])
    span, least = len(outline) if sizes[0] else 2, math.inf
    for i in range(len(outline) - span + 1):
        least = min(least, nearest(outline, i, i + span, x, y)[0])
    return float(sizes[1] * least + sizes[2])


@kernel
def _in_area(points: Floats, x: float, y: float, outline: Floats, sizes: Floats, metres: Floats, each: bool) -> None:
    """Parts: each point; or the worst and the mean."""
    worst, total = -math.inf, 0.0
    for i in range(len(points)):
        beyond = _beyond(points[i, 0] - x, points[i, 1] - y, outline, sizes)
        worst, total = max(worst, beyond), total + beyond
        if each:
            metres[i] = beyond
    if not each:
        metres[0], metres[1] = worst, total / len(points)


@kernel
def _part(form: int, i: int, points: Floats, x: float, y: float, places: Floats, size: float) -> float:
    """Part `i` of a form whose one size is a tolerance or a distance."""
    if form == PINS:
        return length(points[i, 0] - places[i, 0], points[i, 1] - places[i, 1]) - size
    if form == AWAY:
        return max(size - length(points[i, 0] - x, points[i, 1] - y), -0.03)
    least = math.inf
    for j in range(len(points)):
        least = min(least, (points[j, 0] - places[i, 0]) ** 2 + (points[j, 1] - places[i, 1]) ** 2)
    return math.sqrt(least) - size


@kernel
def measure(measures: Measures, spots: Floats, metres: Floats) -> None:
    """Given a state at the start of `spots`, fill in the rest, and each part's metres beyond its tolerance."""
    ends, first = measures.ends, len(spots) + 1 - len(measures.ends)
    for spot in range(len(ends) - 1):
        x = y = 0.0
        for term in range(ends[spot], ends[spot + 1]):
            x += measures.shares[term] * spots[measures.terms[term], 0]
            y += measures.shares[term] * spots[measures.terms[term], 1]
        spots[first + spot, 0], spots[first + spot, 1] = x, y
    for number in range(len(measures.aims)):
        aim, sizes = measures.aims[number], measures.sizes[number]
        points, x, y = spots[aim[FIRST] : aim[END]], spots[aim[ORIGIN], 0], spots[aim[ORIGIN], 1]
        places, parts = measures.places[aim[FIRST_PLACE] : aim[END_PLACE]], metres[aim[FIRST_PART] : aim[END_PART]]
        if aim[FORM] == POSE:
            _pose(points, x, y, places, sizes, parts)
        elif aim[FORM] == STRAIGHT:
            _straight(points, sizes, parts)
        elif aim[FORM] == EACH_IN_AREA or aim[FORM] == ALL_IN_AREA:
            _in_area(points, x, y, places, sizes, parts, aim[FORM] == EACH_IN_AREA)
        else:
            for i in range(len(parts)):
                parts[i] = _part(aim[FORM], i, points, x, y, places, sizes[0])


@compiled
def _measure(measures: Measures, spots: Floats, metres: Floats) -> None:
    measure(measures, spots, metres)


def misses(measures: Measures, state: Floats) -> list[Floats]:
    """For each aim, its parts' metres beyond tolerance in one state; negative where they are met."""
    spots, metres = np.empty((len(state) + len(measures.ends) - 1, 2)), np.empty(len(measures.weights))
    spots[: len(state)] = state
    _measure(measures, spots, metres)
    return [metres[first:end] for first, end in measures.aims[:, FIRST_PART:].tolist()]
