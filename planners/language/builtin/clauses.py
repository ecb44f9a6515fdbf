"""Cuts a sentence into clauses that the grammar reads and asides that do not matter, leaving no word over."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from keyplan.planners.language.builtin.chatter import Aside, names_things
from keyplan.planners.language.builtin.grammar import Chart, Node, TooInvolved
from keyplan.planners.language.builtin.lexicon import pushing
from keyplan.planners.language.builtin.likelihood import CLAUSE_COST, is_about_table, is_coherent, is_placed, strain
from keyplan.planners.language.builtin.spelling import Sentence

FORMS = ("ban", "command", "wish", "state", "repeat", "mention", "fragment")
"""The grammar's kinds of clause, the preferred first."""
ASIDE_COST, UNREAD_COST = 100, 100_000
"""For each word."""
BREAKS_SPANNED = 6
_WEAK_LINKS = ("to", "by", "next", "last", "second", "third", "too")


@dataclass(frozen=True)
class Clause:
    """`form` is one of FORMS, with its readings, likeliest first; or `aside`, or `unread`. `links` led up to it."""

    form: str
    text: str
    links: frozenset[str]
    readings: tuple[Node, ...]
    sentence: Sentence
    opens_sentence: bool


Cover = tuple[int, tuple[Clause, ...]]
Option = tuple[int, str, int, tuple[Node, ...]]


