"""Prohibitions to regions."""

from dataclasses import dataclass, field

import numpy as np

from keyplan.planners.language.builtin.areas import read_area
from keyplan.planners.language.builtin.goals import Step
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import read_where
from keyplan.planners.language.builtin.qualifiers import lies_on
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request, centimetres
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import ids

WIDE_BERTH_CM = 3.0
_NEARNESS = {"near", "close", "next", "distance", "far", "well"}


@dataclass
class Ban:
    """Objects that must not be touched, and regions, in the goal language, that must not be entered."""

    items: Items = field(default_factory=list)
    regions: list[str] = field(default_factory=list)
    evictions: list[Step] = field(default_factory=list)

    def widen(self, margin: float) -> None:
        self.regions += [f"circle({item.id}, {item.reach + margin:.1f})" for item in self.items if item.kind != "rope"]

    @property
    def written(self) -> list[str]:
        return list(dict.fromkeys([*(item.id for item in self.items), *self.regions]))


def forbid(context: Context, node: Node, moved: Items) -> Ban:
    """`moved` is all that the instruction pushes; "any cube" means any but those."""
    ban = Ban()
    for barred in node.all("barred"):
        _bar(context, barred, moved, ban)
    things = (thing for mover in node.all("mover") for thing in mover.all("thing"))
    movers = [item for thing in things for item in context.select(thing, "theme").items]
    if node.one("nothing"):
        movers = [item for item in context.movable() if item not in moved]
        return _kept_out(movers, ban) if any(lies_on(i, place) for i in movers for place in ban.items) else ban
    if movers and not set(movers) & set(moved) and node.one("barred"):
        return _kept_out(movers, ban)
    if others := node.one("others"):
        sole = [item for thing in others.all("thing") for item in context.select(thing, "theme").take()]
        moved = sole or moved
        kinds = {item.kind for item in (moved if others.one("NOUN", "NOUNS") else context.table.items)} - {"mark"}
        ban.items += [item for item in context.table.items if item.kind in kinds and item not in moved]
    if margin := node.one("margin"):
        if ban.regions or any(item.kind == "rope" for item in ban.items):
            raise Unclear("a distance can be kept only from a piece, a pile or a mark")
        ban.widen(centimetres(margin))
    elif any(set(context.sentence.words[link.start : link.end]) & _NEARNESS for link in node.all("TRESPASS", "CLEAR")):
        ban.widen(WIDE_BERTH_CM)
    return ban


def _kept_out(movers: Items, places: Ban) -> Ban:
    """Things that nothing else moves are kept out of a place by leaving them alone, or by getting them out of it."""
    inside = {
        place: [item for item in movers if lies_on(item, place)] for place in places.items if place.kind == "mark"
    }
    steps = [
        Step(items, Request("clear"), [f"outside({ids(items)}, {place.id})"])
        for place, items in inside.items()
        if items
    ]
    if places.regions:
        raise Misreading
    return Ban(evictions=steps) if steps else Ban(movers)


def _bar(context: Context, node: Node, moved: Items, ban: Ban) -> None:
    table = context.table
    for area in node.all("area"):
        if set(area.values("PART")) & {"edge", "corner"} and not area.one("SIDE"):
            raise Unclear("it does not say which edge or corner")
        ban.regions.append(read_area(area, table.low, table.high, None).region)
    if node.one("part"):
        where = read_where(context, node, moved)
        if not where.area:
            raise Misreading
        ban.regions.append(where.area.region)
    for selection in context.group(node, "barred"):
        items = selection.items
        if selection.count is None and not set(items) <= set(context.used) and set(items) >= set(moved):
            items = [item for item in items if item not in moved]
        elif selection.count is None and not set(items) <= set(context.used):
            items = [item for item in items if item in moved or item not in context.used or item.kind != "mark"]
        elif items and selection.count:
            items = selection.take(
                np.mean([i.centre for i in moved], axis=0) if moved else None, [i for i in moved if len(items) > 1]
            )
        ban.items += [item for item in items if item not in ban.items]
