"""A goal being pursued: which stage is on, and the scene in which that stage began."""

from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from keyplan.core.errors import PlanError
from keyplan.core.polygons import signed_distance
from keyplan.core.scene import Scene, SceneObject
from keyplan.dynamics.predictor import carry
from keyplan.dynamics.table import Table
from keyplan.planners.areas import locate, region_outline
from keyplan.planners.goal import Clause, Goal, Place, Region
from keyplan.planners.objective import Objective
from keyplan.planners.stages import fix_stage, movers

SLACK = 0.002


def movable_table(scene: Scene) -> Table:
    return Table([thing for thing in scene.objects if thing.movable])


def moved_scene(scene: Scene, table: Table) -> Scene:
    """The scene with some objects elsewhere, and their keypoints with them."""
    keypoints = [
        point.model_copy(update={"position": carry(scene[point.object], now.points, point.position[None])[0]})
        if (now := table.by_id.get(point.object))
        else point
        for point in scene.keypoints
    ]
    objects = tuple(table.by_id.get(thing.id, thing) for thing in scene.objects)
    return Scene(view=scene.view, objects=objects, keypoints=tuple(keypoints))


def _pinned(region: Region, scene: Scene) -> Region:
    """A region that stays where it is now. One that is an object stays with that object."""
    if isinstance(region, str):
        return region
    dx, dy = locate(region.centre, scene) - scene.view.centre
    return region.model_copy(update={"centre": Place(offset=(dx, dy))})


class Pursuit(BaseModel):
    """Places on the stage's movers are read from `origin`, so that "10 cm left" is one place however far they have
    come. Places on anything else are read from the present scene, so that a target follows a mark that is moved."""

    model_config = ConfigDict(frozen=True)

    goal: Goal
    origin: Scene
    stage: int = 0
    tolerance: float | None = None

    @classmethod
    def begin(cls, goal: Goal, scene: Scene, also_avoid: tuple[Region, ...], tolerance: float | None) -> Self:
        avoid = tuple(dict.fromkeys(_pinned(region, scene) for region in (*also_avoid, *goal.avoid)))
        return cls(goal=Goal(stages=goal.stages, avoid=avoid), origin=scene, tolerance=tolerance)

    @property
    def finished(self) -> bool:
        return self.stage >= len(self.goal.stages)

    @property
    def slack(self) -> float:
        """Metres beyond tolerance at which a goal holds once no push improves on it; none on a tolerance asked for."""
        return 0.0 if self.tolerance else SLACK

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return () if self.finished else self.goal.stages[self.stage]

    def next_stage(self, scene: Scene) -> Self:
        return self.model_copy(update={"stage": self.stage + 1, "origin": scene})

    def reference(self, scene: Scene) -> Scene:
        """The present scene, with the stage's movers put back where they began."""
        began = {name: self.origin[name] for name in movers(self.clauses, self.origin)}
        objects = []
        for thing in scene.objects:
            then = began.get(thing.id, thing)
            if thing.kind == "granular" or len(thing.points) != len(then.points):
                then = thing.model_copy(update={"points": thing.points + then.position - thing.position})
            objects.append(then)
        keypoints = {point.label: point for point in (*self.origin.keypoints, *scene.keypoints)}
        keypoints |= {point.label: point for point in self.origin.keypoints if point.object in began}
        return Scene(view=scene.view, objects=tuple(objects), keypoints=tuple(keypoints.values()))

    def forbidden(self, scene: Scene) -> list[SceneObject]:
        """The obstacles, and all that the goal says to avoid."""
        things = {thing.id: thing for thing in scene.objects if thing.kind == "obstacle"}
        for number, region in enumerate(self.goal.avoid, 1):
            if isinstance(region, str):
                things[region] = scene[region]
            else:
                zone = SceneObject(id=f"zone {number}", kind="mark", points=region_outline(region, scene))
                things[zone.id] = zone
        return list(things.values())

    def objective(self, scene: Scene) -> Objective:
        aims = fix_stage(self.clauses, self.reference(scene), self.tolerance)
        return Objective(aims, movable_table(scene), scene.view.workspace, self.forbidden(scene))

    def settle(self, scene: Scene, slack: float = 0.0) -> tuple[Self, Objective]:
        """Pass the stages that hold in a scene; `slack` is allowed to the first. Gives what is then to be done."""
        pursuit = self
        while (objective := pursuit.objective(scene)).holds(objective.table.points, slack) and not pursuit.finished:
            pursuit, slack = pursuit.next_stage(scene), 0.0
        return pursuit, objective


def refuse_impossible(objective: Objective, scene: Scene) -> None:
    """Raise `unreachable` where it is plain that no pushes can meet an aim."""
    area, goal = scene.view.workspace, objective.destinations()
    for aim in objective.unmet:
        thing, centre = scene[aim.object], objective.table.centre(aim.object, goal)
        name = f"{thing.color} {thing.kind} ({thing.id})"
        if (outside := float(np.maximum(area.low - centre, centre - area.high).max())) > 0:
            raise PlanError("unreachable", f"The target of the {name} is {outside * 100:.1f} cm outside the workspace.")
        for other in objective.forbidden:
            if other.id == thing.id:
                raise PlanError("unreachable", f"The {name} must move, but must not be touched.")
            if other.is_polygon and aim.fixed and signed_distance(centre, other.points) < 0:
                raise PlanError("unreachable", f"The target of the {name} lies in {other.id}, which must be avoided.")
