"""Decides whether words that fit no clause can be passed over. In doubt they cannot."""

from collections.abc import Sequence

from keyplan.planners.language.builtin.grammar import Node

_VAGUE_NOUNS = ("anything", "piece", "pile", "mark", "outline", "letter", "obstacle", "line")
_EVERYDAY = {
    "have",
    "get",
    "take",
    "make",
    "go",
    "come",
    "run",
    "keep",
    "look",
    "do",
    "let",
    "use",
    "show",
    "tell",
    "say",
}
_IMPERATIVES = {"VERB", "CONTACT", "AVOID", "UNSUPPORTED", "KEEP", "LEAVE", "NEGATION", "ENSURE", "SAME"}
_CONTINUATIONS = {"DETERMINER", "PRONOUN", "QUANTIFIER", "NOUN", "NOUNS", "COLOR"}


def names_things(nodes: Sequence[Node]) -> bool:
    """Whether any of the words could be about something on the table."""
    return any(
        node.name in ("COLOR", "COLORS", "LABEL") or (node.name in ("NOUN", "NOUNS") and node.value not in _VAGUE_NOUNS)
        for node in nodes
    )


class Aside:
    """The words from `start` up to `end` of a tagged sentence, less any greeting at their front."""

    def __init__(self, words: Sequence[str], tags: Sequence[Sequence[Node]], start: int, end: int) -> None:
        while skip := [
            n.end for n in tags[start] if n.name == "SOCIAL" and n.end <= end and not self._opens(tags[start], n)
        ]:
            start = max(skip)
            start += start < end and words[start] in ",:"
        self.words = words[start:end]
        self.nodes = [node for here in tags[start:end] for node in here if node.end <= end]
        self.first = {node.name for node in self.nodes if node.start == start}
        self.second = {node.name for node in self.nodes if node.start == start + 1}
        self._start = start

    @staticmethod
    def _opens(here: Sequence[Node], greeting: Node) -> bool:
        """ "Could you" and "go" are only politeness where nothing follows them."""
        asks = any(n.name in ("LEAD", "VERB", "REASSURANCE", "DEMAND") and n.end >= greeting.end for n in here)
        return asks

    def has(self, *names: str) -> bool:
        return any(node.name in names for node in self.nodes)

    def harmless(self, beside_command: bool) -> bool:
        """`beside_command`: the words share a sentence with a command, so that a bare phrase may be part of it."""
        whole = {node.name for node in self.nodes if node.end - node.start == len(self.words)}
        if not self.words or "SOCIAL" in whole:
            return True
        if self._measures() or (
            beside_command and {"if", "unless", "until"} & set(self.words) and "REASSURANCE" not in self.first
        ):
            return False
        if "REASSURANCE" in self.first:
            return not self._directs(
                after=max(n.end for n in self.nodes if n.name == "REASSURANCE" and n.start == self._start)
            )
        if self._orders() or self._directs(after=self._start):
            return False
        if self._declares():
            return not self.has("REVERSAL") or not (len(self.words) < 7 and self._retracts())
        return not (beside_command or names_things(self.nodes) or self._places() or self._retracts())

    def _measures(self) -> bool:
        numbers = {node.end for node in self.nodes if node.name == "NUMBER"}
        units = any(node.name in ("UNIT", "ANGLE") and node.start in numbers for node in self.nodes)
        return units and not any(self.words[end - self._start : end - self._start + 1] == ("in",) for end in numbers)

    def _places(self) -> bool:
        return self.has("HEADING", "SPIN", "ORIENTATION", "FIGURE", "EXCEPT") or any(
            node.name == "PART" and node.value in ("centre", "corner", "edge") for node in self.nodes
        )

    def _retracts(self) -> bool:
        plain = ("not", "no", "or", "half", "again") if self._declares() else ()
        return any(n.name == "REVERSAL" and self.words[n.start - self._start] not in plain for n in self.nodes)

    def _declares(self) -> bool:
        """It has a subject and a verb of its own."""
        verb = self.has("AUXILIARY", "VERBED") or any(word.endswith("ed") for word in self.words)
        return ("SUBJECT" in self.first and len(self.words) > 1) or (
            verb and bool(self.first & {"DETERMINER", "AUXILIARY", "WORD", "QUANTIFIER"})
        )

    def _orders(self) -> bool:
        """It starts as an imperative or a request does."""
        if any(
            node.name == "LEAD"
            and node.value == "request"
            and self.words[node.start - self._start] not in ("i", "we")
            and node.start == self._start
            for node in self.nodes
        ):
            return True
        unknown_verb = (
            "WORD" in self.first and self.second & _CONTINUATIONS and not self.words[0].endswith(("ly", "ing", "ed"))
        )
        return bool(self.first & _IMPERATIVES or (unknown_verb and not self.has("AUXILIARY")))

    def _directs(self, after: int) -> bool:
        """It says what should, or should not, happen to something on the table."""
        nodes = [node for node in self.nodes if node.start >= after]
        names = {node.name for node in nodes}
        pressing = bool(names & {"DEMAND", "NEGATION", "GUARDED"}) or "untouched" in self.words
        if names_things(nodes):
            return pressing or any(node.name == "LEAD" and node.value == "request" for node in nodes)
        acts = any(
            node.name.startswith(("VERB", "CONTACT")) and not node.name.endswith("S") and self._is_deed(node)
            for node in nodes
        )
        spatial = bool(names & {"SPIN", "ORIENTATION"}) or any(
            (n.name == "PART" and n.value in ("centre", "corner", "edge")) or (n.name == "SIDE" and self._after_the(n))
            for n in nodes
        )
        return pressing and (
            spatial or (acts and bool(names & {"PRONOUN", "NOUN", "NOUNS", "NEGATION"} or "nothing" in self.words))
        )

    def _after_the(self, node: Node) -> bool:
        return node.start > self._start and self.words[node.start - self._start - 1] == "the"

    def _is_deed(self, node: Node) -> bool:
        word = self.words[node.start - self._start]
        return not any(word.startswith(plain.removesuffix("e")) for plain in _EVERYDAY) and word not in (
            "made",
            "left",
            "set",
            "put",
        )
