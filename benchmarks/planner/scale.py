"""How the time and memory of choosing one push grow with the scene."""

import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from keyplan.core.decode import make_frame
from keyplan.core.scene import Scene
from keyplan.core.setup import Board, Setup, Stick
from keyplan.dynamics.models import Models
from keyplan.planners.goal import Along, Gather, Goal, Place
from keyplan.planners.pursuit import Pursuit
from keyplan.planners.search import Search, next_push
from keyplan.simulation import items, shapes
from keyplan.simulation.layout import Item


@dataclass(frozen=True)
class Size:
    scene: str
    seconds: float
    megabytes: float


def _scenes(factor: int, rng: np.random.Generator) -> dict[str, list[Item]]:
    """Grains and cubes are strewn as densely at every size."""
    side = 0.2 * factor**0.5
    cubes = shapes.scatter(5 * factor, 0.025, (side, side), rng)
    return {
        f"{60 * factor} grains": [items.grains("brown", shapes.scatter(60 * factor, 0.005, (side, side), rng), 0.005)],
        f"{5 * factor} cubes": [items.cube("red", 0.03).placed(spot, rng.uniform(0, 2)) for spot in cubes],
        f"a {0.2 * factor:.1f} m rope": [items.rope("yellow", shapes.curve(0.2 * factor, 1.0, rng), 0.005)],
    }


def sizes(models: Models) -> Iterator[Size]:
    view = make_frame(np.zeros((480, 480, 3), np.uint8), None, Setup(image_width_m=3.0)).view
    for factor in (1, 3, 10):
        for name, things in _scenes(factor, np.random.default_rng(0)).items():
            objects = tuple(thing.model_copy(update={"id": f"o{n}"}) for n, thing in enumerate(things, 1))
            scene, ids, rope = Scene(view=view, objects=objects), tuple(o.id for o in objects), "rope" in name
            goal = Goal(stages=((Along(objects=ids) if rope else Gather(objects=ids, at=Place()),),))
            seconds = []
            for seed in range(4):
                if seed == 3:
                    tracemalloc.start()
                began, objective = time.perf_counter(), Pursuit.begin(goal, scene, (), None).objective(scene)
                next_push(
                    Search(models, objective, Stick() if rope else Board(), view),
                    np.random.default_rng(seed),
                    lambda: None,
                )
                seconds.append(time.perf_counter() - began)
            yield Size(name, float(np.median(seconds[:3])), tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
