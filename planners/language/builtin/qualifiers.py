"""Words that choose among like objects by where they are, or by an extreme: "leftmost", "the one nearest the cross"."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import cross
from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.areas import read_area
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import Item

if TYPE_CHECKING:
    from keyplan.planners.language.builtin.referents import Context

NEAR_CM = 8.0


def qualify(context: "Context", thing: Node, items: Items, count: int | None, subject: Items) -> tuple[Items, str]:
    """The items left, and `near`, `far` or `color` where the choice depends on the rest of the clause."""
    context = replace(context, topics=[subject, *context.topics]) if subject else context
    choice = min(thing.values("OWN"), default="")
    extremes = thing.values("SUPER") + ([" ".join(thing.values("SIDE"))] if thing.one("SIDE") else [])
    skip = int(thing.values("ORDINAL")[0]) - 1 if thing.one("ORDINAL") else 0
    ordered = False
    for qualifier in thing.all("qualifier", "whose"):
        choice = next(iter(qualifier.values("OWN")), choice)
        extremes += qualifier.values("SUPER", "SIDE")
        ranked = qualifier.one("ranked")
        to_subject = ranked and subject and any(node.name == "PRONOUN" for node in ranked.walk())
        if ranked and (to_subject or not ranked.one("place", "SIDE")):
            extremes += ranked.values("SUPER")
        elif ranked:
            items, ordered = _ranked(context, ranked, ranked.values("SUPER")[0], items, count, skip), True
        elif (word := _pending(extremes)) and context.sentence.words[qualifier.start] == "from":
            extremes.remove(word)
            items, ordered = _ranked(context, qualifier, word, items, count, skip), True
        elif denied := qualifier.one("denied"):
            items = [item for item in items if item not in _fitting(context, denied, items, None)]
        else:
            items = _fitting(context, qualifier, items, None if extremes else count)
    if word := _pending(extremes):
        extremes.remove(word)
        choice = "color" if choice == "color" else word
    if thing.one("ORDINAL") and not (extremes or ordered or (thing.one("qualifier") and not skip)):
        raise Misreading("it does not say from which side to count")
    if len(items) == 1 and items[0].kind == "granular":
        _require_whole(context, items[0], [node.value for node in thing.walk() if node.name == "SIDE"])
    for word in extremes if items else ():
        items = _extreme(context, word, items, count, skip)
    return items, choice


def _require_whole(context: "Context", pile: Item, sides: list[str]) -> None:
    """Where grains lie on both sides, "the beans on the left" are only some of them."""
    beyond = (pile.points - (context.table.low + context.table.high) / 2) @ senses.heading(sides[:1]) < 0
    if beyond.mean() > 0.25:
        raise Unclear("grains of one sort can only be moved all together")


def _pending(extremes: list[str]) -> str:
    return next((word for word in extremes if word in ("near", "far")), "")


def _extreme(context: "Context", word: str, items: Items, count: int | None, skip: int) -> Items:
    values = senses.scores(word, items)
    if count:
        return senses.best(items, values, count, skip)
    if word.split()[0] in senses.DIRECTIONS:
        middle = (context.table.low + context.table.high) / 2
        way = senses.heading([word])
        return [item for item in items if ((item.centre - middle) * way >= 0).all()]
    if word == "middle":
        raise Misreading("it does not say how many of the middle ones")
    return senses.split(items, values, 3)[1] or items


def _ranked(context: "Context", node: Node, word: str, items: Items, count: int | None, skip: int) -> Items:
    if word not in ("near", "far"):
        raise Misreading
    if node.one("SIDE"):
        away = word == "far" and "from" in context.sentence.words[node.start : node.end]
        return senses.best(items, senses.scores(node.values("SIDE")[0], items) * (-1 if away else 1), count or 1, skip)
    place = node.all("place")[0]
    if area := place.one("area"):
        word = word if "from" in context.sentence.words[node.start : node.end] else "near"
        areas = [read_area(area, context.table.low, context.table.high, item.centre) for item in items]
        distances = np.array([area.distance(item.centre) for area, item in zip(areas, items, strict=True)])
    else:
        others = _landmarks(context, place)
        items = [item for item in items if item not in others]
        distances = np.array([min(np.linalg.norm(item.centre - other.centre) for other in others) for item in items])
    if count is None and word == "near":
        return senses.split(items, -distances, 3)[1] or items
    return senses.best(items, distances / (0.5 if word == "far" else -0.5), count or 1, skip)


def _landmarks(context: "Context", node: Node) -> Items:
    if not (thing := node.one("thing")):
        raise Misreading
    selection = context.place(thing, [])
    found = selection.items if selection.choice else selection.take()
    context.mentions.insert(0, found)
    return found


def _fitting(context: "Context", node: Node, items: Items, count: int | None) -> Items:
    """The items of which a description is true. With a `count`, the ones of which it is truest."""
    relation = next(iter(node.values("LOCATIVE")), "on")
    place = node.one("place") or node
    if node.one("COLOR"):
        return senses.colored(node.values("COLOR")[0], items, single=False)
    if node.one("SIZE") and items:
        return senses.sized(node.values("SIZE")[0], items, items)
    if (area := place.one("area")) and items:
        return _in_area(context, area, relation, items, count)
    if part := place.one("part"):
        return _on_side(context, part, senses.heading(part.values("SIDE")), items, count)
    if between := node.one("between"):
        ends = [item for end in between.all("place") or [between] for item in _landmarks(context, end)]
        return [item for item in items if len(ends) == 2 and item not in ends and _is_between(item, *ends)]
    if not place.one("thing"):
        if place.one("pair"):
            raise Misreading
        return items
    if relation in ("above", "below"):
        return _on_side(context, place, senses.heading(["up" if relation == "above" else "down"]), items, count)
    others = _landmarks(context, place)
    items = [item for item in items if item not in others]
    gaps = np.array([min(_gap(item, other) for other in others) for item in items])
    if relation == "near":
        return (
            senses.best(items, -gaps / 0.5, count)
            if count
            else [i for i, gap in zip(items, gaps, strict=True) if gap < NEAR_CM]
        )
    return [item for item, gap in zip(items, gaps, strict=True) if (gap == 0) != (relation == "out")]


def lies_on(item: Item, other: Item) -> bool:
    within = other.is_polygon and other.holds(item.centre if item.is_polygon else item.points)
    return within or (item.is_polygon and item.holds(other.centre))


def _gap(item: Item, other: Item) -> float:
    if lies_on(item, other):
        return 0.0
    return float(np.linalg.norm(item.points[:, None] - other.points, axis=2).min()) + 0.01


def _is_between(item: Item, first: Item, second: Item) -> bool:
    span = second.centre - first.centre
    share = (item.centre - first.centre) @ span / (span @ span + 1e-9)
    return bool(
        0 < share < 1 and np.linalg.norm(first.centre + share * span - item.centre) < 0.3 * np.linalg.norm(span)
    )


def _in_area(context: "Context", node: Node, relation: str, items: Items, count: int | None) -> Items:
    areas = [read_area(node, context.table.low, context.table.high, item.centre) for item in items]
    if relation not in ("in", "on", "near"):
        raise Misreading
    if len(items) == 1 and (items[0].centre - (context.table.low + context.table.high) / 2) @ areas[0].toward < -3:
        return []
    if count and areas[0].part == "centre" and not node.one("SIDE") and len(items) == 3:
        return senses.best(items, senses.scores("middle", items), count)
    if count:
        distances = np.array([area.distance(item.centre) for area, item in zip(areas, items, strict=True)])
        return senses.best(items, -distances / 0.7, count)
    if areas[0].part == "side":
        return _extreme(context, " ".join(node.values("SIDE")), items, None, 0)
    return [item for area, item in zip(areas, items, strict=True) if area.holds(item.centre)]


def _on_side(context: "Context", node: Node, way: Floats, items: Items, count: int | None) -> Items:
    if not way.any():
        raise Misreading
    others = _landmarks(context, node) if not node.one("area") else []
    origin = np.mean([other.centre for other in others], axis=0) if others else np.zeros(2)
    kept = [item for item in items if item not in others and (((item.centre - origin) * way)[way != 0] > 1).all()]
    if count and len(kept) > count:
        offsets = np.array([item.centre - origin for item in kept])
        degrees_off = np.degrees(np.abs(np.arctan2(cross(offsets, way), offsets @ way)))
        return senses.best(kept, -degrees_off / 20, count)
    return kept
