"""Decides whether words that fit no clause can be passed over. In doubt they cannot."""

from collections.abc import Sequence

from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.spelling import is_english

_IMPERATIVES = {"VERB", "CONTACT", "AVOID", "UNSUPPORTED", "KEEP", "LEAVE", "NEGATION", "ENSURE", "SAME"}
_OBJECT_STARTS = {"DETERMINER", "PRONOUN", "QUANTIFIER", "NOUN", "NOUNS", "COLOR"}
_DEEDS = ("VERB", "VERBING", "CONTACT", "CONTACTING", "AVOID", "AVOIDING")
_PEOPLE = {"i", "we", "he", "she", "they", "you"}
_STAND_INS = {"it", "them", "anything", "everything", "nothing", "others", "else"}


def _within(node: Node, nodes: Sequence[Node], name: str) -> bool:
    return any(other.name == name and other.start <= node.start and node.end <= other.end for other in nodes)


def names_things(nodes: Sequence[Node]) -> bool:
    """Whether any of the words could be about something on the table. "A bit" and "a coffee break" are not."""
    names = (node for node in nodes if node.name in ("COLOR", "COLORS", "LABEL", "NOUN", "NOUNS"))
    return any(not _within(node, nodes, "EVERYDAY") for node in names)


class Aside:
    """The words from `start` up to `end` of a tagged sentence."""

    def __init__(self, words: Sequence[str], tags: Sequence[Sequence[Node]], start: int, end: int) -> None:
        self._reassures = False
        while openers := [node.end for node in tags[start] if node.name == "REASSURANCE" and node.end <= end]:
            start, self._reassures = max(openers), True
        self.words = words[start:end]
        self.nodes = [node for here in tags[start:end] for node in here if node.end <= end]
        self._start = start

    def harmless(self, beside_command: bool) -> bool:
        """`beside_command`: the words follow a command in its sentence, so that a bare phrase may be part of it."""
        if (
            self._has("BINDING")
            or self._measures()
            or self._retracts()
            or 2 * sum(map(is_english, self.words)) < len(self.words)
        ):
            return False
        if (not self._reassures and self._orders()) or self._hides_order():
            return False
        pressing = self._has("DEMAND", "NEGATION", "GUARDED")
        if names_things(self.nodes) or "ones" in self.words:
            return (self._reassures or self._declares()) and not (pressing or self._has(*_DEEDS) or self._is_passive())
        stand_in = bool(_STAND_INS & set(self.words))
        if self._reassures or self._declares():
            acts = self._has(*_DEEDS, "VERBED", "CONTACTED", "UNSUPPORTEDED", "STAY", "HEADING")
            return not (pressing and (self._places() or (stand_in and acts))) and not (stand_in and self._is_passive())
        return not (beside_command or self._places() or self._has("HEADING", "EXCEPT") or (stand_in and pressing))

    def is_courtesy(self) -> bool:
        """A condition such as "if you get a moment", on which nothing on the table depends."""
        about_table = names_things(self.nodes) or self._places() or self._has(*_DEEDS) or _STAND_INS & set(self.words)
        return "you" in self.words[:2] and not about_table

    def _has(self, *names: str) -> bool:
        found = (node for node in self.nodes if node.name in names and not _within(node, self.nodes, "EVERYDAY"))
        return any(node.name not in _DEEDS or not self._is_noun(node) for node in found)

    def _is_noun(self, verb: Node) -> bool:
        """As "cross" is in "the red cross"."""
        before = {node.name for node in self.nodes if node.end == verb.start}
        return bool(before & {"DETERMINER", "COLOR", "SIZE", "NEAT", "NEUTRAL", "SIDE", "AUXILIARY"}) and self._word(
            verb.start - 1
        ) not in ("would", "will", "can", "could", "do", "does", "that")

    def _is_passive(self) -> bool:
        """As in "when it is touched", but not "they are scattered"."""
        done = (node for node in self.nodes if node.name == "CONTACTED" and not _within(node, self.nodes, "NEUTRAL"))
        return any(self._word(node.start - 1) in ("is", "are", "get", "gets", "be", "being") for node in done)

    def _at(self, offset: int) -> set[str]:
        return {node.name for node in self.nodes if node.start == self._start + offset}

    def _word(self, position: int) -> str:
        return self.words[position - self._start] if position >= self._start else ""

    def _measures(self) -> bool:
        numbers = {node.end for node in self.nodes if node.name == "NUMBER"}
        units = (node for node in self.nodes if node.name in ("UNIT", "ANGLE") and node.start in numbers)
        sizes = not self._has("DEMAND", "FIGURE") and {"wide", "long", "tall", "high", "thick", "across"} & set(
            self.words
        )
        return any(self._word(unit.start) != "in" for unit in units) and not (sizes and self._declares())

    def _places(self) -> bool:
        sides = any(node.name == "SIDE" and self._word(node.start - 1) == "the" for node in self.nodes)
        parts = any(node.name == "PART" and node.value in ("centre", "corner", "edge") for node in self.nodes)
        return sides or parts or self._has("SPIN", "ORIENTATION")

    def _retracts(self) -> bool:
        """Some words take a command back only where they stand about alone."""
        kinds = {node.value for node in self.nodes if node.name == "REVERSAL"}
        return "always" in kinds or ("alone" in kinds and not self._reassures and not self._declares())

    def _declares(self) -> bool:
        """It has a subject and a verb of its own."""
        subject = "SUBJECT" in self._at(0) or bool(_PEOPLE & set(self.words))
        verb = any(node.name in ("AUXILIARY", "VERBED") for node in self.nodes)
        return len(self.words) > 1 and (subject or verb or any(word.endswith("ed") for word in self.words))

    def _hides_order(self) -> bool:
        """As in "the cube is upside down, flip it"."""
        breaks = (",", ":", "so", "then", "but", "now", *(("and", "to") if names_things(self.nodes) else ()))
        verbs = (node for node in self.nodes if node.name in ("WORD", "UNSUPPORTED", *_DEEDS))
        return any(
            self._word(verb.start - 1) in breaks
            and not _within(verb, self.nodes, "EVERYDAY")
            and self._at(verb.end - self._start) & ({"PRONOUN"} if verb.name == "WORD" else _OBJECT_STARTS)
            and not self._at(verb.end - self._start + 1) & {"AUXILIARY"}
            for verb in verbs
        )

    def _orders(self) -> bool:
        """It starts as an imperative or a request does."""
        asks = [node for node in self.nodes if node.name == "LEAD" and node.value == "request"]
        if any("you" in map(self._word, range(node.start, node.end)) and node.end - node.start > 2 for node in asks):
            return True
        if any(node.start == self._start and self._word(node.start) not in _PEOPLE for node in asks):
            return True
        unknown_verb = "WORD" in self._at(0) and self._at(1) & _OBJECT_STARTS and not self._declares()
        return bool(self._at(0) & _IMPERATIVES or unknown_verb)
