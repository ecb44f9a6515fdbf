"""Small rendered tables for the perception tests."""

from collections import Counter
from dataclasses import replace

import numpy as np

from keyplan.benchmarks.perception.simulated import error, matches
from keyplan.core.decode import make_frame
from keyplan.simulation import items
from keyplan.simulation.layout import Layout
from keyplan.simulation.look import random_look
from keyplan.simulation.render import Renderer

RED = items.cube("red").placed((0.36, -0.16), 0.3)
BLUE = items.cube("blue").placed((0.55, 0.2), 1.0)


class Table:
    def __init__(self, *things, surface="white", oblique=False, seed=1, **look):
        self.layout = Layout(things)
        self.items = self.layout.items
        drawn = random_look(self.layout.workspace, self.items, np.random.default_rng(seed), oblique, table=surface)
        self.renderer = Renderer(self.layout, replace(drawn, **look), seed)

    def shot(self, things=None):
        return self.renderer.render(self.items if things is None else Layout(tuple(things)).items)

    def frame(self, things=None, depth=True):
        shot = self.shot(things)
        return self.frame_of(shot.rgb, shot.depth if depth else None)

    def frame_of(self, rgb, depth):
        return make_frame(rgb, depth, self.renderer.setup)


def kinds(scene):
    return Counter(thing.kind for thing in scene.objects)


def wave(length=0.3, count=21):
    along = np.linspace(-length / 2, length / 2, count)
    return np.column_stack([0.04 * np.sin(along * 18), along])


def found(scene, true, within=0.003):
    """The perceived object for each true one, having checked that each is there once and nothing else is."""
    pairs = matches(true, scene.objects)
    assert len(pairs) == len(true) == len(scene.objects), [(t.kind, t.color, t.position) for t in scene.objects]
    things = [scene.objects[pairs[n]] for n in range(len(true))]
    for item, thing in zip(true, things, strict=True):
        assert error(item, thing) < (within if item.is_polygon else 0.012), item.kind
    return things
