"""Strokes worth trying: each starts behind a badly placed part of an object and heads roughly for its goal."""

import math

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.setup import Tool
from keyplan.dynamics.compiled import entry
from keyplan.dynamics.device import Device
from keyplan.planners.aims import lengths
from keyplan.planners.objective import Objective
from keyplan.planners.resampling import resample

SPREADS, SPREAD_SHARES = np.array([0.02, 0.15, 0.5, 1.5]), np.array([0.15, 0.35, 0.3, 0.2])
"""Radians by which headings scatter, and how often."""


def _starts(objective: Objective, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Places on the objects, drawn by how far they have to go, and the way for each."""
    unmet, table, needs = {id(aim) for aim in objective.unmet}, objective.table, []
    for aim, pull in zip(objective.aims, objective.pulls, strict=True):
        far = lengths(pull.wanted - pull.places) ** 2 + 1e-9
        needs.append(far * ((0.02 + math.sqrt(far.max())) * (1.0 if id(aim) in unmet else 0.02) / far.sum()))
    picks = resample(np.concatenate(needs), count, rng)
    places, wanted = (column[picks] for column in objective.all_pulls)
    ends, (routed, ahead, corner, share) = picks.searchsorted(np.cumsum([*map(len, needs)])), rng.random((4, count, 1))
    for aim, first, end in zip(objective.aims, [0, *ends], ends, strict=False):
        thing, own = table.by_id[aim.object], slice(first, end)
        if end > first and (route := objective.routes.get(aim.object)):
            wanted[own] = np.where(routed[own] < 0.8, route.waypoints(places[own], 4 + 31 * ahead[own, 0]), wanted[own])
        if end > first and thing.is_polygon:
            shift = share[own] ** 2 * (thing.points[(corner[own, 0] * len(thing.points)).astype(int)] - places[own])
            places[own], wanted[own] = places[own] + shift, wanted[own] + shift
    return places, wanted - places


def propose(objective: Objective, tool: Tool, count: int, rng: np.random.Generator) -> Floats:
    """Strokes that begin on an object; the search moves each start back to where the tool can land."""
    places, way = _starts(objective, count, rng)
    stretch, extra, side, wide = rng.random((4, count))
    spread = SPREADS[rng.permutation(resample(SPREAD_SHARES, count, rng))]
    headings = np.arctan2(way[:, 1], way[:, 0]) + spread * rng.standard_normal(count)
    aside = (2 * side - 1) * (tool.half_width + 0.004) * np.where(wide < 0.5, 0.3, 1.1)
    starts = places[:, 0] - aside * np.sin(headings), places[:, 1] + aside * np.cos(headings)
    return np.column_stack([*starts, headings, lengths(way) * (1.1 + 0.3 * stretch) + 0.03 + 0.04 * extra])


@entry
def _perturb(worker: int, workers: int, strokes: Floats, noise: Floats, scale: float, half_width: float) -> None:
    for s in range(worker, len(strokes), workers):
        size, length = scale * (0.3 if noise[s, 4] < 0 else 1.0), strokes[s, 3]
        x = length * math.cos(strokes[s, 2]) + size * (0.004 + 0.12 * length) * noise[s, 2]
        y = length * math.sin(strokes[s, 2]) + size * (0.004 + 0.12 * length) * noise[s, 3]
        for axis in range(2):
            strokes[s, axis] += size * (0.006 + 0.2 * half_width) * noise[s, axis]
        strokes[s, 2], strokes[s, 3] = math.atan2(y, x), math.sqrt(x * x + y * y) + 0.01 + 0.02 * abs(noise[s, 5])


def perturb(strokes: Floats, scale: float, tool: Tool, rng: np.random.Generator, device: Device) -> None:
    """Change strokes to nearby ones, a little longer so that the best length can still be chosen."""
    noise = device.put(rng.standard_normal((len(strokes), 6)))
    device.launch(_perturb, device.workers(len(strokes), 0), strokes, noise, scale, tool.half_width)
