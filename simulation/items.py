"""Makers of the things that lie on a table. Each is centred on the origin: put it somewhere with `placed`."""

from typing import Any

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.scene import Kind
from keyplan.simulation import shapes
from keyplan.simulation.layout import Item

COLORS: dict[str, tuple[int, int, int]] = {
    "red": (205, 40, 40),
    "orange": (240, 130, 30),
    "yellow": (240, 210, 45),
    "green": (45, 160, 70),
    "blue": (40, 85, 200),
    "purple": (125, 60, 170),
    "pink": (245, 125, 175),
    "brown": (92, 56, 34),
    "black": (32, 32, 34),
    "grey": (128, 128, 130),
    "white": (240, 240, 235),
}


def _item(kind: Kind, color: str, points: Floats, **more: Any) -> Item:
    return Item(kind=kind, color=color, points=points, **{"rgb": COLORS[color], **more})


def piece(color: str, footprint: Floats, height: float, **more: Any) -> Item:
    return _item("cube", color, footprint, height=height, **more)


def cube(color: str, size: float = 0.03, **more: Any) -> Item:
    return piece(color, shapes.rectangle(size, size), size, shape="square", **more)


def t_block(color: str, size: float = 0.12, arm: float = 0.03, height: float = 0.03, **more: Any) -> Item:
    return _item("t_block", color, shapes.tee(size, size, arm, arm), height=height, **more)


def rope(color: str, line: Floats, radius: float = 0.005, **more: Any) -> Item:
    return _item("rope", color, line, radius=radius, height=2 * radius, **more)


def grains(color: str, centres: Floats, radius: float = 0.0045, **more: Any) -> Item:
    return _item("granular", color, centres, radius=radius, height=2 * radius, **{"pattern": "speckled", **more})


def obstacle(color: str, footprint: Floats, height: float) -> Item:
    """Fixed to the table. Its footprint must be convex."""
    return _item("obstacle", color, footprint, height=height)


def _outline_of(shape: str, size: float) -> Floats:
    return {
        "cross": shapes.plus(size, size * 0.28),
        "square": shapes.rectangle(size, size),
        "rectangle": shapes.rectangle(size, size * 0.65),
        "circle": shapes.regular(32, size),
        "triangle": shapes.regular(3, size * 1.2),
        "line": shapes.rectangle(size, 0.012),
    }[shape]


def sticker(color: str, shape: str = "cross", size: float = 0.04, **more: Any) -> Item:
    """A filled cross, square, rectangle, circle, triangle or line."""
    return _item("mark", color, _outline_of(shape, size), shape=shape, **more)


def outline(color: str, shape: str = "square", inside: float = 0.15, tape: float = 0.012) -> Item:
    """A square, rectangle, circle or triangle of tape, `inside` across within the tape."""
    inner = _outline_of(shape, inside)
    edges = np.roll(inner, -1, axis=0) - inner
    normals = edges[:, ::-1] * [1, -1] / np.linalg.norm(edges, axis=1, keepdims=True)
    before = np.roll(normals, 1, axis=0)
    outer = inner + tape * (normals + before) / (1 + (normals * before).sum(axis=1, keepdims=True))
    return _item("mark", color, outer, shape=shape, interior=inner)


def lettering(color: str, text: str, height: float = 0.08) -> Item:
    """Letters stuck straight on the table. They read along +x until they are turned."""
    return _item("mark", color, shapes.rectangle(0.75 * height * len(text), height), text=text, paper=False)


def label(color: str, text: str, ink: str = "black", height: float = 0.035) -> Item:
    """A paper label with a word on it, which reads along +x until it is turned."""
    size = shapes.rectangle(height * (0.4 + 0.4 * len(text)), height)
    return _item("mark", color, size, shape="rectangle", text=text, second_rgb=COLORS[ink])
