"""From the words for a part to the parts that the hand's networks know."""

from dataclasses import dataclass

from keyplan.core.errors import PlanError
from keyplan.grasping.hand.clauses import Clause, language, tables
from keyplan.grasping.hand.wish import Part
from keyplan.grasping.knowledge import shipped_knowledge
from keyplan.planners.language.builtin.grammar import Node


@dataclass(frozen=True)
class Mention:
    """The user's `word`, and its `meaning` in words.toml, which is empty if it has none.

    `warned` says that it was only called hot, sharp or the like, as the whole thing may be.
    """

    word: str
    meaning: str
    warned: bool = False


def known_parts() -> list[str]:
    return [meaning for meaning in dict.fromkeys(key.partition(" ")[0] for key in tables()["PIECE"]) if meaning]


def unknown_part(word: str) -> PlanError:
    detail = f'"{word[:80]}" is not a part that can be found. These can: {", ".join(known_parts())}.'
    return PlanError("part_not_found", detail)


def _lies_in(inner: str, outer: str) -> bool:
    return inner == outer or inner in tables()["within"].get(outer, "").split(", ")


def overlap(one: Part, other: Part) -> bool:
    return _lies_in(one.meanings[0], other.meanings[0]) or _lies_in(other.meanings[0], one.meanings[0])


def piece_mentions(clause: Clause, piece: Node, warned: bool = False) -> list[Mention]:
    """One, but for a name such as "handle tip". "The end of the handle" is widened to the handle."""
    if piece.one("vessel"):
        return [Mention("inside", "inside")]
    found = [Mention(_word(clause.said(node)), node.value, warned) for node in piece.all("PIECE")]
    last = [node for node in piece.children if node.name in ("PIECE", "NAME", "GENERIC")][-1]
    if not found or last.name == "NAME":
        first = next(node for node in piece.children if node.name in ("PIECE", "NAME", "GENERIC", "OTHER", "HAZARD"))
        word = clause.said(last if warned else last._replace(start=first.start))
        found = [Mention(word, "", warned)]
    if whole := piece.one("piece"):
        outer = piece_mentions(clause, whole)
        is_spot = not found[-1].meaning and last.name == "GENERIC"
        if is_spot or (found[-1].meaning and not _is_inside(found[-1], outer[-1])):
            return outer
    return found[-1:] if len(found) > 1 and _is_inside(found[-1], found[0]) else found


def _word(said: str) -> str:
    """As the user said it; but a known part has its own number, so "blades" is the blade and "jaw" the jaws."""
    return next((name for name in known_parts() if said in (f"{name}s", name[:-1])), said.removeprefix("the "))


def _is_inside(inner: Mention, outer: Mention) -> bool:
    return _lies_in(inner.meaning.partition(" ")[0], outer.meaning.partition(" ")[0])


def part_of(mention: Mention, kind: str | None) -> Part:
    """A meaning `KIND:PART` holds only for that kind of tool."""
    pairs = (meaning.rpartition(":") for meaning in mention.meaning.split())
    return Part(mention.word, tuple(name for owner, _, name in pairs if owner in ("", kind)))


def apart_from(wanted: Part, kind: str | None, forbidden: list[Part]) -> list[Part]:
    """What "only by the handle" rules out, under the name of the tool's other end where it has one."""
    near = {*wanted.meanings, *["body"] * (kind == "pen")} - ({"shaft"} if "handle" in wanted.meanings else set())
    meanings = tuple(name for name in known_parts() if not any(_lies_in(name, n) or _lies_in(n, name) for n in near))
    ends = [words[0] for words in shipped_knowledge().kinds[kind].parts] if kind else ["", ""]
    if len(ends) == 1 and "body" in near:
        return []
    taken = {part.word for part in forbidden}
    names = (end for end in ends if end not in taken and _likeliest(end) in meanings)
    return [Part(next(names, "rest"), meanings)]


def _likeliest(word: str) -> str:
    return dict(language().entries.get((word,), ())).get("PIECE", "").partition(" ")[0]
