"""One reading of a clause to a step: finds what is to move, and where."""

from dataclasses import replace

import numpy as np

from keyplan.planners.language.builtin import figures, moving
from keyplan.planners.language.builtin.goals import NO_GOAL, Goals, Step
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, read_where, rope_end
from keyplan.planners.language.builtin.qualifiers import lies_on
from keyplan.planners.language.builtin.referents import Context, Selection
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import ids


def act(context: Context, reading: Node, request: Request, theme: Node | None) -> Step:
    spoken = request.copy()
    if theme and theme.children[0].one("end"):
        return _place_end(context, theme.children[0], request)
    if (
        request.verb in ("cover", "surround", "clear", "connect")
        and theme
        and (step := _about_place(context, theme, request))
    ):
        return step
    selections = _theme(context, reading, request, theme)
    candidates = [item for selection in selections for item in selection.items]
    where = _destination(context, request, candidates)
    near = where.rough_point(centre_of(candidates)) if where and candidates else None
    fixed = where.landmarks if where and not (where.others and set(candidates) <= set(where.landmarks)) else []
    if where and where.others and where.others.each:
        selections = [
            replace(one, count=len(where.others.items), choice="near") if one.count == 1 and one.choice else one
            for one in selections
        ]
    groups = [one.take(near, fixed + (context.spared if one.count != 1 else [])) for one in selections]
    items = list(dict.fromkeys(item for group in groups for item in group))
    step = Step(items, spoken, landmarks=[other for other in where.landmarks if other not in items] if where else [])
    step.lines = Goals(context, step, request, where).lines(groups)
    if not request.is_spent:
        raise Misreading
    return step


def _theme(context: Context, reading: Node, request: Request, theme: Node | None) -> list[Selection]:
    if theme:
        if theme.one("OR"):
            raise Unclear('it cannot choose with "or"')
        found = context.group(theme, "theme")
    elif context.topics:
        found = [Selection(context.topics[0], "it")]
    else:
        movable = context.movable()
        together = (
            request.verb in ("gather", "sort", "line", "arrange", "spread") and len({i.kind for i in movable}) == 1
        )
        if len(movable) > 1 and not together:
            raise Misreading("it does not say what to move")
        found = [Selection(movable, "it")]
    return context.excepting(found, reading.all("exception"))


def _destination(context: Context, request: Request, subject: Items) -> Where | None:
    """A source only says where things are, unless it is all that the clause says."""
    node, source = request.take("destination"), request.slots.get("source")
    if not subject:
        raise Unclear("it leaves nothing to move")
    if node and request.verb == "sort" and node.values("RELATION") == ["away"]:
        return read_where(context, node, subject)
    if source and not node and (request.verb in ("sort", "clear") or [n.name for n in request.shifts] == ["distance"]):
        del request.slots["source"]
        return replace(read_where(context, source, subject), relation="out" if request.verb == "clear" else "away")
    if node and (span := node.one("span")) and span.all("place") and not _is_laid_out(request, subject):
        raise Misreading
    return read_where(context, node, subject) if node else None


def _is_laid_out(request: Request, subject: Items) -> bool:
    stretched = subject[0].kind == "rope" and request.verb != "move"
    return stretched or request.verb in ("line", "align", "arrange", "spread") or "figure" in request.slots


def _about_place(context: Context, theme: Node, request: Request) -> Step | None:
    """Verbs whose object is the place: "clear the square", "cover the cross with the cube"."""
    if request.verb == "clear" and {"source", "destination"} & set(request.slots):
        return None
    places = Selection([item for one in context.group(theme, "place") for item in one.take()], "it")
    if request.verb == "clear" and request.is_spent and all(place.kind == "mark" for place in places.items):
        movable = context.movable()
        inside = [item for item in movable if any(lies_on(item, place) for place in places.items)] or movable
        return Step(inside, request, [f"outside({ids(inside)}, {place.id})" for place in places.items])
    means = request.take("destination")
    if not means or means.values("RELATION") != ["with"] or not request.is_spent or request.verb == "clear":
        raise Misreading(NO_GOAL)
    selections = context.group(means.all("place")[0], "theme")
    items = [item for one in selections for item in one.take(centre_of(places.items), places.items + context.spared)]
    if request.verb == "surround":
        lines = figures.draw(context.table, items, "circle", None, "", Where("around", places))
    elif request.verb == "connect" and len(places.items) == 2:
        lines = figures.draw(
            context.table, items, "line", None, "", Where("span", ends=tuple(Spot(i.centre, i) for i in places.items))
        )
    elif request.verb == "cover":
        lines = moving.send(context.table, items, Where("on", places), None, "put")
    else:
        raise Misreading
    return Step(items, request, lines, places.items)


def _place_end(context: Context, thing: Node, request: Request) -> Step:
    """ "The left end of the rope" is moved by the keypoint that lies there."""
    end, owner = thing.all("end")[0], thing.one("thing", "owner")
    ropes = context.select(owner, "theme").take() if owner else next(iter(context.topics), [])
    ropes = ropes or [item for item in context.table.items if item.kind == "rope"]
    if [rope.kind for rope in ropes] != ["rope"]:
        raise Misreading
    rope, table, spoken = ropes[0], context.table, request.copy()
    if end.values("TIP") == ["both"]:
        closed = request.take_manner("together") or request.verb == "gather"
        if not ((closed or request.take_manner("apart")) and request.is_spent):
            raise Misreading
        return Step(ropes, spoken, figures.draw(table, ropes, "circle" if closed else "line", None, "", None))
    where = _destination(context, request, ropes)
    near = where.rough_point(rope.centre) if where else None
    if end.one("OTHER") and context.rope_ends:
        near = rope.points[0] + rope.points[-1] - context.rope_ends[-1]
    tip = rope_end(rope, end.values("SIDE"), near)
    context.rope_ends.append(tip)
    labels = {point.label: table.locate(point.position) for point in table.scene.keypoints if point.object == rope.id}
    label = min(labels, key=lambda name: float(np.linalg.norm(labels[name] - tip)), default="")
    if not label or np.linalg.norm(labels[label] - tip) > 3:
        raise Unclear("that end of the rope has no keypoint")
    handle = replace(
        rope, thing=rope.thing.model_copy(update={"id": label}), points=labels[label][None], centre=labels[label]
    )
    if where:
        lines = moving.send(table, [handle], where, request.take_distance(), request.verb)
    else:
        lines = moving.shift(table, [handle], *request.take_shift()) if request.shifts else []
    if not request.is_spent or len(lines) != 1 or not lines[0].startswith("move"):
        raise Misreading
    target = lines[0].removesuffix(")").replace(f"move({label}, to=", "").replace(f"move({label}, by=", f"{label} + ")
    return Step(ropes, spoken, [f"{label} = {target}"], where.landmarks if where else [])
