"""How many objects a noun phrase asks for."""

from collections.abc import Sequence

from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading, Unclear


def is_indefinite(thing: Node) -> bool:
    """Any will do for "a cube" or "two cubes", but not for "the two cubes"."""
    counted = any(number.start == thing.start for number in thing.all("NUMBER"))
    return (counted or "any" in thing.values("DETERMINER")) and not thing.one("whose")


def count_of(thing: Node, words: Sequence[str]) -> int | None:
    """None for all that fit. In "the larger of the two", the number is not what is asked for."""
    if any(value.startswith("grains") for value in thing.values("NOUN", "NOUNS")):
        return _piles(thing, words)
    if thing.one("COLLECTIVE", "QUANTIFIER") and thing.one("NOUNS") and set(thing.values("NUMBER")) == {"1"}:
        return None
    picks = [part.end for part in thing.all("SUPER", "SIZE", "NUMBER") if "of" in words[part.end : part.end + 1]]
    if numbers := [float(part.value) for part in thing.all("NUMBER") if not picks or part.start < picks[0]]:
        if len(numbers) > 1 or numbers[0] < 1 or not numbers[0].is_integer():
            raise Misreading
        return int(numbers[0])
    if picks and thing.one("NOUN") and not thing.one("NOUNS"):
        raise Misreading
    if thing.values("QUANTIFIER") == ["both"] and thing.one("NOUNS") and not thing.one("COLOR"):
        return 2
    return 1 if picks or _is_singular(thing, words) else None


def _piles(thing: Node, words: Sequence[str]) -> int | None:
    """Grains are counted by the pile."""
    piled = thing.one("COLLECTIVE") or "pile" in thing.values("NOUN", "NOUNS")
    if not piled and (thing.one("NUMBER") or words[thing.start] in ("a", "an")):
        raise Unclear("grains of one sort can only be moved all together")
    one = thing.one("SUPER", "SIDE", "ORDINAL") or "pile" in words[thing.start : thing.end]
    return 1 if one and not thing.one("QUANTIFIER") else None


def _is_singular(thing: Node, words: Sequence[str]) -> bool:
    """With no noun, "the leftmost" is one object, while "the red" and "the rest" are as many as fit."""
    if thing.one("ONES", "COLORS", "QUANTIFIER", "ELSE"):
        return False
    if not (heads := thing.all("NOUN", "NOUNS", "WORD")):
        extreme = thing.one("SUPER", "SIDE", "ORDINAL") and not thing.one("OTHER")
        return bool(extreme or thing.one("glyph") or "one" in words[thing.start : thing.end])
    if heads[-1].name == "WORD":
        return heads[-1].value.endswith("ss") or not heads[-1].value.endswith(("s", "men"))
    return heads[-1].name == "NOUN"
