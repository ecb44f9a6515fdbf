"""Cuts an instruction for the hand into clauses, with the push planner's speller, chart parser and prohibitions."""

import functools
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from keyplan.grasping.knowledge import HAND_OVER, LIFT, OTHER, Kind, shipped_knowledge
from keyplan.planners.language.builtin.grammar import Chart, Node, TooInvolved
from keyplan.planners.language.builtin.lexicon import Language, suffixed
from keyplan.planners.language.builtin.spelling import Sentence, sentences

FORMS = {
    **{"worry": 10, "sole": 10, "warning": 11, "permit": 11, "steady": 12, "hold": 13, "claim": 13, "ban": 14},
    **{"opener": 14, "mention": 20, "aside": 30, "reason": 30},
}
"""The grammar's kinds of clause, and what each costs a reading."""
RUN_ON, UNREAD = 12, 1000
"""The costs of a clause that nothing joins to the last, and of each word that is in none."""
_COSTS = {"NAME": 3, "PLAIN": 4, "named": 4, "wanted": 1, "WORD": 6, "GENERIC": 1}
_NOUNS = ("PIECE", "KIND", "GENERIC", "THING", "FINGERS")
_VERBS = ("TAKE", "GIVE", "USE", "ACTION", "PLACE")
_ALARMS = {"ALARM", "NEGATION", "AVOID", "AVOIDS", "AVOIDING", "AVOIDED", "GUARDED", "HAZARD"}
_NO_NAMES = {
    *("STOP", "ALARM", "NEGATION", "AVOID", "AVOIDING", "DETERMINER", "PRONOUN", "LINK", "MODAL", "BE", "AUXILIARY"),
    *("OR", "EXCEPT", "BY", "TRESPASS", "CLEAR", "KEEP", "LEAVE", "ONLY", "ANYWHERE", "TAKE", "GIVE", "USE"),
    *("PIECE", "KIND", "THING", "FINGERS", "STYLE", "ENSURE", "OTHERWISE", "PARTICLE"),
}
_ONLY_VERBS = ("AVOID", "AVOIDING", "TAKE", "GIVE", "USE", "LINK", "SOCIAL")
_EVERYDAY_PARTS = ("top", "side", "point", "face", "middle", "centre", "center", "inside", "outside", "edge", "bottom")


@dataclass(frozen=True)
class Clause:
    """`node` is named for one of FORMS, or `unread`. `links` are the joining words that led up to it."""

    node: Node
    links: tuple[str, ...]
    sentence: Sentence

    def said(self, node: Node) -> str:
        return " ".join(self.sentence.words[node.start : node.end]).replace(" 's", "'s")

    def find(self, *names: str) -> list[Node]:
        return [node for node in self.node.walk() if node.name in names]


Cover = tuple[int, tuple[Clause, ...]]


@functools.cache
def tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


def tools() -> dict[str, Kind]:
    return {name: kind for name, kind in shipped_knowledge().kinds.items() if kind.tool and name != OTHER}


def _inflected(name: str, phrases: str) -> str:
    """With the nouns' plurals and the verbs' -ing forms, in the same class."""
    said = [phrase.split() for phrase in phrases.split(",")]
    if name in _NOUNS:
        said += [[*words[:-1], plural] for words in said for plural in suffixed(words[-1], "s")]
    if name in _VERBS:
        said += [[form, *words[1:]] for words in said for form in suffixed(words[0], "ing")]
    return ",".join(dict.fromkeys(map(" ".join, said)))


@functools.cache
def language() -> Language:
    knowledge, classes = shipped_knowledge(), {name: dict(rows) for name, rows in tables().items() if name.isupper()}
    classes["KIND"] = {name: ",".join(kind.names) for name, kind in tools().items()}
    classes["KIND"]["knife"] += ",knives"
    tasks = (action for name, action in knowledge.actions.items() if name not in (LIFT, HAND_OVER))
    classes["ACTION"]["task"] = ",".join(verb for action in tasks for verb in action.verbs)
    forms = {name: {key: _inflected(name, said) for key, said in rows.items()} for name, rows in classes.items()}
    return Language(forms, files(__package__).joinpath("grammar.txt").read_text("utf-8"))


