"""Statements that take objects somewhere: by a distance, to a place, into a region, beside something."""

from dataclasses import replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.areas import RIM_CM, Area
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, point_of
from keyplan.planners.language.builtin.referents import Selection
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import LITTLE_CM
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import Item, Table, ids, vector

SOME_CM = 10.0
GAP_CM = 1.5
SIDES = {(-1, 0): "left", (1, 0): "right", (0, 1): "above", (0, -1): "below"}


def packed_reach(items: Items) -> float:
    """The radius of the objects once they are together."""
    if len(items) == 1 and items[0].kind != "granular":
        return items[0].reach
    return float(np.sqrt(sum(item.size**2 if item.kind != "rope" else item.reach**2 for item in items) * 0.6))


def put(items: Items, spot: Spot) -> list[str]:
    if len(items) == 1 and items[0].kind != "granular":
        return [f"move({items[0].id}, to={spot})"]
    return [f"gather({ids(items)}, at={spot})"]


def shift(table: Table, items: Items, step: Floats, extent: str) -> list[str]:
    """With an `extent`, `step` is only a direction, and the distance is what the table has room for."""
    if extent:
        points = np.concatenate([item.points for item in items])
        ahead = np.where(step > 0, table.high - points.max(axis=0), points.min(axis=0) - table.low)[step != 0]
        room = float((ahead / np.abs(step[step != 0])).min())
        length = min({"little": LITTLE_CM, "some": SOME_CM, "all": np.inf}[extent], max(room - RIM_CM, room / 2))
        if length < 0.5:
            raise Unclear("there is no room on the table in that direction")
        step = step * length
    return [f"move({items[0].id if len(items) == 1 else ids(items)}, by={vector(step, 2)})"]


def send(table: Table, items: Items, where: Where, distance: float | None, verb: str) -> list[str]:
    """`distance` is how far to go, or how far from the place to end."""
    if where.relation in ("toward", "closer", "halfway", "away") and (distance or where.relation != "toward"):
        return _radially(table, items, where, distance, verb)
    if where.relation == "side" or (distance and where.relation == "near"):
        return _to_side(items, where, distance)
    if distance or where.relation in ("along", "parallel", "perpendicular", "span"):
        raise Misreading
    if where.relation in ("level", "plumb", "aligned") or (where.relation == "with" and verb in ("align", "line")):
        return [line for item in items for line in _into_line(item, where)]
    if where.relation == "with":
        if verb != "put":
            raise Misreading
        where = replace(where, relation="near")
    if where.relation == "around" and len(items) == 1 and items[0].kind != "granular":
        raise Misreading
    if where.relation == "flanking":
        return _flank(items, where)
    if where.relation == "within":
        return [f"inside({ids(items)}, circle({where.spot}, {where.radius:g}))"]
    if where.relation == "out":
        return [f"outside({ids(items)}, {region})" for region in regions(where, items)]
    if where.area:
        return _to_area(items, where.area, verb == "gather")
    if where.others:
        return _to_objects(items, where.others, where.relation, verb)
    return put(items, point_of(where, items))


def _flank(items: Items, where: Where) -> list[str]:
    if len(items) != 2 or not where.others:
        raise Misreading
    other, (left, right) = where.others.take(without=items)[0], sorted(items, key=lambda item: item.centre[0])
    return [f'beside([{left.id}], {other.id}, side="left")', f'beside([{right.id}], {other.id}, side="right")']


def _into_line(item: Item, where: Where) -> list[str]:
    """Into the same row or column of the picture; where neither is said, whichever is nearer."""
    base = point_of(where, [item])
    offset = item.centre - base.point
    level = where.relation == "level" or (where.relation != "plumb" and abs(offset[1]) < abs(offset[0]))
    if where.area or abs(offset[int(not level)]) < item.reach + (base.base.reach if base.base else 0):
        raise Unclear("the two would then lie in one place")
    return put([item], base.shifted(offset * ((1, 0) if level else (0, 1))))


def regions(where: Where, subject: Items) -> list[str]:
    if where.others:
        return [other.id for other in where.others.take(centre_of(subject), subject)]
    return [where.area.region if where.area else f"circle({where.spot}, {SOME_CM:g})"]


def _to_area(items: Items, area: Area, together: bool) -> list[str]:
    if together or len(items) == 1 or area.part in ("corner", "centre"):
        return put(items, Spot(area.spot(packed_reach(items), centre_of(items))))
    return [f"inside({ids(items)}, {area.region})"]


