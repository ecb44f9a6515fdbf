"""Takes the prohibitions out of a gripper's instruction, by the rules that pushes and the hand read them with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from keyplan.grasping.hand.clauses import Clause, chart_of, language
from keyplan.planners.language.builtin.grammar import Chart, Node, TooInvolved
from keyplan.planners.language.builtin.spelling import Sentence, sentences

_OPENERS = {"NEGATION", "AVOID", "AVOIDING", "OTHERWISE", "ANYWHERE", "KEEP", "LEAVE"}
_OF_CONTACT = {
    *("CONTACT", "CONTACTS", "CONTACTING", "CONTACTED", "TAKE", "TAKEN", "AVOID", "AVOIDS", "AVOIDING", "KEEP"),
    *("LEAVE", "AWAY", "CLEAR", "GUARDED", "HAZARD", "HURTS", "UNMOVED", "FINGERS"),
}


@dataclass(frozen=True)
class Barred:
    """A noun `phrase`. `touching` is False where it is only not to be used; after "by" it `must_be_part`."""

    phrase: str
    touching: bool
    must_be_part: bool


def without_bans(instruction: str) -> tuple[str, list[Barred]]:
    """The rest of the instruction, and what it rules out. A prohibition that cannot be read stays in the rest."""
    rest: list[str] = []
    barred: list[Barred] = []
    for sentence in sentences(re.sub("[.;!?]", ",", instruction), language()):
        chart, at = chart_of(sentence), 0
        while at < len(sentence.words):
            clause = _ruling_at(chart, sentence, at, after_ban=bool(barred))
            rest.append("," if clause else sentence.typed[at])
            barred += _barred(clause) if clause else ()
            at = clause.node.end if clause else at + 1
        rest.append(",")
    return " ".join(rest) if barred else instruction, barred


def _is_break(chart: Chart, at: int) -> bool:
    joins = (node for here in chart.tags[max(at - 1, 0) : at + 1] for node in here if node.name == "LINK")
    return at in (0, len(chart.words)) or "," in chart.words[at - 1 : at + 1] or any(at in node[1:3] for node in joins)


def _ruling_at(chart: Chart, sentence: Sentence, at: int, after_ban: bool) -> Clause | None:
    """The longest that ends where a clause can."""
    if not (_is_break(chart, at) or any(node.name in _OPENERS for node in chart.tags[at])):
        return None
    try:
        found = [Clause(node, (), sentence) for node in chart.find("ruling", at)]
    except (TooInvolved, RecursionError):
        return None
    found.sort(key=lambda clause: clause.node.end, reverse=True)
    for end, equals in groupby(found, lambda clause: clause.node.end):
        sound = [clause for clause in equals if _can_end(chart, end) and _is_sound(clause, after_ban)]
        if sound:
            return min(sound, key=lambda clause: len(clause.find("NAME", "WORD")))
    return None


def _can_end(chart: Chart, at: int) -> bool:
    opens = any(node.name in _OPENERS or node.name == "BY" for node in chart.tags[at])
    return opens or _is_break(chart, at) or chart.words[at] == "with"


def _items(clause: Clause) -> list[Node]:
    return [item for barred in clause.find("barred") for item in barred.all("piece", "held")]


def _is_sound(clause: Clause, after_ban: bool) -> bool:
    """A gripper keeps no stated distance, and a whole thing that is only called hot or sharp may still be the tool."""
    items = _items(clause)
    parts = [any(node.name == "PIECE" for node in item.walk()) for item in items]
    if not items or clause.find("margin", "rest", "vessel") or (clause.find("warning", "claim") and not all(parts)):
        return False
    if any(item.one("PRONOUN") for item in items) and not after_ban:
        return False
    unknown = (item for item in items[1:] if {node.name for node in item.children} == {"NAME"})
    return not any(clause.sentence.words[item.start - 1] in (",", "and") for item in unknown)


def _barred(clause: Clause) -> Iterator[Barred]:
    """A pronoun stands for what was ruled out before it."""
    items, words = _items(clause), clause.sentence.words
    before = words[clause.node.start : items[0].start]
    touching = bool(clause.find(*_OF_CONTACT) or "near" in before) and not {"use", "using"} & set(before)
    for item in items:
        if not item.one("PRONOUN"):
            yield Barred(clause.sentence.quote(item.start, item.end), touching, before[-1:] in (("by",), ("at",)))
