"""One reading of a clause, as a verb and the slots that its complements fill."""

from dataclasses import dataclass, field

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading

SLOTS = ("destination", "figure", "angle", "SPIN", "ORIENTATION", "facing", "back", "source", "THERE")
LITTLE_CM = 4.0


def amount(node: Node) -> float:
    """The value of "5", "an", "two and a half" or "three quarters of an"."""
    found = node.one("amount") or node
    whole, fraction = (sum(map(float, found.values(name))) for name in ("NUMBER", "FRACTION"))
    if not (found.one("NUMBER") and fraction):
        return whole if found.one("NUMBER") else fraction or 1.0
    return whole * fraction if found.children[0].end == found.children[1].start else whole + fraction


def centimetres(node: Node) -> float:
    length = amount(node) * float(node.values("UNIT")[0])
    if length <= 0:
        raise Misreading("a length must be more than zero")
    return length


@dataclass
class Request:
    """`shifts` holds the directions and distances in the order spoken. A slot is taken out when used."""

    verb: str
    slots: dict[str, Node] = field(default_factory=dict)
    shifts: list[Node] = field(default_factory=list)
    manners: set[str] = field(default_factory=set)
    groupings: list[Node] = field(default_factory=list)

    @property
    def is_spent(self) -> bool:
        return not (self.slots or self.shifts or self.manners or self.groupings)

    def copy(self) -> "Request":
        return Request(self.verb, dict(self.slots), list(self.shifts), set(self.manners), list(self.groupings))

    def take(self, slot: str) -> Node | None:
        return self.slots.pop(slot, None)

    def take_manner(self, *manners: str) -> bool:
        found = self.manners & set(manners)
        self.manners -= found
        return bool(found)

    def take_distance(self) -> float | None:
        """A distance that has no direction of its own, as in "5 cm above the cross"."""
        if len(self.shifts) != 1 or self.shifts[0].name != "distance" or "all" in self.shifts[0].values("EXTENT"):
            return None
        distance = self.shifts.pop()
        return centimetres(distance) if distance.one("UNIT") else LITTLE_CM

    def take_shift(self) -> tuple[Floats, str]:
        """The whole displacement; or, with `little`, `some` or `all`, its direction alone."""
        ways = [senses.heading([node.value]) for node in self.shifts if node.name == "HEADING"]
        lengths = [node for node in self.shifts if node.name == "distance"]
        ends = {self.shifts[0].name, self.shifts[-1].name}
        self.shifts = []
        if ways and len(ways) == len(lengths) and all(node.one("UNIT") for node in lengths):
            return np.sum(
                [way / np.linalg.norm(way) * centimetres(n) for way, n in zip(ways, lengths, strict=True)], axis=0
            ), ""
        way = np.sum(ways, axis=0)
        if not np.any(way) or len(lengths) > 1 or (lengths and "distance" not in ends):
            raise Misreading("it does not give one direction for each distance")
        if lengths and lengths[0].one("UNIT"):
            return way / np.linalg.norm(way) * centimetres(lengths[0]), ""
        return way / np.linalg.norm(way), lengths[0].values("EXTENT")[0] if lengths else "some"


def read_request(reading: Node, verb: str) -> Request:
    """`verb` serves where the clause has none."""
    verb = next(iter(reading.values("VERB", "VERBING", "VERBED", "VERBS")), verb)
    leaves = {"out", "away"} & {way for place in reading.all("destination") for way in place.values("RELATION")}
    if verb == "keep" and (leaves or reading.one("source")):
        raise Misreading
    request = Request({"take": "move", "keep": "put"}.get(verb, verb))
    parts = [part for child in reading.children for part in (child.children if child.name == "early" else (child,))]
    for node in parts:
        if side := _bare_side(node, parts, request.verb):
            request.shifts.append(Node("HEADING", node.start, node.end, side))
        elif node.name in ("HEADING", "distance"):
            request.shifts.append(node)
        elif node.name == "enclosure":
            inside = Node("RELATION", node.start, node.start, "in")
            request.slots["destination"] = node._replace(children=(inside, *node.children))
        elif node.name == "MANNER":
            if node.value == "around" in request.manners:
                raise Misreading
            request.manners |= {node.value} - {"idle"}
        elif node.name in ("grouping", "made"):
            request.groupings.append(node)
        elif node.name == "lower":
            request.shifts.append(Node("HEADING", node.start, node.end, "down"))
        elif node.name == "MIDLINE":
            _across_middle(request, node)
        elif node.name in SLOTS and request.slots.setdefault(node.name, node) is not node:
            raise Misreading
    _drop_particles(request)
    # After "gather the cubes", a list such as "big and small" only describes them.
    if request.verb != "sort" and len(request.groupings) == 1 and _is_bare_list(request.groupings[0]):
        raise Misreading
    return request


def _is_bare_list(grouping: Node) -> bool:
    return grouping.one("sort") is not None and grouping.children[0].start == grouping.start


def _across_middle(request: Request, node: Node) -> None:
    if request.take("destination") or not (request.verb in ("line", "straighten") or "figure" in request.slots):
        raise Misreading
    centred = Node("centred", node.start, node.end, children=(node._replace(name="PART", value="centre"),))
    request.slots["destination"] = centred._replace(name="destination", children=(centred,))
    request.slots["ORIENTATION"] = request.take("ORIENTATION") or node


def _bare_side(node: Node, parts: list[Node], verb: str) -> str:
    """The words "to the left" are a direction where a distance, another direction or a turn goes with it."""
    if node.name == "destination_side":
        return node.values("SIDE")[0]
    area = next((area for place in node.all("place") for area in place.all("area")), None)
    if (
        node.name != "destination"
        or not area
        or area.one("PART")
        or not set(node.values("RELATION")) <= {"to", "toward"}
    ):
        return ""
    directed = verb in ("turn", "face") or any(
        part.name in ("distance", "HEADING", "destination_side") for part in parts
    )
    return " ".join(area.values("SIDE")) if directed or node.values("RELATION") == ["toward"] else ""


def _drop_particles(request: Request) -> None:
    """There is no direction in "line them up", "move it down to the cross" or "right on the mark"."""
    if len(request.shifts) != 1:
        return
    (word,), place = request.shifts, request.slots.get("destination") or request.slots.get("figure")
    leads_in = place and word.end <= place.start and (word.value or word.values("EXTENT") == ["all"])
    idle = word.value == "up" and request.verb in (
        "gather",
        "sweep",
        "line",
        "straighten",
        "sort",
        "match",
        "cover",
        "align",
    )
    if leads_in or idle:
        request.shifts = []
