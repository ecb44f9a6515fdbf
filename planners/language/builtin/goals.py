"""Spends each slot of a request on a goal for objects that are already chosen."""

from dataclasses import dataclass, field

import numpy as np

from keyplan.planners.language.builtin import figures, grouping, moving, senses, turning
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, point_of, read_where
from keyplan.planners.language.builtin.qualifiers import lies_on
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import ids


@dataclass
class Step:
    """What a clause asks. A `vague` one ("push it left") gives way to its purpose ("until it is on the mark")."""

    items: Items
    request: Request
    lines: list[str] = field(default_factory=list)
    landmarks: Items = field(default_factory=list)
    vague: bool = False


class Goals:
    """`step.request` stays as it was spoken, and `request` is used up."""

    def __init__(self, context: Context, step: Step, request: Request, where: Where | None) -> None:
        self.context, self.table, self.step = context, context.table, step
        self.items, self.request, self.where = step.items, request, where
        self._narrow_to_source()
        self.ropes = all(item.kind == "rope" for item in self.items)
        self.one_piece = len(self.items) == 1 and self.items[0].is_polygon

    def lines(self, named: list[Items]) -> list[str]:
        """`named` holds the objects of each phrase in the clause."""
        request, items, where = self.request, self.items, self.where
        figure = request.take("figure")
        if {"apart", "together"} <= request.manners and len(named) == 1:
            request.take_manner("apart")
        if "apart" in request.manners and (spacing := request.take_distance()):
            return self._spaced(figure, spacing)
        if request.verb in ("swap", "match") and not figure:
            return (
                grouping.swap(items, where)
                if request.verb == "swap"
                else grouping.match(self.context, request, items, where)
            )
        if grouping.is_parting(request, items, figure, where):
            if figure and figure.values("FIGURE") != ["pile"]:
                raise Misreading
            return grouping.separate(self.context, request, items, named, grouping.group_count(request, figure), where)
        shape = self._shape(figure)
        if shape == "pile":
            request.verb = "gather"
        elif shape:
            return figures.draw(self.table, items, shape, figure, self._orientation(figure), where or self._shifted())
        return self._turns() + self._moves()

    def _narrow_to_source(self) -> None:
        """Moving things "from the square" moves those that lie in it."""
        if not (source := self.request.take("source")):
            return
        places = read_where(self.context, source, self.items).landmarks
        if len(self.items) > 1:
            self.items[:] = [item for item in self.items if any(lies_on(item, place) for place in places)]
            if not self.items:
                raise Unclear("none of them lies there")

    def _orientation(self, figure: Node | None) -> str:
        node = self.request.take("ORIENTATION") or (figure.one("ORIENTATION") if figure else None)
        return node.value if node else ""

    def _spaced(self, figure: Node | None, spacing: float) -> list[str]:
        """For "in a row, 5 cm apart". Two pieces are always in a row."""
        self.request.take_manner("apart")
        if self._shape(figure) != "line" and (figure or len(self.items) != 2):
            raise Misreading
        return figures.spaced(self.table, self.items, spacing, self._orientation(figure), self.where)

    def _shape(self, figure: Node | None) -> str:
        """The shape that is named or implied, if any. "In a square" is the outline, where there is one."""
        request, where = self.request, self.where
        if figure:
            shape = figure.values("FIGURE", "LETTER")[0]
            drawn = any(senses.is_outline(item) and item.thing.shape == shape for item in self.table.items)
            if drawn and request.verb != "arrange" and not figure.one("SHAPED") and not where:
                raise Misreading
        elif where and where.relation == "around" and request.verb != "gather":
            shape = "circle" if len(self.items) > 2 or not self.items[0].is_polygon else ""
        else:
            shape = "line" if not self.one_piece and self._implies_line() else ""
        if shape:
            request.take_manner("together", "straight", "line")
        return shape

    def _implies_line(self) -> bool:
        request, where = self.request, self.where
        relation = where.relation if where else ""
        if "line" in request.manners or request.verb in ("line", "align") or relation in ("along", "span"):
            return True
        if not self.ropes:
            return request.verb in ("arrange", "put") and "ORIENTATION" in request.slots
        guided = relation in ("parallel", "perpendicular", "between") or bool(where and figures.is_line(where))
        return guided or request.verb == "straighten" or "straight" in request.manners or "ORIENTATION" in request.slots

    def _shifted(self) -> Where | None:
        if not self.request.shifts:
            return None
        step, extent = self.request.take_shift()
        if extent:
            raise Misreading
        return Where("to", spot=Spot(centre_of(self.items) + step))

    def _facing(self) -> Node | None:
        """After "point" or "face", a direction or a place is what to face."""
        request = self.request
        facing = request.take("facing")
        if request.verb == "face" and not facing and request.shifts:
            facing, request.shifts = Node("facing", 0, 0, children=tuple(request.shifts)), []
        elif request.verb == "face" and self.where and self.where.others:
            facing, self.where = self.step.request.slots["destination"].one("place"), None
        return facing

    def _turns(self) -> list[str]:
        request, items = self.request, self.items
        if request.take_manner("unturned"):
            return [turning.turn(item, 0) for item in items]
        if facing := self._facing():
            return [turning.face(self.context, item, facing) for item in items]
        if orientation := self._orientation(None):
            return [turning.orient(item, orientation) for item in items]
        if self.where and self.where.relation in ("parallel", "perpendicular"):
            degrees, self.where = np.degrees(figures.reference_angle(self.where, items)), None
            return [turning.align(item, degrees) for item in items]
        if (angle := turning.take_angle(request)) is not None:
            return [turning.turn(item, angle) for item in items]
        if request.verb == "straighten" or (not self.where and not request.shifts and request.take_manner("straight")):
            if [item.kind for item in items] != ["t_block"]:
                raise Unclear("only a rope or a T can be straightened; pieces can be lined up")
            return [turning.orient(items[0], "upright")]
        if request.verb in ("turn", "face") and (self.where or request.shifts):
            raise Misreading
        return []

    def _moves(self) -> list[str]:
        request, items, where = self.request, self.items, self.where
        together = request.take_manner("together") or request.verb == "gather"
        if request.shifts or where:
            request.take_manner("straight")
        if request.take("back"):
            if where or not set(items) <= set(self.context.used):
                raise Unclear("it does not know where that was before")
            return [line for item in items for line in moving.put([item], Spot(item.centre))]
        if request.verb == "centre" and (not where or where.others):
            where = Where("to", spot=point_of(where, items) if where else Spot(np.zeros(2)))
        if where and where.area and not together and self._is_nudge(where):
            self.step.vague = True
            return moving.shift(self.table, items, where.area.toward, "some")
        if where:
            return self._sent(where, together)
        if request.shifts and not together:
            step, extent = request.take_shift()
            self.step.vague = extent == "some"
            return moving.shift(self.table, items, step, extent)
        if not together and request.verb != "sweep":
            return []
        if len(items) == 1 and items[0].kind != "granular":
            raise Unclear("one object cannot be gathered")
        return [f"gather({ids(items)})"]

    def _sent(self, where: Where, together: bool) -> list[str]:
        request, items = self.request, self.items
        if where.others and where.relation == "with" and (together or set(items) == set(where.landmarks)):
            items += [other for other in where.others.take() if other.thing.movable and other not in items]
            return [f"gather({ids(items)})"]
        return moving.send(self.table, items, where, request.take_distance(), "gather" if together else request.verb)

    def _is_nudge(self, where: Where) -> bool:
        """A direction in "move it to the left", but a place in "put it on the left" or "move them to the left"."""
        node = self.step.request.slots["destination"]
        words = self.context.sentence.words[node.start : node.end]
        sideways = node.values("RELATION") == ["to"] and words[-1] in ("left", "right") and not self.request.shifts
        bare = sideways and "far" not in words and [part.name for part in node.walk()].count("SIDE") == 1
        return bare and (len(self.items) == 1 or all(where.area and where.area.holds(i.centre) for i in self.items))
