"""One clause to statements: finds what is to move, then spends each slot of the request on a goal."""

from dataclasses import dataclass, field, replace

import numpy as np

from keyplan.planners.language.builtin import figures, moving, senses, turning
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, read_where, rope_end
from keyplan.planners.language.builtin.qualifiers import lies_on
from keyplan.planners.language.builtin.referents import Context, Selection
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.builtin.sorting import divide
from keyplan.planners.language.table import ids

NO_GOAL = "it does not say where or how things should end up"


@dataclass
class Step:
    """What a clause asks. A `vague` one ("push it left") gives way to a purpose that follows ("until it is on the mark")."""

    items: Items
    request: Request
    lines: list[str] = field(default_factory=list)
    landmarks: Items = field(default_factory=list)
    vague: bool = False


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
    step.lines = _Goals(context, step, request, where).lines(groups)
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
        movable = context.present([item for item in context.table.items if item.thing.movable], "an object to push")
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
        inside = [
            i for i in context.table.items if i.thing.movable and any(lies_on(i, place) for place in places.items)
        ]
        if not inside:
            raise Unclear("nothing lies there")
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


class _Goals:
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
            or verb in ("sort", "spread")
            and not (figure or (self.where and self.where.relation != "away"))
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
