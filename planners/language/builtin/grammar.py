"""Reads a grammar, and finds every way in which one of its rules fits the words from a given position."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

READINGS_KEPT = 32
WORK_LIMIT = 80_000


class Node(NamedTuple):
    """A rule or a word class over the words from `start` up to `end`. Only a word class has a `value`."""

    name: str
    start: int
    end: int
    value: str = ""
    children: tuple["Node", ...] = ()

    def all(self, *names: str) -> list["Node"]:
        return [child for child in self.children if child.name in names]

    def one(self, *names: str) -> "Node | None":
        return next(iter(self.all(*names)), None)

    def values(self, *names: str) -> list[str]:
        return [child.value for child in self.all(*names)]

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Pattern(NamedTuple):
    """`kind` is `name` or `words`, with `text`; or one of `|`, `sequence`, `?` and `*`, with `parts`."""

    kind: str
    text: str = ""
    parts: tuple["Pattern", ...] = ()


Match = tuple[int, tuple[Node, ...]]


class TooInvolved(Exception):
    """The words fit the grammar in more ways than are worth searching."""


def read_rules(text: str) -> dict[str, Pattern]:
    """A rule that is written again replaces the first, or adds to it if it starts with `|`."""
    rules: dict[str, Pattern] = {}
    for line in filter(None, re.sub(r"(?m)^#.*", "", text).replace("\n ", " ").splitlines()):
        name, body = line.split(":", 1)
        rule = _choice(deque(re.findall(r"""'[^']+'|"[^"]+"|\w+|\S""", body)))
        rules[name] = rule if rule.parts[0].parts else Pattern("|", parts=rules[name].parts + rule.parts[1:])
    return rules


def literals(rules: dict[str, Pattern]) -> set[str]:
    """The phrases that the grammar spells out."""
    pending, found = list(rules.values()), set()
    while pending:
        pattern = pending.pop()
        pending.extend(pattern.parts)
        if pattern.kind == "words":
            found.add(pattern.text)
    return found


def _choice(symbols: deque[str]) -> Pattern:
    options: list[list[Pattern]] = [[]]
    while symbols and (symbol := symbols.popleft()) != ")":
        sequence = options[-1]
        if symbol == "|":
            options.append([])
        elif symbol == "(":
            sequence.append(_choice(symbols))
        elif symbol in "?*":
            sequence.append(Pattern(symbol, parts=(sequence.pop(),)))
        elif symbol == "+":
            sequence.append(Pattern("*", parts=(sequence[-1],)))
        else:
            sequence.append(Pattern("words", symbol[1:-1]) if symbol[0] in "'\"" else Pattern("name", symbol))
    return Pattern("|", parts=tuple(Pattern("sequence", parts=tuple(option)) for option in options))


class Chart:
    """A memoised top-down search. `tags[i]` holds the word classes that start at word i, one list past the last too."""

    def __init__(self, rules: dict[str, Pattern], words: Sequence[str], tags: Sequence[Sequence[Node]]) -> None:
        self._rules, self.words, self.tags = rules, tuple(words), tags
        self._known: dict[tuple[str, int], list[Match]] = {}
        self._work = 0

    def find(self, rule: str, start: int) -> list[Node]:
        return [nodes[0] for _, nodes in self._named(rule, start)]

    def _named(self, name: str, start: int) -> list[Match]:
        if (name, start) not in self._known:
            found: list[Match]
            if name.isupper():
                found = [(tag.end, (tag,)) for tag in self.tags[start] if tag.name == name]
            else:
                found = self._match(self._rules[name], start)
                if not name.startswith("_"):
                    found = [(end, (Node(name, start, end, children=nodes),)) for end, nodes in found]
            self._known[name, start] = found
        return self._known[name, start]

    def _match(self, pattern: Pattern, start: int) -> list[Match]:
        match pattern.kind:
            case "name":
                return self._named(pattern.text, start)
            case "words":
                words = tuple(pattern.text.split())
                return [(start + len(words), ())] if self.words[start : start + len(words)] == words else []
            case "|":
                return self._pruned(found for part in pattern.parts for found in self._match(part, start))
            case "?":
                return [(start, ()), *self._match(pattern.parts[0], start)]
        found: list[Match] = [(start, ())]
        if pattern.kind == "sequence":
            for part in pattern.parts:
                if not (found := self._extended(found, part)):
                    break
            return found
        longest = found
        while longest := self._extended(longest, pattern.parts[0]):
            found = found + longest
        return self._pruned(found)

    def _extended(self, found: list[Match], part: Pattern) -> list[Match]:
        rests = {end: self._match(part, end) for end, _ in dict(found).items()}
        return self._pruned((end, nodes + more) for middle, nodes in found for end, more in rests[middle])

    def _pruned(self, matches: Iterable[Match]) -> list[Match]:
        kept: list[Match] = []
        counts: Counter[int] | None = None
        for found in matches:
            self._work += 1
            if self._work > WORK_LIMIT:
                raise TooInvolved
            counts = counts or Counter()
            if counts[found[0]] < READINGS_KEPT and found not in kept:
                counts[found[0]] += 1
                kept.append(found)
        return kept
