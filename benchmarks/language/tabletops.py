"""Tabletops written one object a line, as `cube red -12 4 size=2 angle=30`: centimetres and degrees, as pictured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.decode import make_frame
from keyplan.core.frame import Frame
from keyplan.core.polygons import rotation
from keyplan.core.scene import Keypoint, Scene
from keyplan.core.setup import Board, Stick
from keyplan.perception.keypoints import sample
from keyplan.simulation import items, shapes
from keyplan.simulation.layout import ROPE_STEP, Item, Layout
from keyplan.simulation.render import Renderer

SHAPES = ("cross", "square", "rectangle", "circle", "triangle", "line")


@dataclass(frozen=True)
class Tabletop:
    layout: Layout
    renderer: Renderer

    def frame(self, things: Sequence[Item] | None = None) -> Frame:
        shot = self.renderer.render(things or self.layout.items)
        return make_frame(shot.rgb, shot.depth, self.renderer.setup)

    def true_scene(self) -> Scene:
        """As a faultless perception would see it, so that a score is the interpreter's alone."""
        places = [(thing.id, place) for thing in self.layout.items for place in sample(thing)]
        keypoints = (Keypoint(label=f"p{n}", object=name, position=at) for n, (name, at) in enumerate(places, 1))
        return Scene(view=self.renderer.view, objects=self.layout.items, keypoints=tuple(keypoints))


def lay_table(lines: Sequence[str], seed: int = 0) -> Tabletop:
    rng = np.random.default_rng(seed)
    made = [_read(line, rng) for line in lines]
    stick = any(thing.kind in ("rope", "t_block") for thing, _, _ in made)
    layout = Layout(tuple(thing for thing, _, _ in made), Stick() if stick else Board())
    renderer = Renderer.random(layout, seed)
    view = renderer.view
    level = float(np.arctan2(view.axes[0, 1], view.axes[0, 0]))
    placed = (thing.placed(view.centre + at @ view.axes, level + angle) for thing, at, angle in made)
    return Tabletop(layout.holding(placed), renderer)


def _read(line: str, rng: np.random.Generator) -> tuple[Item, Floats, float]:
    what, color, x, y, *rest = line.split()
    options = dict(option.split("=") for option in rest)
    angle = np.radians(float(options.pop("angle", 0)))
    return _item(what, color, options, rng), np.array([float(x), float(y)]) / 100, angle


def _item(what: str, color: str, options: dict[str, str], rng: np.random.Generator) -> Item:
    def metres(name: str, default: float) -> float:
        return float(options.get(name, default)) / 100

    count = int(options.get("count", 50))
    match what:
        case "cube":
            return items.cube(color, metres("size", 3))
        case "bar":
            return items.piece(color, shapes.rectangle(metres("size", 6), 0.02), 0.02, shape="rectangle")
        case "disc":
            return items.piece(color, shapes.regular(8, metres("size", 3.5)), 0.012, shape="circle")
        case "t":
            return items.t_block(color, metres("size", 12), metres("size", 12) / 4)
        case "rope":
            return items.rope(color, _arc(metres("size", 36), np.radians(float(options.get("bend", 140)))))
        case "heap":
            return items.grains(color, shapes.heap(count, 0.0045, rng))
        case "strewn":
            return items.grains(color, shapes.scatter(count, 0.0045, (metres("size", 16),) * 2, rng))
        case "outline":
            return items.outline(color, options.get("shape", "square"), metres("size", 15))
        case "letters":
            return items.lettering(color, options["text"], metres("size", 8))
        case "label":
            return items.label(color, options["text"], options.get("ink", "black"))
        case "obstacle":
            return items.obstacle(color, shapes.rectangle(metres("size", 8), 0.05), 0.06)
    return items.sticker(color, SHAPES[SHAPES.index(what)], metres("size", 4))


def _arc(length: float, bend: float) -> Floats:
    """A rope that runs from left to right, bulging upward."""
    steps = round(length / ROPE_STEP)
    turns = (np.array([length / steps, 0]) @ rotation(angle) for angle in np.linspace(bend / 2, -bend / 2, steps))
    return np.cumsum([np.zeros(2), *turns], axis=0)
