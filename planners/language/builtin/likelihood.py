"""Which of the readings that the grammar allows are possible, and which are likely, before the scene is consulted."""

from collections.abc import Sequence

from keyplan.planners.language.builtin.chatter import names_things
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading
from keyplan.planners.language.builtin.request import read_request

CLAUSE_COST = 10
"""What one more clause costs, on the scale of `strain`."""
_WEIGHTS = {"qualifier": 2, "early": 3, "WORD": 4, "glyph": 1, "source": 1, "thing": 1, "mover": 4}
_VERBS = {"VERB", "VERBING"}
_NO_GOALS = {"LEAD", "SOCIAL", "MODAL", "WANT", "theme", "rider", "exception"}
_LOCATIVES = {"at", "on", "in", "near", "above", "below"}
_SPATIAL = {"area", "part", "HEADING", "distance", "figure", "MANNER", "ORIENTATION", "angle", "back", "facing"}


def strain(reading: Node) -> int:
    """How unlikely a reading is."""
    nodes = list(reading.walk())
    goals = [node for node in reading.children if node.name not in _NO_GOALS | _VERBS]
    places = [node for node in reading.all("destination") if set(node.values("RELATION")) <= _LOCATIVES]
    # In "put the cube on the left on the cross", the first place describes the cube.
    early = sum(node is not goals[-1] for node in places)
    headless = sum(node.name == "thing" and not node.one("NOUN", "NOUNS", "PRONOUN") for node in nodes)
    # Nothing is taken "on the left", and what is made is a shape or a pile, not a thing that is there.
    taken = reading.values("VERB") == ["take"] and bool(places)
    made = reading.values("VERB") == ["arrange"] and (not goals or any("pile" in n.values("NOUNS") for n in nodes))
    rare = taken + made + 3 * (_is_lopsided(reading, goals, places) + _is_in_a_pile(nodes))
    return 4 * early + headless + CLAUSE_COST * rare + sum(_WEIGHTS.get(node.name, 0) for node in nodes)


def is_placed(phrase: Node) -> bool:
    return any(node.name == "qualifier" and node.one("LOCATIVE", "part", "between") for node in phrase.walk())


def _is_lopsided(reading: Node, goals: list[Node], places: list[Node]) -> bool:
    """Two clauses, as in "red on the left and green on the right", read as a list with a described first member."""
    listed = [thing for theme in reading.all("theme") for thing in theme.all("thing")]
    if not any(map(is_placed, listed[:-1])):
        return False
    beside = any(part.name == "part" for node in reading.all("destination") for part in node.walk())
    return not goals or (bool(places or beside) and not is_placed(listed[-1]))


def _is_in_a_pile(nodes: list[Node]) -> bool:
    """The words "in a pile" say what is wanted far more often than where something is."""
    described = (part for node in nodes if node.name == "qualifier" for part in node.walk())
    return any("pile" in part.values("NOUN") and "definite" not in part.values("DETERMINER") for part in described)


def is_coherent(reading: Node, previous: str) -> bool:
    """It asks for something, and has no two destinations. `previous` is the form of the clause before it."""
    names = [node.name for node in reading.children]
    if reading.name in ("wish", "state", "fragment") and set(names) <= _NO_GOALS:
        return False
    if reading.name == "fragment" and "theme" not in names and (previous == "ban" or names[0] in _NO_GOALS):
        return False
    try:
        read_request(reading, "move")
    except Misreading:
        return False
    return True


def is_about_table(reading: Node, everyday: Sequence[Node], in_chatter: bool) -> bool:
    """The grammar also fits "we need to get the demo ready" and "the visitors should be in the lab"."""
    nodes = list(reading.walk())
    names = {node.name for node in nodes}
    near = any(node.name == "RELATION" and node.value in ("near", "away", "above", "below") for node in nodes)
    if reading.name == "ban" or near or names & _SPATIAL or names_things([*nodes, *everyday]):
        return True
    if reading.name != "command" or in_chatter:
        return "NOUNS" in names or (reading.name == "wish" and "NOUN" in names)
    plain_verb = any(word.start == verb.start for verb in reading.all(*_VERBS) for word in everyday)
    return not plain_verb or bool(names & {"NOUN", "NOUNS"})
