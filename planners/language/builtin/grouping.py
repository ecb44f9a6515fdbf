"""Statements that part objects or pair them off: sort, separate, spread, swap, match."""

from dataclasses import replace

from keyplan.planners.language.builtin import moving
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Where, centre_of
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import NO_GOAL, Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.builtin.sorting import divide
from keyplan.planners.language.table import ids


def group_count(request: Request, figure: Node | None) -> int | None:
    """How many groups are asked for, if more than one."""
    counts = [count for node in (*request.groupings, figure) if node for count in node.all("count")]
    number = float(counts[0].children[0].value) if counts else 1.0
    if number == 1:
        return None
    if not number.is_integer() or number < 1 or (figure and figure.values("FIGURE") != ["pile"]):
        raise Misreading
    return int(number)


def is_parting(request: Request, items: Items, figure: Node | None, where: Where | None) -> bool:
    """Groups that lie among each other cannot be parted by moving one of them "away from" the other."""
    away = where is not None and where.relation == "away"
    others = where.landmarks if where and away else []
    mingled = min(len(others), len(items)) > 1 and not request.shifts and all(other.thing.movable for other in others)
    by_verb = request.verb in ("sort", "spread") and not figure and (away or not where)
    return bool(mingled or by_verb or request.groupings or "apart" in request.manners or group_count(request, figure))


def swap(items: Items, where: Where | None) -> list[str]:
    """Adds to `items` the object that they are swapped with."""
    if where and where.others and where.relation in ("with", "to", "on"):
        items += where.others.take(centre_of(items), items)
    elif where:
        raise Misreading
    if len(items) != 2 or not all(item.thing.movable for item in items):
        raise Unclear("a swap needs exactly two things that can be pushed")
    return [f"move({one.id}, to={other.id})" for one, other in (items, items[::-1])]


def match(context: Context, request: Request, items: Items, where: Where | None) -> list[str]:
    criteria = [node.values("CRITERION") for node in request.groupings]
    request.groupings = []
    if not (where and where.others and where.relation in ("with", "to", "on", "in")) or criteria not in (
        [],
        [["color"]],
    ):
        raise Misreading
    others = replace(where.others, choice="color") if criteria else where.others
    return moving.send(context.table, items, Where("to", others), None, "put")


def separate(
    context: Context, request: Request, items: Items, named: list[Items], count: int | None, where: Where | None
) -> list[str]:
    """`named` holds the objects of each phrase in the clause. What they are parted from is added to `items`."""
    request.take_manner("apart", "together")
    if where and where.relation != "away" and request.groupings:
        return match(context, request, items, where)
    if where:
        if not where.others or where.relation != "away":
            raise Misreading
        rest = where.others.take(without=items)
        if not all(other.thing.movable for other in rest):
            return moving.send(context.table, items, where, None, "move")
        named = [items[:], rest]
        items += rest
    elif (
        len(named) == 1 or count not in (None, len(named)) or any(g.one("CRITERION", "sort") for g in request.groupings)
    ):
        named = _divided(context, request, items, count)
    request.groupings = []
    if len(named) < 2:
        raise Misreading(NO_GOAL)
    return [f"apart({', '.join(map(ids, named))})"]


def _divided(context: Context, request: Request, items: Items, count: int | None) -> list[Items]:
    """With nothing to sort by, "spread them out" and "separate the two" put each object on its own."""
    if [item.kind for item in items] == ["granular"]:
        raise Unclear("grains of one sort cannot be divided or spread")
    if not request.groupings and not count and (request.verb != "sort" or len(items) == 2):
        return [[item] for item in items]
    return divide(context, items, request.groupings, count)