def _tagged(words: tuple[str, ...]) -> list[list[Node]]:
    """With NAME and PLAIN, the two classes that are open."""
    tags = language().tag(words)
    for at, word in reversed(list(enumerate(words))):
        if words[at - 1 : at] in (("the",), ("a",), ("my",)):  # As in "the spare knife" or "my watch".
            tags[at] = [node for node in tags[at] if node.name not in _ONLY_VERBS]
        own, starting = {node.name for node in tags[at] if node.end == at + 1}, {node.name for node in tags[at]}
        if word.isalpha() and not own & _NO_NAMES:
            tags[at].append(Node("NAME", at, at + 1, word))
        describes = "HAZARD" in own and any(node.name in ("NAME", "KIND") for node in tags[at + 1])
        is_part = "PIECE" in own and "KIND" not in own and word not in _EVERYDAY_PARTS
        if word not in ",:" and not is_part and (describes or not starting & _ALARMS):
            tags[at].append(Node("PLAIN", at, at + 1, word))
    return tags


def chart_of(sentence: Sentence) -> Chart:
    return Chart(language().rules, sentence.words, _tagged(sentence.words))


def _cost(node: Node, words: tuple[str, ...]) -> int:
    """Known words are preferred to open ones, parts to whole things, and a comma between clauses to one inside."""
    inner = list(node.walk())
    costs = [_COSTS.get(part.name, 0) for part in inner] + [2 * words[node.start : node.end].count(",")]
    costs += [5 * len(part.all("KIND")[1:]) + len(part.all("NAME")) for part in inner if part.name == "held"]
    costs += [4 * len(part.all("held")) for part in inner if part.name == "barred"]
    costs += [10 for part in inner if part.name == "NAME" and node.name == "mention"]
    costs += [RUN_ON] * (node.name == "hold" and set(words[node.start : node.end]) <= {"handle", ":"})
    costs += [UNREAD] * (node.name == "claim" and not any(part.name == "PIECE" for part in inner))
    return FORMS[node.name] + sum(costs)


class _Splitter:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence, self.words, self.chart = sentence, sentence.words, chart_of(sentence)
        self._covers: dict[int, Cover] = {len(self.words): (0, ())}

    def cover(self, position: int) -> Cover:
        """The cheapest reading of the words from here on."""
        if position not in self._covers:
            self._covers[position] = min(self._options(position), key=lambda cover: cover[0])
        return self._covers[position]

    def _starts(self, position: int) -> Iterator[tuple[int, set[str]]]:
        """Where a clause can begin after any joining words, and what the last of those mean."""
        meanings: set[str] = set()
        while True:
            yield position, meanings
            links = [node for node in self.chart.tags[position] if node.name in ("LINK", "SOCIAL")]
            end = max((node.end for node in links if self.words[position : node.end] != ("by",)), default=position)
            end += end == position and self.words[position : position + 1] in ((",",), (":",))
            if end == position:
                return
            position, meanings = end, {node.value for node in links if node.end == end}

    def _options(self, position: int) -> Iterator[Cover]:
        for start, meanings in self._starts(position):
            joint = RUN_ON * (0 < position == start)
            if start == len(self.words):
                yield 0, ()
                return
            forms = [form for form in FORMS if form != "reason" or meanings & {"purpose", "reason"}]
            for node in (node for form in forms for node in self.chart.find(form, start) if node.end > start):
                yield self._then(_cost(node, self.words) + joint + (start == position), position, node)
        ends = (end for end in range(start + 1, len(self.words)) if self.words[end] in (",", "and", "but"))
        for end in (*ends, len(self.words)):
            yield self._then(UNREAD * (end - start + joint), position, Node("unread", start, end))

    def _then(self, cost: int, position: int, node: Node) -> Cover:
        rest_cost, rest = self.cover(node.end)
        return cost + rest_cost, (Clause(node, self.words[position : node.start], self.sentence), *rest)


def clauses(instruction: str) -> Iterator[Clause]:
    """Every word is in a clause or joins two."""
    for sentence in sentences(instruction, language()):
        try:
            yield from _Splitter(sentence).cover(0)[1]
        except (TooInvolved, RecursionError):
            yield Clause(Node("unread", 0, len(sentence.words)), (), sentence)
