"""Where a clause sends things: to an object, an area or a point, by some relation."""

from dataclasses import dataclass, field

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.areas import Area, read_area
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.referents import Context, Selection
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import centimetres
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import Item, vector


@dataclass(frozen=True)
class Spot:
    """A point, written as an offset from `base` so that it follows that object through earlier stages."""

    point: Floats
    base: Item | None = None

    def __str__(self) -> str:
        offset = self.point - (self.base.centre if self.base else 0)
        anchor = self.base.id if self.base else "C"
        return anchor if np.abs(offset).max() < 0.05 else f"{anchor} + {vector(offset)}"

    def shifted(self, offset: Floats) -> "Spot":
        return Spot(self.point + offset, self.base)


@dataclass(frozen=True)
class Where:
    """One of `others`, `area` and `spot` is set. `way` goes with the relation `side`, and `ends` with `between`."""

    relation: str
    others: Selection | None = None
    area: Area | None = None
    spot: Spot | None = None
    way: Floats = field(default_factory=lambda: np.zeros(2))
    ends: tuple[Spot, ...] = ()
    radius: float = 0.0

    @property
    def landmarks(self) -> Items:
        bases = [spot.base for spot in (self.spot, *self.ends) if spot and spot.base]
        return self.others.items if self.others else list(dict.fromkeys(bases))

    def rough_point(self, origin: Floats) -> Floats:
        if self.others:
            return min(
                (item.centre for item in self.others.items), key=lambda centre: float(np.linalg.norm(centre - origin))
            )
        return self.area.spot(0, origin) if self.area else self.spot.point if self.spot else origin


def centre_of(items: Items) -> Floats:
    centre: Floats = np.mean([item.centre for item in items] or [np.zeros(2)], axis=0)
    return centre


def rope_end(rope: Item, sides: list[str], near: Floats | None) -> Floats:
    ends = rope.points[[0, -1]]
    if not sides and near is None:
        raise Unclear("it does not say which end of the rope")
    values = ends @ senses.heading(sides) if sides or near is None else -np.linalg.norm(ends - near, axis=1)
    if sides and abs(values[0] - values[1]) < 1:
        raise Unclear("both ends of the rope fit it equally")
    end: Floats = ends[values.argmax()]
    return end


def read_where(context: Context, node: Node, subject: Items) -> Where:
    """`node` is a destination or a source."""
    relation = next((value for value in node.values("RELATION") if value != "at"), "to")
    if flank := node.one("flank"):
        return Where("side", context.place(flank.all("thing")[0], subject), way=senses.heading(flank.values("SIDE")))
    if location := node.one("location"):
        return _place(context, location, "to", subject)
    if centred := node.one("centred"):
        if centred.values("PART") != ["centre"]:
            raise Misreading
        return Where("to", spot=Spot(np.zeros(2)))
    if ends := node.one("between", "span"):
        return _between(context, ends, subject)
    if within := node.one("within"):
        where = _place(context, within.all("place")[0], "to", subject)
        return Where("within", spot=point_of(where, subject), radius=centimetres(within))
    return _place(context, node.one("place") or node, relation, subject)


def point_of(where: Where, subject: Items) -> Spot:
    """The one point that a place names."""
    origin = centre_of(subject)
    if where.others:
        others = where.others.take(origin, subject)
        return Spot(centre_of(others), others[0])
    return where.spot or Spot(where.rough_point(origin))


def _place(context: Context, node: Node, relation: str, subject: Items) -> Where:
    table = context.table
    way = senses.heading({"above": ["up"], "below": ["down"]}.get(relation, []))
    relation = "side" if way.any() else relation
    if part := node.one("part"):
        return _part(context, part, relation, subject)
    if pair := node.one("pair"):
        others = [item for thing in pair.all("thing") for item in context.place(thing, subject).take()]
        return Where(relation, Selection(others, "", choice="respectively"))
    if area_node := node.one("area"):
        if context.sentence.words[area_node.start - 1 : area_node.end] == ("on", "top"):
            raise Misreading("pushing cannot put one thing on top of another")
        area = read_area(area_node, table.low, table.high, centre_of(subject))
        if area.part == "centre" and not area.toward.any():
            return Where(relation, spot=Spot(np.zeros(2)), way=way)
        return Where(relation, area=area, way=way)
    thing = node.all("thing")[0]
    if (end := thing.one("end")) and (owner := thing.one("thing", "owner")):
        return _at_end(context.place(owner, subject).take(), end.values("SIDE"), relation, subject)
    return Where(relation, context.place(thing, subject), way=way)


def _at_end(owners: Items, sides: list[str], relation: str, subject: Items) -> Where:
    if owners[0].kind != "rope" or len(owners) > 1:
        raise Misreading
    end = rope_end(owners[0], sides, centre_of(subject))
    outward = (end - owners[0].centre) / np.linalg.norm(end - owners[0].centre)
    return Where("to" if relation == "near" else relation, spot=Spot(end + outward * (subject[0].reach + 1), owners[0]))


def _part(context: Context, node: Node, relation: str, subject: Items) -> Where:
    """As in "the left of the cross", "the middle of the square", "the top left corner of the square"."""
    part, way = next(iter(node.values("PART")), ""), senses.heading(node.values("SIDE"))
    if context.sentence.words[node.start - 1 : node.start + 1] == ("on", "top") and len(node.all("SIDE")) == 1:
        raise Misreading
    if node.one("area"):
        whole = _place(context, node, "to", subject)
        if not whole.spot or part not in ("", "side"):
            raise Misreading
        return Where("side", spot=whole.spot, way=way)
    it = Node("thing", node.start, node.start + 1, children=(Node("PRONOUN", node.start, node.start + 1, "one"),))
    owners = context.place(node.one("thing") or it, subject)
    if part == "centre" and not way.any():
        others = owners.take(centre_of(subject), subject)
        if len(others) == 1 and others[0].kind not in ("mark", "rope"):
            raise Unclear(f'"{owners.text}" is solid')
        return Where(relation, spot=Spot(centre_of(others), others[0]))
    if part == "end":
        return _at_end(owners.take(), node.values("SIDE"), relation, subject)
    if part not in ("", "side") or (relation == "in" and senses.is_outline(owners.items[0])):
        outline = owners.take(centre_of(subject), subject)[0]
        if not senses.is_outline(outline):
            raise Misreading
        inner = context.table.locate(
            outline.thing.interior if outline.thing.interior is not None else outline.thing.points
        )
        return Where(relation, area=read_area(node, inner.min(axis=0), inner.max(axis=0), centre_of(subject)))
    if relation not in ("to", "on", "in", "near"):
        raise Misreading
    if context.sentence.words[node.start] == "either":
        return Where("flanking", owners)
    return Where("side" if way.any() else "near", owners, way=way)


def _between(context: Context, node: Node, subject: Items) -> Where:
    if thing := node.one("thing"):
        ends = [Spot(item.centre, item) for item in context.place(thing, subject).take(without=subject)]
    else:
        ends = [point_of(_place(context, place, "to", subject), subject) for place in node.all("place")]
    if len(ends) != 2:
        raise Unclear("it needs exactly two places")
    return Where(node.name, spot=Spot((ends[0].point + ends[1].point) / 2, ends[0].base), ends=tuple(ends))
