"""The cost of a state, in metres, compiled so that a sweep can price every step of a stroke."""

import math
from typing import NamedTuple

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.device import Device
from keyplan.planners.measures import END_PART, FIRST_PART, Measures, length, measure
from keyplan.planners.routes import CELL

COMFORT = 0.005
"""The cost keeps falling steeply until an aim is met with this many metres to spare."""
FINISH = 0.015
"""What it is worth to meet an aim, beyond the distance gained."""
EDGE = 0.025
"""Nearer than this to the workspace's edge, the tool cannot get behind an object."""
PILE_WEIGHT = 3.0
"""A whole pile weighs as much in the cost as this many pieces."""


class Prices(NamedTuple):
    measures: Measures
    journeys: Ints
    """For each aim: its map of detours or -1, the first and end spot that travel, and whether they are a pile."""
    detours: Floats
    limits: Floats
    """The workspace: low x, low y, high x and high y. The maps begin at its low corner."""
    start: Floats
    edge: Floats
    """Each point's weight in the price on nearing the edge."""
    staying: Floats
    """Each point's weight in the price on moving bystanders."""


class Sheet(NamedTuple):
    """Working memory, with a row for each worker."""

    spots: Floats
    metres: Floats


def sheet_for(prices: Prices, device: Device, workers: int) -> Sheet:
    spots = len(prices.start) + len(prices.measures.ends) - 1
    return Sheet(device.empty((workers, spots, 2)), device.empty((workers, len(prices.measures.weights))))


@kernel
def _detour(extra: Floats, x: float, y: float) -> float:
    """Between the cells of a map, at a place measured from its corner."""
    u, v = min(max(x / CELL, 0.0), extra.shape[0] - 1.000001), min(max(y / CELL, 0.0), extra.shape[1] - 1.000001)
    i, j = int(u), int(v)
    low, high = extra[i, j] + (v - j) * (extra[i, j + 1] - extra[i, j]), extra[i + 1, j]
    return float(low + (u - i) * (high + (v - j) * (extra[i + 1, j + 1] - high) - low))


@kernel
def _detours(prices: Prices, journey: Ints, spots: Floats, metres: Floats) -> float:
    """What an object still has to go round. That fades out as its aim is met."""
    total, worst, count = 0.0, -COMFORT, journey[2] - journey[1]
    for part in metres:
        worst = max(worst, part)
    for i in range(count):
        x, y = spots[journey[1] + i, 0] - prices.limits[0], spots[journey[1] + i, 1] - prices.limits[1]
        short = max((metres[i] if len(metres) == count else worst) + COMFORT, 0.0)
        total += _detour(prices.detours[journey[0]], x, y) * min(short / 0.02, 1.0)
    return float(total / count * (PILE_WEIGHT if journey[3] else 1.0))


@kernel
def inset(limits: Floats, x: float, y: float) -> float:
    """How far inside low x, low y, high x and high y a place lies."""
    return float(min(min(x - limits[0], limits[2] - x), min(y - limits[1], limits[3] - y)))


@kernel
def _side_effects(prices: Prices, spots: Floats) -> float:
    total = worst = 0.0
    for i in range(len(prices.start)):
        x, y = spots[i, 0], spots[i, 1]
        over = EDGE - inset(prices.limits, x, y)
        if over > 0 and prices.edge[i]:
            total, worst = total + 0.3 * over * prices.edge[i], max(worst, over)
        if prices.staying[i]:
            moved = length(x - prices.start[i, 0], y - prices.start[i, 1])
            total += prices.staying[i] * (moved + min(10 * moved, 0.02))
    return total + 0.6 * worst


@kernel
def price(prices: Prices, spots: Floats, metres: Floats) -> float:
    """Of the state at the start of `spots`."""
    measures, total = prices.measures, _side_effects(prices, spots)
    measure(measures, spots, metres)
    for part in range(len(metres)):
        short = max(metres[part] + COMFORT, 0.0)
        near = 0.1 * max(metres[part] + 0.03, 0.0) + FINISH * min(short / COMFORT / 2, 1.0)
        total += measures.weights[part] * (short + near)
    for aim in range(len(measures.aims)):
        if prices.journeys[aim, 0] >= 0:
            parts = metres[measures.aims[aim, FIRST_PART] : measures.aims[aim, END_PART]]
            total += _detours(prices, prices.journeys[aim], spots, parts)
    return total


@kernel
def copy_points(source: Floats, count: int, target: Floats) -> None:
    for i in range(count):
        target[i, 0], target[i, 1] = source[i, 0], source[i, 1]


@entry
def _price_all(worker: int, workers: int, prices: Prices, sheet: Sheet, states: Floats, costs: Floats) -> None:
    for s in range(worker, len(states), workers):
        costs[s] = math.nan
        if not math.isnan(states[s, 0, 0]):
            copy_points(states[s], len(prices.start), sheet.spots[worker])
            costs[s] = price(prices, sheet.spots[worker], sheet.metres[worker])


def costs_of(prices: Prices, states: Floats, device: Device) -> Floats:
    """One for each of (M, P, 2) states; NaN for a state that is."""
    workers, costs = device.workers(len(states), 0), device.empty((len(states),))
    device.launch(_price_all, workers, prices, sheet_for(prices, device, workers), states, costs)
    priced: Floats = costs
    return priced
