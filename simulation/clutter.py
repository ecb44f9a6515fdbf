"""Crowded tables of mixed materials, for measuring perception and language."""

import numpy as np
from numpy.random import Generator

from keyplan.simulation import items, shapes
from keyplan.simulation.contact import gap, within
from keyplan.simulation.layout import UPRIGHT, WORKSPACE, Item, Layout
from keyplan.simulation.sampling import place, place_against, random_piece, random_rope, random_t, random_tool, varied

BRIGHT = ("red", "orange", "yellow", "green", "blue", "purple", "pink")


def cluttered_layout(seed: int) -> Layout:
    """Marks and pieces, some touching or lying on a sticker, and often a rope, a pile, a T or an obstacle."""
    rng = np.random.default_rng([seed, 2])
    laid: list[Item] = []
    for thing in [*_large_things(rng), *(_mark(rng) for _ in range(rng.integers(1, 4)))]:
        if placed := place(thing, laid, rng, 0.015, 0.02, angle=UPRIGHT if thing.text else None):
            laid.append(placed)
    for _ in range(rng.integers(2, 9)):
        color, size = _color(rng), rng.uniform(0.022, 0.045)
        piece = items.cube(color, size) if rng.random() < 0.7 else random_piece(rng, size, color)
        if placed := _squeeze_in(piece, laid, rng):
            laid.append(placed)
    return Layout(tuple(varied(thing, rng) for thing in laid), random_tool(rng, 0.3))


def _color(rng: Generator) -> str:
    return str(rng.choice(BRIGHT))


def _large_things(rng: Generator) -> list[Item]:
    pattern = str(rng.choice(["plain", "twisted", "striped"]))
    rope = random_rope(rng, _color(rng), longest=0.5)
    radius, count = rng.uniform(0.0035, 0.007), int(rng.integers(20, 90))
    centres = shapes.heap(count, radius, rng, rng.uniform(1.05, 1.7))
    choices = (
        (0.5, rope.model_copy(update={"pattern": pattern})),
        (
            0.5,
            items.grains("brown", centres, radius)
            if rng.random() < 0.7
            else items.grains(_color(rng), centres, radius, pattern="plain"),
        ),
        (0.35, random_t(rng, _color(rng))),
        (0.15, items.obstacle("grey", shapes.rectangle(*rng.uniform(0.09, 0.13, 2)), rng.uniform(0.09, 0.14))),
    )
    return [thing for chance, thing in choices if rng.random() < chance]


def _mark(rng: Generator) -> Item:
    color, draw = _color(rng), rng.random()
    if draw < 0.65:
        return items.sticker(color, str(rng.choice(["cross", "cross", "square", "circle"])), rng.uniform(0.035, 0.055))
    if draw < 0.85:
        return items.outline(color, str(rng.choice(["square", "square", "circle"])), rng.uniform(0.08, 0.15))
    return items.lettering(color, str(rng.choice(list("AEHKLNRSZ247"))), rng.uniform(0.06, 0.09))


def _squeeze_in(piece: Item, laid: list[Item], rng: Generator) -> Item | None:
    """Against another piece, partly over a sticker of another colour, or anywhere that is free."""
    pieces = [thing for thing in laid if thing.kind == "cube"]
    stickers = [t for t in laid if t.kind == "mark" and t.interior is None and not t.text and t.color != piece.color]
    draw, under = rng.random(), None
    if pieces and draw < 0.3:
        candidate = place_against(piece, pieces, rng)
    elif stickers and draw > 0.85:
        under, angle = stickers[rng.integers(len(stickers))], rng.uniform(-np.pi, np.pi)
        candidate = piece.placed(under.position + 0.022 * np.array([np.cos(angle), np.sin(angle)]), angle)
    else:
        return place(piece, laid, rng, 0.01, 0.02)
    free = all(gap(candidate, thing) > 0 for thing in laid if thing is not under)
    return candidate if free and within(candidate, WORKSPACE, 0.01) else None
