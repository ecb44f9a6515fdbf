"""Small scenes, 80 x 60 cm, and a closed loop on MuJoCo with no camera."""

import numpy as np

from keyplan.core.decode import make_frame
from keyplan.core.polygons import resample
from keyplan.core.scene import Keypoint, Scene, SceneObject
from keyplan.core.setup import Board, Setup
from keyplan.dynamics.models import load_models
from keyplan.dynamics.predictor import directions, stroke_ends
from keyplan.dynamics.table import Table
from keyplan.planners.language.parser import parse
from keyplan.planners.pursuit import Pursuit, moved_scene
from keyplan.planners.search import Search, next_push
from keyplan.simulation import items, shapes
from keyplan.simulation.contact import gap, tool_at
from keyplan.simulation.layout import Layout
from keyplan.simulation.world import World

MODELS = load_models()
VIEW = make_frame(np.zeros((480, 640, 3), np.uint8), None, Setup(image_width_m=0.8)).view


def cube(x, y, color="red"):
    return items.cube(color, 0.03).placed((x, y), 0.3)


def cross(x, y):
    return items.sticker("red", "cross", 0.04).placed((x, y), 0)


def tee(x, y):
    return items.t_block("orange").placed((x, y), 0)


def pile(x, y, count=30):
    return items.grains("brown", shapes.heap(count, 0.005, np.random.default_rng(0), 1.2, 1) + np.array([x, y]), 0.005)


def rope(*corners):
    return items.rope("yellow", resample(np.array(corners, float), 20), 0.005)


def scene_of(*things):
    """Keypoints, in order: a rope's two ends, and anything else's centre."""
    objects = [SceneObject(**dict(thing)) for thing in Layout(things, Board()).items]
    places = [(o.id, p) for o in objects for p in (o.points[[0, -1]] if o.kind == "rope" else [o.position])]
    keypoints = [Keypoint(label=f"p{n}", object=name, position=place) for n, (name, place) in enumerate(places, 1)]
    return Scene(view=VIEW, objects=objects, keypoints=keypoints)


def pursue(specification, scene):
    return Pursuit.begin(parse(specification, scene), scene, (), None)


def carry_out(specification, things, tool, budget=20):
    """The true objects once the planner says that the goal holds."""
    scene, world, rng = scene_of(*things), World(Layout(tuple(things), tool)), np.random.default_rng(0)
    pursuit = pursue(specification, scene)
    for number in range(budget + 1):
        pursuit, objective = pursuit.settle(scene, pursuit.slack if number == budget else 0.0)
        if pursuit.finished:
            return world.objects()
        stroke = next_push(Search(MODELS, objective, tool, VIEW), rng, lambda: None).stroke
        landing = tool_at(tool, stroke[:2], directions(stroke))
        assert all(gap(landing, thing) > 0 for thing in world.objects() if thing.kind != "mark")
        assert (np.abs([stroke[:2], stroke_ends(stroke)]) < [0.4, 0.3]).all()
        world.push(stroke[:2], stroke_ends(stroke))
        scene = moved_scene(scene, Table([SceneObject(**dict(thing)) for thing in world.objects() if thing.movable]))
    raise AssertionError(f"{specification} does not hold after {budget} pushes")
