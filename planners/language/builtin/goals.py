"""Spends each slot of a request on a goal for objects that are already chosen."""

from dataclasses import dataclass, field, replace

import numpy as np

from keyplan.planners.language.builtin import figures, moving, senses, turning
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, read_where
from keyplan.planners.language.builtin.qualifiers import lies_on
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.builtin.sorting import divide
from keyplan.planners.language.table import ids

NO_GOAL = "it does not say where or how things should end up"


@dataclass
class Step:
    """What a clause asks. A `vague` one ("push it left") gives way to its purpose ("until it is on the mark")."""

    items: Items
    request: Request
    lines: list[str] = field(default_factory=list)
    landmarks: Items = field(default_factory=list)
    vague: bool = False


class Goals:
    """Spends a request's slots on statements for `step.items`."""

    def __init__(self, context: Context, step: Step, request: Request, where: Where | None) -> None:
        self.context, self.table, self.step = context, context.table, step
        self.items, self.request, self.where = step.items, request, where

    def lines(self, groups: list[Items]) -> list[str]:
        request, verb = self.request, self.request.verb
        self._narrow_to_source()
        figure = request.take("figure")
        count = self._group_count(figure)
        if self._is_parting():
            verb = "sort"
        if verb in ("swap", "match"):
            return self._pair_off()
        if (
            request.groupings
            or count
            or (verb in ("sort", "spread") and not (figure or (self.where and self.where.relation != "away")))
            or request.take_manner("apart")
        ):
            return self._separate(groups, count)
        shape = self._shape(figure)
        if shape == "pile":
            request.verb = "gather"
        elif shape:
            orientation = request.take("ORIENTATION") or (figure.one("ORIENTATION") if figure else None)
            shift = self._shift_before_figure()
            return figures.draw(
                self.table, self.items, shape, figure, orientation.value if orientation else "", self.where or shift
            )
        return self._turns() + self._moves()

    def _is_parting(self) -> bool:
        """Groups that lie among each other cannot be parted by moving one of them outward."""
        others = self.where.landmarks if self.where and self.where.relation == "away" else []
        several = min(len(others), len(self.items)) > 1 and not self.request.shifts
        return several and all(other.thing.movable for other in others)

    def _narrow_to_source(self) -> None:
        if source := self.request.take("source"):
            where = read_where(self.context, source, self.items)
            if len(self.items) > 1 and where.others:
                self.items[:] = [
                    i for i in self.items if any(lies_on(i, place) for place in where.landmarks)
                ] or self.items
            elif len(self.items) > 1:
                raise Misreading

    def _group_count(self, figure: Node | None) -> int | None:
        counts = [count for node in (*self.request.groupings, figure) if node for count in node.all("count")]
        number = float(counts[0].children[0].value) if counts else None
        if number is None or number == 1:
            return None
        if not number.is_integer() or number < 1 or (figure and figure.values("FIGURE") != ["pile"]):
            raise Misreading
        return int(number)

    def _shape(self, figure: Node | None) -> str:
        request, where = self.request, self.where
        rope = all(item.kind == "rope" for item in self.items)
        if figure:
            request.take_manner("together", "straight")
            shape = figure.values("FIGURE", "LETTER")[0]
            drawn = any(senses.is_outline(item) and item.thing.shape == shape for item in self.table.items)
            if drawn and request.verb != "arrange" and not figure.one("SHAPED") and not where:
                raise Misreading
            return shape
        if (
            where
            and where.relation == "around"
            and request.verb != "gather"
            and (rope or len(self.items) > 2 or self.items[0].kind == "granular")
        ):
            return "circle"
        lined = (
            request.take_manner("line") or request.verb == "line" or (request.verb == "align" and len(self.items) > 1)
        )
        if rope:
            lined |= (
                request.take_manner("straight")
                or request.verb in ("straighten", "align")
                or "ORIENTATION" in request.slots
            )
        elif len(self.items) > 1 and request.verb in ("arrange", "put") and "ORIENTATION" in request.slots:
            lined = True
        guided = where and (
            where.relation in ("along", "span")
            or (rope and (where.relation in ("parallel", "perpendicular", "between") or figures.is_line(where)))
        )
        if guided and (rope or len(self.items) > 1 or self.items[0].kind == "granular"):
            lined = True
        if lined:
            request.take_manner("together", "straight")
        return "line" if lined else ""

    def _shift_before_figure(self) -> Where | None:
        if self.where or not self.request.shifts:
            return None
        step, extent = self.request.take_shift()
        if extent:
            raise Misreading
        return Where("to", spot=Spot(centre_of(self.items) + step))

    def _pair_off(self) -> list[str]:
        where, items = self.where, self.items
        if where and where.others and where.relation in ("with", "to", "on"):
            if self.request.verb == "match":
                by_color = any("color" in node.values("CRITERION") for node in self.request.groupings)
                self.request.groupings = [node for node in self.request.groupings if not by_color]
                others = replace(where.others, choice="color") if by_color else where.others
                return moving.send(self.table, items, Where("to", others), None, "put")
            items += where.others.take(centre_of(items), items)
        elif where or self.request.verb == "match":
            raise Misreading
        if len(items) != 2 or not all(item.thing.movable for item in items):
            raise Unclear("a swap needs exactly two things that can be pushed")
        return [f"move({one.id}, to={other.id})" for one, other in (items, items[::-1])]

    def _separate(self, named: list[Items], count: int | None) -> list[str]:
        request, where, items = self.request, self.where, self.items
        request.take_manner("apart", "together")
        groupings, request.groupings = request.groupings, []
        if where and where.others and where.relation == "away":
            rest = where.others.take(without=items)
            if not all(other.thing.movable for other in rest):
                return moving.send(self.table, items, where, None, "move")
            named = [items[:], rest]
            items += rest
        elif where and where.others and [node.values("CRITERION") for node in groupings] == [["color"]]:
            return moving.send(
                self.table, items, replace(where, others=replace(where.others, choice="color")), None, "put"
            )
        elif where:
            raise Misreading
        elif (
            len(named) == 1
            or any(node.one("CRITERION", "sort") for node in groupings)
            or count not in (None, len(named))
        ):
            if any(item.kind == "granular" for item in items) and len(items) == 1:
                raise Unclear("grains of one sort cannot be divided or spread")
            singly = not groupings and not count and request.verb != "sort"
            alike = len({(item.kind, item.thing.color) for item in items}) == 1 and not groupings and not count
            named = (
                [[item] for item in items]
                if singly or (alike and len(items) == 2)
                else divide(self.context, items, groupings, count)
            )
        if len(named) < 2:
            raise Misreading(NO_GOAL)
        return [f"apart({', '.join(map(ids, named))})"]

    def _turns(self) -> list[str]:
        request, items = self.request, self.items
        facing, orientation = request.take("facing"), request.take("ORIENTATION")
        if request.verb == "face" and not facing and request.shifts:
            facing, request.shifts = Node("facing", 0, 0, children=tuple(request.shifts)), []
        elif request.verb == "face" and self.where and self.where.others:
            facing, self.where = self.step.request.slots["destination"].all("place")[0], None
        if request.take_manner("unturned"):
            return [turning.turn(item, 0) for item in items]
        if facing:
            return [turning.face(self.context, item, facing) for item in items]
        if orientation:
            return [turning.orient(item, orientation.value) for item in items]
        if self.where and self.where.relation in ("parallel", "perpendicular"):
            degrees, self.where = np.degrees(figures.reference_angle(self.where, items)), None
            return [turning.align(item, degrees) for item in items]
        if (angle := turning.take_angle(request)) is not None:
            return [turning.turn(item, angle) for item in items]
        if request.verb == "straighten" or (not self.where and not request.shifts and request.take_manner("straight")):
            if len(items) > 1 or items[0].kind != "t_block":
                raise Unclear("only a rope or a T can be straightened; pieces can be lined up")
            return [turning.orient(items[0], "upright")]
        if request.verb in ("turn", "face", "align") and (self.where or request.shifts):
            raise Misreading
        return []

    def _moves(self) -> list[str]:
        request, items, where = self.request, self.items, self.where
        together = request.take_manner("together") or request.verb == "gather"
        if request.shifts or where:
            request.take_manner("straight")
        if request.take("back"):
            if not set(items) <= set(self.context.used):
                raise Unclear("it does not know where that was before")
            return [line for item in items for line in moving.put([item], Spot(item.centre))]
        if request.verb == "centre" and not where:
            where = Where("to", spot=Spot(np.zeros(2)))
        elif request.verb == "centre" and where and where.others:
            where = Where("to", spot=moving.point_of(where, items))
        if where and not self._is_nudge(where, together):
            if together and where.others and where.relation == "with":
                items += [other for other in where.others.take(without=items) if other.thing.movable]
                return [f"gather({ids(items)})"]
            return moving.send(
                self.table, items, where, request.take_distance(), "gather" if together else request.verb
            )
        if (where and where.area) or request.shifts:
            step, extent = (where.area.toward, "some") if where and where.area else request.take_shift()
            self.step.vague = extent == "some"
            if together and not where:
                raise Misreading
            return moving.shift(self.table, items, step, extent)
        if together or request.verb == "sweep":
            if len(items) == 1 and items[0].kind != "granular":
                raise Unclear("one object cannot be gathered")
            return [f"gather({ids(items)})"]
        return []

    def _is_nudge(self, where: Where, together: bool) -> bool:
        """ "Move it to the left" is a direction; "move the cubes to the left" and "put it on the left" are a place."""
        node = self.step.request.slots.get("destination")
        bare = node and not any(
            part.name in ("PART", "TABLE", "SUPER") or "far" in self.context.sentence.words[part.start : part.end]
            for part in node.walk()
        )
        if not (
            node
            and where.area
            and bare
            and node.values("RELATION") == ["to"]
            and not where.area.toward[1]
            and not together
        ):
            return False
        return len(self.items) == 1 or all(where.area.holds(item.centre) for item in self.items)
