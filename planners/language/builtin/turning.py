"""Statements that turn an object: by an angle, or to an orientation as pictured."""

from keyplan.core.arrays import Floats
from keyplan.planners.language import table
from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import Request, amount
from keyplan.planners.language.table import Item

UNSAID_DEGREES, LITTLE_DEGREES = 90.0, 15.0


def turn(item: Item, degrees: float, period: float = 360.0) -> str:
    """The shortest turn that ends the same, for something that looks alike every `period` degrees."""
    if item.kind == "granular":
        raise Unclear("a pile has no orientation")
    shortest = period / 2 - (period / 2 - degrees) % period
    return f"turn({item.id}, {round(shortest, 1) + 0.0:g})"


def take_angle(request: Request) -> float | None:
    """Degrees anticlockwise, where the clause gives an angle or a sense of turning."""
    angle, spin = request.take("angle"), request.take("SPIN")
    sign = float(spin.value) if spin else None
    unsaid = UNSAID_DEGREES
    for node in list(request.shifts):
        if (
            request.verb == "turn"
            and node.value in ("left", "right")
            and sign is None
            and not any(n.one("UNIT") for n in request.shifts)
        ):
            sign = 1.0 if node.value == "left" else -1.0
        elif node.values("EXTENT") == ["little"] and (spin or request.verb == "turn"):
            unsaid = LITTLE_DEGREES
        else:
            continue
        request.shifts.remove(node)
    if angle:
        if not angle.one("ANGLE") and request.verb != "turn":
            raise Misreading("a number needs its unit")
        degrees = amount(angle) * float(next(iter(angle.values("ANGLE")), 1))
        if abs(degrees) >= 360 or (degrees < 0 and sign):
            raise Unclear("only the pose at the end can be asked for, so a turn must be less than a full one")
        return degrees * (sign or 1.0)
    if request.verb == "turn" and request.take_manner("around"):
        return 180.0
    return None if sign is None else sign * unsaid


def orient(item: Item, orientation: str) -> str:
    """A T is horizontal when it lies on its side."""
    if item.kind == "t_block":
        wanted, period = {
            "upright": (-90, 360),
            "inverted": (90, 360),
            "vertical": (90, 180),
            "horizontal": (0, 180),
        }.get(orientation, (45, 90))
        return turn(item, wanted - item.stem_degrees, period)
    if orientation == "inverted":
        raise Unclear("only a T has a way up")
    return align(item, {"horizontal": 0.0, "diagonal": 45.0}.get(orientation, 90.0))


def align(item: Item, degrees: float) -> str:
    """Its length, or a cube's nearest side, along a direction."""
    if item.kind == "t_block":
        return turn(item, degrees - item.stem_degrees, 180)
    length, breadth = item.extent
    return turn(item, degrees - item.axis_degrees, 90 if length < 1.25 * breadth else 180)


def face(context: Context, item: Item, facing: Node) -> str:
    """A T points with its stem, unless its bar is named."""
    if item.kind != "t_block":
        raise Unclear("only a T has a front")
    way: Floats
    if thing := facing.one("thing"):
        way = context.place(thing, [item]).take(item.centre)[0].centre - item.centre
    else:
        way = senses.heading(facing.values("SIDE", "HEADING"))
    return turn(item, table.degrees(-way if "bar" in facing.values("END") else way) - item.stem_degrees)
