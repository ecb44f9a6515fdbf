"""Clauses about the ends of a rope, which are moved by the keypoints that lie there."""

from dataclasses import replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.planners.language.builtin import figures, moving
from keyplan.planners.language.builtin.goals import Step
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import read_where, rope_end
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.table import Item, Table

END_CM = 3.0


def place_end(context: Context, thing: Node, request: Request) -> Step:
    end, owner = thing.all("end")[0], thing.one("thing", "owner")
    ropes = context.select(owner, "theme").take() if owner else next(iter(context.topics), [])
    ropes = ropes or [item for item in context.table.items if item.kind == "rope"]
    if [rope.kind for rope in ropes] != ["rope"]:
        raise Misreading
    step = Step(ropes, request.copy())
    if end.values("TIP") == ["one"]:
        _move_end(context, step, end, request)
    elif request.take_manner("together") or request.verb == "gather":
        step.lines = figures.draw(context.table, ropes, "circle", None, "", None)
    elif request.take_manner("apart"):
        step.lines = [f"straighten({ropes[0].id})"]
    if not step.lines or not request.is_spent:
        raise Misreading
    return step


def _move_end(context: Context, step: Step, end: Node, request: Request) -> None:
    rope, destination = step.items[0], request.take("destination")
    where = read_where(context, destination, step.items) if destination else None
    near = where.rough_point(rope.centre) if where else None
    if end.one("OTHER") and context.rope_ends:
        near = rope.points[0] + rope.points[-1] - context.rope_ends[-1]
    context.rope_ends.append(rope_end(rope, end.values("SIDE"), near))
    handle = _handle(context.table, rope, context.rope_ends[-1])
    if where:
        lines = moving.send(context.table, [handle], where, request.take_distance(), request.verb)
        step.landmarks = where.landmarks
    else:
        lines = moving.shift(context.table, [handle], *request.take_shift()) if request.shifts else []
    if len(lines) == 1 and lines[0].startswith("move"):
        step.lines = [lines[0].replace("by=", f"to={handle.id} + ")]


def _handle(table: Table, rope: Item, tip: Floats) -> Item:
    """The keypoint at a rope's end, as an object of its own."""
    places = {point.label: table.locate(point.position) for point in table.scene.keypoints if point.object == rope.id}
    label = min(places, key=lambda name: float(np.linalg.norm(places[name] - tip)), default="")
    if not label or np.linalg.norm(places[label] - tip) > END_CM:
        raise Unclear("that end of the rope has no keypoint")
    return replace(
        rope, thing=rope.thing.model_copy(update={"id": label}), points=places[label][None], centre=places[label]
    )
