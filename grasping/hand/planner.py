"""A shape and a wish to a closed hand."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.grasping.hand.attempt import Attempt, mixed
from keyplan.grasping.hand.grip import Grip
from keyplan.grasping.hand.grounding import ground
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.models import SHIPPED, Models, own_folder
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.spread import without_strays
from keyplan.grasping.hand.wish import Contact, Held, Wish
from keyplan.planners.stopwatch import Progress

VIEW_LOAD = 2.5
"""A view's unseen sides are a guess, so its grasp must bear this many times the weight to be called stable."""


class HandPlanner:
    """With the weights last trained into the data folder, or else the shipped ones. Safe to share between threads."""

    def __init__(self, data_dir: Path) -> None:
        self._hand = load_hand()
        self._models = Models(own_folder(data_dir) if own_folder(data_dir).exists() else SHIPPED)

    def plan(
        self, shape: Shape, wish: Wish, *, seed: int = 0, mass: float | None = None, progress: Progress = lambda _: None
    ) -> Held:
        centre = shape.points.mean(axis=0)
        shape = _about(shape, centre)
        solid, order = mixed(shape)
        encoded = self._models.encode(shape.points, shape.table, wish.kind)
        chances = self._models.chances(encoded, shape.points)
        if len(shape.hidden):
            chances = np.concatenate([chances, chances[KDTree(shape.points).query(shape.hidden)[1]]])
        regions = ground(wish, chances[order])
        grip = Grip(without_strays(solid), shape.table, mass, VIEW_LOAD if len(shape.hidden) else 1)
        attempt = Attempt(self._models, encoded, shape, solid, regions, wish, grip)
        choice = attempt.choose(np.random.default_rng(seed), progress)
        if choice is None:
            raise PlanError("no_compliant_grasp", _refusal(shape, wish, attempt.margin))
        (grasp, touch, _, holds), seen = choice.checked, np.argsort(order)[: len(shape.points)]
        return Held(
            pose=grasp.pose + np.outer([*centre, 0], [0, 0, 0, 1]),
            joints=dict(zip(self._hand.joint_names, grasp.joints.tolist(), strict=True)),
            contacts=tuple(
                Contact(self._hand.link_names[link], solid[point] + centre) for link, point in zip(*touch, strict=True)
            ),
            part=choice.part,
            clearance=attempt.rules[choice.part].clearance(grasp) if wish.forbidden else None,
            holds=holds,
            mass=grip.mass,
            forbidden=regions.all_forbidden[seen],
            wanted=regions.wanted[choice.part][seen],
        )


def _about(shape: Shape, centre: Floats) -> Shape:
    table = None if shape.table is None else shape.table + np.array([0, 0, 0, shape.table[:3] @ centre])
    return Shape(shape.points - centre, shape.hidden - centre, shape.others - centre, table)


def _refusal(shape: Shape, wish: Wish, margin: float) -> str:
    detail = f"No grasp of the {wish.wanted.word if wish.wanted else 'shape'} was found"
    if wish.forbidden:
        detail += f" that stays {margin * 1000:.0f} mm from: {', '.join(part.word for part in wish.forbidden)}"
    if shape.table is not None:
        return f"{detail}. The hand must also clear the table and what is on it: raise the thing, or give it more room."
    return f"{detail}. Name another part to hold, or forbid less. The hand spans about 10 cm."