def _to_objects(items: Items, selection: Selection, relation: str, verb: str) -> list[str]:
    if selection.choice == "respectively":
        if len(items) != len(selection.items):
            raise Misreading
        return [
            line
            for pair in zip(items, selection.items, strict=True)
            for line in _to_object([pair[0]], pair[1], relation)
        ]
    if selection.choice == "color":
        matches = {
            item: _same_color(item, [other for other in selection.items if other not in items]) for item in items
        }
        groups = {other: [item for item in items if matches[item] is other] for other in matches.values()}
        return [line for other, group in groups.items() for line in _to_object(group, other, relation)]
    if relation == "in" and (outlines := [other for other in selection.items if senses.is_outline(other)]):
        selection = replace(selection, items=outlines)
    each = len(items) > 1 and selection.choice in ("near", "any") and verb != "gather"
    others = (
        [other for other in selection.items if other not in items] if each else selection.take(centre_of(items), items)
    )
    if len(others) == 1:
        if verb == "gather" and relation == "near" and others[0].kind == "mark" and others[0].reach < LITTLE_CM:
            return put(items, Spot(others[0].centre, others[0]))
        return _to_object(items, others[0], relation)
    if all(other.kind == "mark" for other in others) and relation in ("to", "on", "in", "toward"):
        if any(item.kind == "granular" for item in items) and len(items) < len(others):
            raise Unclear(f'a pile can go to only one place, and "{selection.text}" is {len(others)}')
        return [f"nearest({ids(items)}, {ids(others)})"]
    if relation in ("on", "in") or not others:
        raise Unclear("things cannot be pushed onto or into a solid object")
    closest = {item: min(others, key=lambda other: float(np.linalg.norm(other.centre - item.centre))) for item in items}
    groups = {other: [item for item in items if closest[item] is other] for other in closest.values()}
    return [line for other, group in groups.items() for line in _to_object(group, other, relation)]


def _same_color(item: Item, others: Items) -> Item:
    matches = senses.colored(item.thing.color or "grey", others, single=True)
    if not matches or senses.color_fit(item.thing.color, matches[0]) < senses.PLAUSIBLE_COLOR:
        raise Unclear(f"nothing matches the colour of {item.id} ({item.thing.color})")
    return min(matches, key=lambda other: float(np.linalg.norm(other.centre - item.centre)))


def _to_object(items: Items, other: Item, relation: str) -> list[str]:
    if other.kind != "mark":
        if (
            relation == "in"
            and other.kind == "rope"
            and np.linalg.norm(other.points[0] - other.points[-1]) < other.size / 4
        ):
            return [f"inside({ids(items)}, {other.id})"]
        if relation in ("on", "in") and other.kind != "granular":
            raise Unclear(f"{other.id} is solid, and pushing cannot put anything on or in it")
    elif relation != "near":
        roomy = min(other.extent) > 2.2 * packed_reach(items) and other.thing.shape not in ("cross", "")
        fits = senses.is_outline(other) and (relation == "in" or min(other.extent) > 1.4 * packed_reach(items))
        if relation != "around" and (fits or (relation == "in" and roomy)):
            return [f"inside({ids(items)}, {other.id})"]
        return put(items, Spot(other.centre, other))
    return [f"beside({ids(items)}, {other.id})"]


def _to_side(items: Items, where: Where, distance: float | None) -> list[str]:
    """A distance is between centres, unless the two would then overlap: then it is the gap."""
    if where.area:
        raise Misreading
    base, others = point_of(where, items), where.others.take(centre_of(items), items) if where.others else []
    way = where.way if where.way.any() else centre_of(items) - base.point
    way = way / max(float(np.linalg.norm(way)), 1e-9)
    side = SIDES.get((int(where.way[0]), int(where.way[1])))
    if side and others and distance is None:
        return [f'beside({ids(items)}, {max(others, key=lambda other: float(other.centre @ way)).id}, side="{side}")']
    edge = max((float(((other.points - base.point) @ way).max()) for other in others), default=0.0)
    own = (
        float(((items[0].centre - items[0].points) @ way).max())
        if len(items) == 1 and items[0].is_polygon
        else packed_reach(items)
    )
    if distance is None:
        return put(items, base.shifted(way * (edge + own + GAP_CM if others else SOME_CM)))
    overlaps = any(other.kind != "mark" or other.reach > distance for other in others) and distance < edge + own
    return put(items, base.shifted(way * (distance + (edge + own if overlaps else 0))))


def _radially(table: Table, items: Items, where: Where, distance: float | None, verb: str) -> list[str]:
    if where.relation == "away" and distance and verb == "put" and not where.area:
        return _to_side(items, where, distance)
    lines = []
    for item in items:
        if where.area and where.area.part != "corner":
            toward = where.area.toward * where.area.distance(item.centre)
        else:
            toward = point_of(where, [item, *items][: 1 if where.area else None]).point - item.centre
        gap = float(np.linalg.norm(toward))
        if gap < 0.1:
            raise Unclear(f"{item.id} is at that very place, so there is no direction")
        if where.relation != "away":
            lines += shift(table, [item], toward / gap * (distance or gap / 2), "")
        elif distance:
            lines += shift(table, [item], -toward / gap * (distance - gap if verb == "put" else distance), "")
        else:
            lines += shift(table, [item], -toward / gap, "some")
    return lines
