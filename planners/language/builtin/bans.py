"""Prohibitions to regions."""

from dataclasses import dataclass, field

import numpy as np

from keyplan.planners.language.builtin.areas import read_area
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import read_where
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import centimetres
from keyplan.planners.language.builtin.senses import Items

WIDE_BERTH_CM = 3.0
_NEARNESS = ("near", "close", "next", "berth", "distance", "far", "well")


@dataclass
class Ban:
    """Objects that must not be touched, and regions, in the goal language, that must not be entered."""

    items: Items = field(default_factory=list)
    regions: list[str] = field(default_factory=list)

    @property
    def written(self) -> list[str]:
        return list(dict.fromkeys([*(item.id for item in self.items), *self.regions]))


def forbid(context: Context, node: Node, moved: Items) -> Ban:
    """`moved` is all that the instruction pushes; "any cube" means any but those."""
    ban = Ban()
    movers = [
        i for mover in node.all("mover") for thing in mover.all("thing") for i in context.select(thing, "theme").items
    ]
    if movers and not set(movers) & set(moved) and node.one("barred"):
        # Leaving them alone keeps them out of anywhere, unless they are there already.
        if node.one("CLEAR"):
            raise Misreading
        return Ban(movers)
    if others := node.one("others"):
        kinds = (
            {item.kind for item in moved}
            if others.one("NOUN", "NOUNS")
            else {item.kind for item in context.table.items} - {"mark"}
        )
        ban.items += [item for item in context.table.items if item.kind in kinds and item not in context.used]
    for barred in node.all("barred"):
        _bar(context, barred, moved, ban)
    margin = centimetres(margin_node) if (margin_node := node.one("margin")) else 0.0
    if (
        not margin
        and set(_NEARNESS) & set(context.sentence.words[node.start : node.end])
        and not any(n.name == "qualifier" for n in node.walk())
    ):
        margin = WIDE_BERTH_CM
    if node.one("margin") and ban.regions:
        raise Unclear("a distance can be kept only from an object")
    if margin:
        ban.regions += [f"circle({item.id}, {item.reach + margin:.1f})" for item in ban.items if item.kind != "rope"]
        if node.one("margin") and any(item.kind == "rope" for item in ban.items):
            raise Unclear("a distance cannot be kept from a rope")
    return ban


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
