"""The word classes of lexicon.toml, with their inflections, and the tagging of a sentence with them."""

import functools
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from keyplan.perception import colors
from keyplan.planners.language.builtin.grammar import Node, literals, read_rules

Phrase = tuple[str, ...]
Classes = Mapping[str, Mapping[str, str]]
"""As in lexicon.toml: by class and by meaning, the phrases, with commas between them."""
LONGEST_PHRASE = 10
_PLURALS = {"chessman": "chessmen", "candy": "candies", "battery": "batteries", "domino": "dominoes", "die": "dice"}
_OPEN = ("UNSUPPORTED", "CONTACTS", "AVOIDS")
_MASS = {"everything", "anything", "stuff", "mess", "clutter", "whatever", "chess men", "chess set"}


def suffixed(word: str, suffix: str) -> set[str]:
    """A word's likely forms with a suffix. Some are misspelt, which does no harm."""
    if suffix == "s":
        return {_PLURALS.get(word, word + ("es" if re.search("(s|x|sh|ch|o)$", word) else "s"))}
    stem = word[:-1] if word.endswith("e") and word != "be" else word
    doubled = {word + word[-1] + suffix} if re.search("[^aeiou][aeiou][bdglnpmrt]$", word) else set()
    return {re.sub("([^aeiou])yed$", r"\1ied", stem + suffix), *doubled}


def _forms(name: str, phrase: Phrase) -> Iterator[tuple[str, Phrase]]:
    yield "NOUNS" if name == "NOUN" and " ".join(phrase) in _MASS else name, phrase
    if name == "NOUN":
        yield from (("NOUNS", (*phrase[:-1], last)) for last in suffixed(phrase[-1], "s"))
    if name in ("VERB", "CONTACT", "AVOID", "UNSUPPORTED"):
        for suffix in ("s", "ing", "ed"):
            yield from ((name + suffix.upper(), (first, *phrase[1:])) for first in suffixed(phrase[0], suffix))


def _entries(classes: Classes, dialect: Classes) -> dict[Phrase, list[tuple[str, str]]]:
    """Each phrase's classes and meanings. A phrase that the dialect has a use for is no filler there."""
    found: defaultdict[Phrase, list[tuple[str, str]]] = defaultdict(list)
    for table in (classes, dialect):
        for name, meanings in table.items():
            for meaning, phrases in meanings.items():
                for form, words in (pair for said in phrases.split(",") for pair in _forms(name, tuple(said.split()))):
                    if table is dialect and ("FILLER", "_") in found[words]:
                        found[words].remove(("FILLER", "_"))
                    found[words].append((meaning, "move") if name == "IRREGULAR" else (form, meaning))
    for words, tags in found.items():
        for name in ("NOUN", "NOUNS"):
            if len(senses := [meaning for form, meaning in tags if form == name]) > 1:
                found[words] = tags = [*(tag for tag in tags if tag[0] != name), (name, " ".join(senses))]
    for word in (*colors.BASIC, *colors.SYNONYMS, *colors.TONES):
        found[word,].append(("COLOR", word))
    for word in colors.BASIC:
        found[word + "s",].append(("COLORS", word))
    return dict(found)


class Language:
    """The words and rules of pushing, with any further `classes` and `grammar` that make a dialect of them."""

    def __init__(self, classes: Classes | None = None, grammar: str = "") -> None:
        folder = files(__package__)
        self.rules = read_rules(folder.joinpath("grammar.txt").read_text("utf-8") + grammar)
        self.entries = _entries(tomllib.loads(folder.joinpath("lexicon.toml").read_text("utf-8")), classes or {})
        spelt_out = literals(self.rules)
        self.vocabulary = frozenset(word for phrase in (*self.entries, *map(str.split, spelt_out)) for word in phrase)
        self.frequent = frozenset(phrase[0] for phrase, tags in self.entries.items() if ("FREQUENT", "_") in tags)
        """The words that a slip of the finger most likely stands for."""
        single = ((phrase[0], tags) for phrase, tags in self.entries.items() if len(phrase) == 1)
        self._closed = spelt_out | {word for word, tags in single if not all(n.startswith(_OPEN) for n, _ in tags)}
        """Words with a job of their own, which cannot be the open name of an object."""

    def phrases_at(self, words: Sequence[str], start: int) -> Iterator[Node]:
        for end in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1):
            for name, value in self.entries.get(tuple(words[start:end]), ()):
                yield Node(name, start, end, value)

    def tag(self, words: Sequence[str]) -> list[list[Node]]:
        """For each position, the classes of the phrases that start there."""
        tags = [list(self.phrases_at(words, start)) for start in range(len(words) + 1)]
        for start, word in reversed(list(enumerate(words))):
            here = tags[start]
            for cardinal in [node for node in here if node.name == "CARDINAL"]:
                here.append(cardinal._replace(name="NUMBER"))
                tens = int(cardinal.value)
                for rest in tags[cardinal.end] if tens >= 20 else ():
                    if rest.name == "NUMBER" and float(rest.value) < (100 if tens == 100 else 10):
                        here.append(Node("NUMBER", start, rest.end, str(tens + float(rest.value))))
            if re.fullmatch(r"-?[0-9]*\.?[0-9]+", word):
                here.append(Node("NUMBER", start, start + 1, word))
            elif re.fullmatch("o[0-9]+", word):
                here.append(Node("LABEL", start, start + 1, word))
            elif re.fullmatch("[a-z]", word):
                here.append(Node("LETTER", start, start + 1, word))
            elif word.isalpha() and word not in self._closed:
                here.append(Node("WORD", start, start + 1, word))
        return tags


@functools.cache
def pushing() -> Language:
    return Language()
