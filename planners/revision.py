"""What an interpreter's second answer does to the goal of a running episode."""

from collections.abc import Iterator, Mapping

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.core.scene import Scene
from keyplan.planners.goal import Goal, Move, Reach, Turn
from keyplan.planners.pursuit import Pursuit
from keyplan.planners.stages import movers


def _names(value: object) -> Iterator[str]:
    """Every id, keypoint label or other word in a dumped goal."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _names(part)


def missing(pursuit: Pursuit, scene: Scene) -> list[str]:
    """The objects that the rest of a goal depends on and that are no longer there.

    A covered mark is remembered, but something that must move and cannot be seen is only a guess.
    """
    named = set(_names(Goal(stages=pursuit.goal.stages[pursuit.stage :], avoid=pursuit.goal.avoid).model_dump()))
    named |= {point.object for point in pursuit.origin.keypoints if point.label in named}
    gone = named - {thing.id for thing in scene.objects if thing.visible or not thing.movable}
    return [f"{thing.color} {thing.kind} ({thing.id})" for thing in pursuit.origin.objects if thing.id in gone]


def require_objects(pursuit: Pursuit, scene: Scene) -> None:
    if gone := missing(pursuit, scene):
        raise PlanError("object_not_found", f"No longer in view: the {', the '.join(gone)}.")


def displaced(before: Scene, now: Scene, predicted: Mapping[str, Floats]) -> bool:
    """Whether something came, went, or lies far from both where it was and where it was pushed to."""
    if {thing.id for thing in before.objects} != {thing.id for thing in now.objects}:
        return True
    for thing in now.objects:
        was = before[thing.id].points
        known = np.array([was.mean(axis=0), predicted.get(thing.id, was).mean(axis=0)])
        if np.linalg.norm(known - thing.points.mean(axis=0), axis=1).min() > 0.04:
            return True
    return False


def note(reason: str, specification: str, first: Scene, now: Scene) -> str:
    """Tells a VLM what has happened, so that it does not ask for a relative move again."""
    began = {thing.id: thing.position for thing in first.objects if thing.movable}
    shifts = {t.id: now.view.axes @ (t.position - began[t.id]) * 100 for t in now.objects if t.id in began}
    moves = [f"{name} by [{dx:.0f}, {dy:.0f}]" for name, (dx, dy) in shifts.items() if np.hypot(dx, dy) >= 1]
    return (
        f"The robot has been working on this instruction, with your goal:\n{specification}\n{reason} "
        f"Moved since the instruction was given, in cm: {', '.join(moves) or 'nothing'}. "
        "Give only what is left to do from the present picture, or Done. if the instruction is carried out."
    )


def _relative(pursuit: Pursuit) -> dict[tuple[str, str], Floats]:
    """By object: the shift or turn that a goal asks of it, counted from where it is."""
    owners, found = {point.label: point.object for point in pursuit.origin.keypoints}, {}
    for clause in (clause for stage in pursuit.goal.stages for clause in stage):
        if isinstance(clause, Turn):
            found[clause.object, "turn"] = np.array([clause.angle])
        elif isinstance(clause, Move | Reach):
            mover = clause.object if isinstance(clause, Move) else owners.get(clause.keypoint, "")
            if owners.get(clause.to.anchor, clause.to.anchor) == mover:
                found[mover, "shift"] = np.array(clause.to.offset)
    return found


def _avoiding_both(kept: Pursuit, old: Pursuit, new: Pursuit) -> Pursuit:
    """A prohibition is never dropped while its object is there."""
    present = {thing.id for thing in new.origin.objects}
    both = dict.fromkeys((*old.goal.avoid, *new.goal.avoid))
    avoid = tuple(region for region in both if not isinstance(region, str) or region in present or not new.goal.avoid)
    return kept.model_copy(update={"goal": Goal(stages=kept.goal.stages, avoid=avoid)})


def by_vlm(old: Pursuit, new: Pursuit, first: Scene) -> Pursuit:
    """A VLM's answer replaces the goal, unless it repeats it or is `Done.`, which only measurement can declare."""
    before = _relative(old)
    again = any(
        key in before and np.linalg.norm(asked - before[key]) < 0.1 * np.linalg.norm(asked)
        for key, asked in _relative(new).items()
    )
    same = again or not new.goal.stages or new.goal.stages == old.goal.stages
    return _avoiding_both(old if same and not missing(old, new.origin) else new, old, new)


def by_rule(old: Pursuit, new: Pursuit, first: Scene) -> Pursuit:
    """The built-in interpreter's answer may add the objects that came and drop those that went, but picks no others:
    "the leftmost cube" stays the one that it was."""
    now = new.origin
    kept = {thing.id for thing in first.objects} & {thing.id for thing in now.objects}
    before, after = ([set(movers(stage, one.origin)) for stage in one.goal.stages] for one in (old, new))
    if (before == after and not missing(old, now)) or [own & kept for own in before] != [own & kept for own in after]:
        return _avoiding_both(old, old, new)
    known = {thing.id for thing in old.origin.objects}
    origin = Scene(
        view=now.view,
        objects=(*old.origin.objects, *(thing for thing in now.objects if thing.id not in known)),
        keypoints=(*old.origin.keypoints, *(point for point in now.keypoints if point.object not in known)),
    )
    return _avoiding_both(new.model_copy(update={"origin": origin, "stage": old.stage}), old, new)
