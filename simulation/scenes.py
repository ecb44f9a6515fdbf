"""The tables on which the benchmark's tasks start. Whatever is to be moved comes first, and its mark next."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats
from keyplan.simulation import items, shapes
from keyplan.simulation.layout import WORKSPACE, Item
from keyplan.simulation.sampling import log_uniform, place

MIDDLE = (WORKSPACE.low + WORKSPACE.high) / 2
MARGIN = 0.06


class NoRoomError(Exception):
    """This draw left no room for an item; draw again."""


def _lay(rng: Generator, *things: Item, clearance: float = 0.03, beside: Sequence[Item] = ()) -> list[Item]:
    laid: list[Item] = []
    for thing in things:
        placed = place(thing, [*beside, *laid], rng, clearance, MARGIN)
        if placed is None:
            raise NoRoomError
        laid.append(placed)
    return laid


def _route(rng: Generator, shortest: float, longest: float, swing: float) -> tuple[Floats, Floats, float]:
    """A start, an end and the heading between them, within `swing` of the table's long axis."""
    heading = rng.choice([-1, 1]) * np.pi / 2 + rng.uniform(-swing, swing)
    half = np.array([np.cos(heading), np.sin(heading)]) * rng.uniform(shortest, longest) / 2
    middle = MIDDLE + rng.uniform(-0.025, 0.025, 2)
    return middle - half, middle + half, heading


def _spun(thing: Item, position: Floats, rng: Generator) -> Item:
    return thing.placed(position, rng.uniform(-np.pi, np.pi))


def _cross(color: str, rng: Generator) -> Item:
    return items.sticker(color, "cross", rng.uniform(0.036, 0.046))


def _beans(rng: Generator, size: tuple[float, float]) -> Item:
    radius = rng.uniform(0.004, 0.0052)
    return items.grains("brown", shapes.scatter(60, radius, size, rng), radius)


def _rope(rng: Generator, length: float, spans: tuple[float, float]) -> Item:
    while True:
        line = shapes.curve(length, rng.uniform(0.3, 1.4), rng)
        if spans[0] <= np.linalg.norm(line[0] - line[-1]) <= spans[1] and not shapes.crosses_itself(line, 0.04):
            return items.rope(
                str(rng.choice(["white", "yellow", "blue", "orange", "purple", "black"])),
                line,
                rng.uniform(0.0035, 0.007),
                stiffness=log_uniform(rng, 0.008, 0.04),
                memory=rng.uniform(0.7, 1),
                pattern=str(rng.choice(["plain", "twisted", "twisted", "striped"])),
            )


def bent_rope(rng: Generator) -> list[Item]:
    return _lay(rng, _rope(rng, 0.40, (0.225, 0.335)))


def five_cubes(rng: Generator) -> list[Item]:
    colors = rng.choice(["red", "orange", "yellow", "green", "blue", "purple"], 5)
    cross = _lay(rng, _cross("pink", rng))
    return _lay(rng, *(items.cube(str(color)) for color in colors), clearance=0.01, beside=cross) + cross


def three_cubes(rng: Generator) -> list[Item]:
    pair = _lay(rng, items.cube("yellow"), _cross("red", rng), clearance=0.08)
    others = rng.choice(["red", "green", "blue", "purple"], 2, replace=False)
    return pair + _lay(rng, *(items.cube(str(color)) for color in others), clearance=0.04, beside=pair)


def strewn_beans(rng: Generator) -> list[Item]:
    return _lay(rng, _beans(rng, (0.18, 0.24)))


def beans_and_cross(rng: Generator) -> list[Item]:
    beans, cross = _lay(rng, _beans(rng, (rng.uniform(0.09, 0.14), rng.uniform(0.09, 0.14))), _cross("red", rng))
    if np.linalg.norm(beans.position - cross.position) < 0.18:
        raise NoRoomError
    return [beans, cross]


def beans_and_square(rng: Generator) -> list[Item]:
    start, end, _ = _route(rng, 0.22, 0.26, 0.3)
    square = items.outline("blue", "square", 0.13).placed(end, rng.uniform(-0.2, 0.2))
    return [_spun(_beans(rng, (0.14, 0.16)), start, rng), square]


def t_and_square(rng: Generator) -> list[Item]:
    return _lay(rng, items.t_block("orange"), items.outline("pink", "square", 0.15, rng.uniform(0.008, 0.016)))


def blocked_cube(rng: Generator) -> list[Item]:
    start, end, _ = _route(rng, 0.20, 0.30, np.pi / 2)
    things = (items.cube("yellow"), start), (_cross("red", rng), end), (items.cube("blue"), (start + end) / 2)
    return [_spun(thing, position, rng) for thing, position in things]


def walled_cube(rng: Generator) -> list[Item]:
    """Three or four blue cubes, too close together to pass between, stand across the way."""
    start, end, heading = _route(rng, 0.24, 0.32, 0.4)
    count, across = int(rng.integers(3, 5)), np.array([-np.sin(heading), np.cos(heading)])
    offsets = (np.arange(count) - (count - 1) / 2) * rng.uniform(0.036, 0.042) + rng.uniform(-0.015, 0.015)
    wall = [items.cube("blue").placed((start + end) / 2 + across * at, heading + rng.normal(0, 0.06)) for at in offsets]
    return [_spun(items.cube("yellow"), start, rng), _spun(_cross("red", rng), end, rng), *wall]


def _zone(start: Floats, end: Floats, rng: Generator) -> Item:
    square = items.outline("green", "square", rng.uniform(0.05, 0.065), 0.008)
    return _spun(square, (start + end) / 2 + rng.uniform(-0.012, 0.012, 2), rng)


def beans_and_zone(rng: Generator) -> list[Item]:
    start, end, _ = _route(rng, 0.32, 0.36, 0.25)
    beans = _spun(_beans(rng, (0.09, 0.09)), start, rng)
    return [beans, _spun(_cross("red", rng), end, rng), _zone(start, end, rng)]


def rope_and_zone(rng: Generator) -> list[Item]:
    start, end, _ = _route(rng, 0.30, 0.34, 0.25)
    rope = _spun(_rope(rng, 0.20, (0.13, 0.19)), start, rng)
    return [rope, _spun(_cross("red", rng), end, rng), _zone(start, end, rng)]
