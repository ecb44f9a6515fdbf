"""One reading of a clause to a step: finds what is to move, and where."""

from dataclasses import replace

from keyplan.planners.language.builtin import figures, moving
from keyplan.planners.language.builtin.goals import Goals, Step
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, read_where
from keyplan.planners.language.builtin.qualifiers import lies_on
from keyplan.planners.language.builtin.referents import Context, Selection
from keyplan.planners.language.builtin.refusals import NO_GOAL, Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.builtin.rope_ends import place_end
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import ids

_CLEARING = ("clear", "remove")


def act(context: Context, reading: Node, request: Request) -> Step:
    """Raises `Misreading` if any slot of the request is left over."""
    theme, spoken = reading.one("theme"), request.copy()
    if theme and theme.children[0].one("end"):
        return place_end(context, theme.children[0], request)
    clears_place = request.verb == "clear" and not {"source", "destination"} & set(request.slots)
    if theme and (clears_place or request.verb in ("cover", "surround", "connect")):
        return _about_place(context, theme, request)
    selections = _theme(context, reading, request, theme)
    _imply_sorting(request, theme, selections)
    where = _destination(context, request, [item for selection in selections for item in selection.items])
    named = _chosen(context, selections, where)
    items = list(dict.fromkeys(item for group in named for item in group))
    step = Step(items, spoken, landmarks=[other for other in where.landmarks if other not in items] if where else [])
    step.lines = Goals(context, step, request, where).lines(named)
    if not request.is_spent:
        raise Misreading
    return step


def _imply_sorting(request: Request, theme: Node | None, selections: list[Selection]) -> None:
    """As in "put same-coloured cubes together" and "make a pile of red cubes and a pile of green ones"."""
    if any(one.choice == "color" for one in selections):
        request.groupings.append(Node("grouping", 0, 0, children=(Node("CRITERION", 0, 0, "color"),)))
    if theme and request.verb == "arrange" and any(thing.one("COLLECTIVE") for thing in theme.all("thing")[1:]):
        request.manners.add("apart")


def _chosen(context: Context, selections: list[Selection], where: Where | None) -> list[Items]:
    """The place settles what the phrases left open: it is not itself moved, and "a cube" is the one nearest to it."""
    candidates = [item for selection in selections for item in selection.items]
    near = where.rough_point(centre_of(candidates)) if where else None
    fixed = where.landmarks if where and not set(candidates) <= set(where.landmarks) else []
    if where and where.relation == "out":
        inside = [item for item in candidates if any(lies_on(item, place) for place in where.landmarks)]
        selections = [replace(one, items=[i for i in one.items if i in inside] or one.items) for one in selections]
    if where and where.others and where.others.each:
        selections = _one_each(selections, where.others)
    return [one.take(near, fixed + (context.spared if one.count != 1 else [])) for one in selections]


def _one_each(selections: list[Selection], places: Selection) -> list[Selection]:
    """With "on each mark", "a cube" is as many cubes as there are marks."""
    return [replace(one, count=len(places.items)) if one.count == 1 and one.choice else one for one in selections]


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
    if (
        source
        and not node
        and (request.verb in ("sort", *_CLEARING) or [n.name for n in request.shifts] == ["distance"])
    ):
        del request.slots["source"]
        return replace(read_where(context, source, subject), relation="out" if request.verb in _CLEARING else "away")
    if node and (span := node.one("span")) and span.all("place") and not _is_laid_out(request, subject):
        raise Misreading
    return read_where(context, node, subject) if node else None


def _is_laid_out(request: Request, subject: Items) -> bool:
    stretched = subject[0].kind == "rope" and request.verb != "move"
    return stretched or request.verb in ("line", "align", "arrange", "spread") or "figure" in request.slots


def _about_place(context: Context, theme: Node, request: Request) -> Step:
    """Verbs whose object is the place: "clear the square", "cover the cross with the cube"."""
    places = Selection([item for one in context.group(theme, "place") for item in one.take()], "it")
    if request.verb == "clear" and request.is_spent and all(place.kind == "mark" for place in places.items):
        movable = context.movable()
        inside = [item for item in movable if any(lies_on(item, place) for place in places.items)] or movable
        return Step(inside, request, [f"outside({ids(inside)}, {place.id})" for place in places.items])
    means = request.take("destination")
    if not means or means.values("RELATION") != ["with"] or not request.is_spent or request.verb == "clear":
        raise Misreading(NO_GOAL)
    selections = _one_each(context.group(means.all("place")[0], "theme"), places)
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