class Splitter:
    def __init__(self, sentence: Sentence) -> None:
        self.sentence, self.words = sentence, sentence.words
        self.tags = pushing().tag(self.words)
        self.chart = Chart(pushing().rules, self.words, self.tags)
        self._covers: dict[tuple[int, str], Cover] = {}

    def split(self) -> tuple[Clause, ...]:
        """Leaves the fewest words unread, then sets the fewest aside, then makes the fewest and likeliest clauses."""
        clauses = self._cover(0, "")[1]
        forms = [clause.form for clause in clauses]
        if {"ban", "command", "wish"} & set(forms) or forms[:1] in ([], ["state"], ["repeat"], ["fragment"]):
            return clauses
        # With no clause in it, the sentence is judged whole: its parts may each lack a subject.
        start = max(start for start, _ in self._starts(0))
        if Aside(self.words, self.tags, start, len(self.words)).harmless(beside_command=False):
            return (Clause("aside", "", frozenset(), self._mentions(0, len(self.words)), self.sentence, True),)
        return clauses

    def prohibition(self) -> Clause:
        """The whole sentence as one prohibition; it has no readings if it is not one."""
        try:
            found = [node for node in self.chart.find("avoided", 0) if node.end == len(self.words)]
        except (TooInvolved, RecursionError):
            found = []
        readings = sorted((node.one("ban") or node for node in found), key=strain)
        return Clause("ban", "", frozenset(), tuple(readings), self.sentence, True)

    def _starts(self, position: int) -> Iterator[tuple[int, frozenset[str]]]:
        """Where a clause could begin after any linking words, and what those words mean.

        A "first" that closes the clause before it, as in "move the T first, and ...", is `earlier`.
        """
        links: frozenset[str] = frozenset()
        first = max(self._ends_of(position, "LINK", "first"), default=0)
        if position and first and self._is_break(first):
            position, links = first, frozenset({"earlier"})
        while True:
            yield position, links
            here = self.tags[position]
            skipped = [node for node in here if node.name == "LINK"] or [node for node in here if node.name == "SOCIAL"]
            if any(node.name == "REASSURANCE" for node in here) and self.words[position + 1 : position + 2] == ("to",):
                return
            if self.words[position : position + 1] in ((",",), (":",)):
                position += 1
            elif skipped:
                position = max(node.end for node in skipped)
                links |= {node.value for node in skipped if node.end == position}
            else:
                return

    def _is_break(self, position: int) -> bool:
        if position == len(self.words) or position in self.sentence.gaps or self.words[position] in ",:":
            return True
        if self.words[position] == "that":
            return any(end > position + 3 for end in self._ends_of(position + 1, "LEAD", "request"))
        return any(node.name == "LINK" and self.words[position] not in _WEAK_LINKS for node in self.tags[position])

    def _cover(self, position: int, previous: str) -> Cover:
        """`previous` is the last clause's form; `described` for an aside that names objects."""
        if (position, previous) not in self._covers:
            self._covers[position, previous] = min(self._all_covers(position, previous), key=lambda cover: cover[0])
        return self._covers[position, previous]

    def _all_covers(self, position: int, previous: str) -> Iterator[Cover]:
        starts = list(self._starts(position))
        start, links = starts[-1]
        if start == len(self.words):
            order = Clause("order", "", links, (), self.sentence, not previous)
            yield 0, (order,) if links & {"first", "then", "earlier"} else ()
            return
        for start, links in starts:
            joined = start > position or position == 0 or position in self.sentence.gaps
            options = self._readings(start, links, previous, joined)
            if start == starts[-1][0]:
                joined = joined and self.words[start - 1 : start] not in (("to",), ("by",))
                options = chain(options, self._leftovers(start, links, previous, joined))
            for cost, form, end, readings in options:
                clause = Clause(form, self.sentence.quote(start, end), links, readings, self.sentence, not previous)
                rest_cost, rest = self._cover(end, "described" if form == "aside" and readings else form)
                yield cost + rest_cost, (clause, *rest)

    def _readings(self, start: int, links: frozenset[str], previous: str, joined: bool) -> Iterator[Option]:
        for rank, form in enumerate(FORMS):
            if self._allowed(form, start, links, previous, joined):
                found = [node for node in self.chart.find(form, start) if self._is_possible(node, links, previous)]
                for end in sorted({node.end for node in found}, reverse=True):
                    readings = tuple(sorted((node for node in found if node.end == end), key=strain))
                    yield CLAUSE_COST + rank + strain(readings[0]), form, end, readings

    def _is_possible(self, reading: Node, links: frozenset[str], previous: str) -> bool:
        """A bare noun phrase repeats the last command only after "then"."""
        if reading.name == "repeat" and not reading.one("SAME", "ALSO") and ("then" not in links or is_placed(reading)):
            return False
        everyday = [node for here in self.tags[reading.start : reading.end] for node in here if node.name == "EVERYDAY"]
        in_chatter = previous == "aside" or self.words[reading.start] in ("i", "we")
        purpose = reading.name == "state" and previous in FORMS
        return is_coherent(reading, previous) and (purpose or is_about_table(reading, everyday, in_chatter))

    def _ends_of(self, position: int, name: str, value: str) -> list[int]:
        return [node.end for node in self.tags[position] if (node.name, node.value) == (name, value)]

    def _leftovers(self, start: int, links: frozenset[str], previous: str, joined: bool) -> Iterator[Option]:
        """A clause that runs straight into unread words is no better understood than they are."""
        ends = [end for end in range(start + 1, len(self.words) + 1) if self._is_break(end)][:BREAKS_SPANNED]
        for end in ends:
            if joined and self._is_aside(start, end, links, previous):
                yield ASIDE_COST * (end - start) + 1, "aside", end, self._mentions(start, end)
            yield UNREAD_COST * (end - start if joined else 2 * len(self.words)) + 1, "unread", end, ()

    def _allowed(self, form: str, start: int, links: frozenset[str], previous: str, joined: bool) -> bool:
        follows = previous in FORMS
        if form == "ban":
            return joined or follows
        if links == {"reason"} and not self._ends_of(start, "LEAD", "request"):
            return False
        if start and self.words[start - 1] in ("to", "by"):
            return form == "command" and follows
        if form == "state":
            return "after" in links or ("purpose" in links and follows)
        if form in ("fragment", "repeat"):
            return joined and previous not in ("described", "unread") and not links & {"before", "after"}
        return joined or (form == "command" and follows and any(n.name in ("VERB", "LEAD") for n in self.tags[start]))

    def _is_aside(self, start: int, end: int, links: frozenset[str], previous: str) -> bool:
        """An aside in a sentence that holds a command may be neither its condition nor its purpose."""
        aside = Aside(self.words, self.tags, start, end)
        link = self.words[start - 1] if start else ""
        if link in ("when", "after", "once") or {"if", "unless", "until"} & {link, *aside.words}:
            return aside.is_courtesy()
        about_goal = names_things(aside.nodes) or self.words[start] in ("it", "they")
        if previous in FORMS and "purpose" in links and about_goal and not {"i", "we", "way"} & set(aside.words):
            return False
        if previous in FORMS and any(self.words[at] == "," for at in range(start, end)):
            return False
        return aside.harmless(beside_command=previous in FORMS)

    def _mentions(self, start: int, end: int) -> tuple[Node, ...]:
        """The plain noun phrases of an aside, which a later pronoun may stand for."""
        found: list[Node] = []
        for position in range(start, end):
            phrases = (node for node in self.chart.find("thing", position) if node.end <= end)
            plain = [
                n
                for n in phrases
                if n.one("NOUN", "NOUNS") and not n.one("WORD", "qualifier") and names_things(n.children)
            ]
            if plain and (not found or found[-1].end <= position):
                found.append(max(plain, key=lambda node: node.end))
        return tuple(found)
