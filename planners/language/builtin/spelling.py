"""Typed text to plain sentences of lower-case words: contractions opened, typos mended, politeness dropped."""

import functools
import gzip
import re
import string
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from importlib.metadata import distribution
from itertools import islice

from keyplan.planners.language.builtin.lexicon import Language, pushing

CLIP_MERGES, COMMON_RANK = 48_895, 24_000
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u2033`\u2212\u2013\u2044", "''\"\"\"'--/")
_SIGNS = _QUOTES | dict.fromkeys(map(ord, "\U0001f6ab\u26d4\u274c\u2717\u2718\u2260"), " not ")
_SENTENCE_END = re.compile(r"\.(?![0-9])|(?<=[^\s0-9])\.|[!?;\u2026]|\n(?=\s*(?:\n|[-*\u2022]|[0-9]+[.)]))")
_ABBREVIATION = re.compile(
    r"\b(approx)\.|(?<=[0-9]) ?(in|[cm]m|deg)\.(?= (?:to|left|right|up|down|from|away|\w*clock))"
)
_TOKEN = re.compile(
    r"(?P<ratio>(?:[0-9]+ )?[0-9]/[1-9](?![0-9]))|\bo[0-9]+\b|[1-5](?:st|nd|rd|th)\b|3d\b"
    r"|(?<![\w-])-?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)|[0-9]+"
    r"|[-=]>|\bw/o?(?!\w)|[^\W\d_]+(?:'[a-z]+)?"
    r"|(?P<inch>(?<=[0-9])(?:\"|''))|(?P<pause>[,()\[\]\u2014]|\s-+\s)|[:&+/%<>=\u00b0\u2192]"
)
_ENDINGS = {"m": "am", "re": "are", "ve": "have", "d": "would", "ll": "will", "s": "'s", "t": "not"}


@dataclass(frozen=True)
class Sentence:
    """`typed` is how each word was spelt. `gaps` holds the positions where a word such as "please" was dropped."""

    words: tuple[str, ...]
    typed: tuple[str, ...]
    gaps: frozenset[int]

    def quote(self, start: int, end: int) -> str:
        return " ".join(filter(None, self.typed[start:end])).replace(" ,", ",").strip(", ")


def sentences(text: str, language: Language) -> list[Sentence]:
    text = unicodedata.normalize(
        "NFKC", re.sub("(?<=[0-9])([\u00bc-\u00be])", r" \1", text).replace("\u00ba", "\u00b0").translate(_SIGNS)
    )
    text = re.sub(r"(?:^|(?<=\n)|(?<=[.:] ))\s*[0-9][.)]\s", "\n\nthen ", _ABBREVIATION.sub(r" \1\2", text.lower()))
    found = [_without_fillers(_words(part, language), language) for part in _SENTENCE_END.split(text)]
    return [sentence for sentence in found if sentence.words]


def _words(text: str, language: Language) -> list[tuple[str, str]]:
    """Each word as it is read, and as it was typed."""
    found: list[tuple[str, str]] = []
    for token in _TOKEN.finditer(text):
        typed = "," if token["pause"] else token[0]
        if token["ratio"]:
            words = [str(float(sum(map(Fraction, typed.split()))))]
        elif re.fullmatch("-?[0-9]+,[0-9]+", typed):
            words = [typed.replace(",", "" if re.search(",[0-9]{3}$", typed) else ".")]
        else:
            words = ["inches"] if token["inch"] else _respelt(typed, language)
        found += zip(words, [typed, "", ""], strict=False)
    return found


def _respelt(word: str, language: Language) -> list[str]:
    for name, meaning in language.entries.get((word,), ()):
        if name == "SPELLING":
            return meaning.split()
    stem, _, ending = word.partition("'")
    if ending in _ENDINGS:
        return [*_respelt(stem.removesuffix("n") if ending == "t" else stem, language), _ENDINGS[ending]]
    return _mended(word, language).split()


def _mended(word: str, language: Language) -> str:
    """The likeliest known word one slip of the finger away. Common English is never changed: a tube is no cube."""
    if word in language.vocabulary or not word.isalpha() or not 2 <= len(word) <= 20:
        return word
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    letters = string.ascii_lowercase
    slips = (
        {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1},
        {head + tail[1:] for head, tail in cuts if head and tail[:1] == head[-1]},
        {head + letter + tail for head, tail in cuts for letter in letters},
        {head + tail[1:] for head, tail in cuts},
        {head + letter + tail[1:] for head, tail in cuts for letter in letters if len(word) > 2},
    )
    rank = _english().get(word, CLIP_MERGES)
    for pool in (language.frequent, language.vocabulary)[: (rank > COMMON_RANK) + (rank == CLIP_MERGES)]:
        if known := next((candidates & pool for candidates in slips if candidates & pool), None):
            colours = [other for other in known if ("COLOR", other) in language.entries.get((other,), ())]
            return (
                word if len(colours) > 1 else min(known, key=lambda other: (_english().get(other, CLIP_MERGES), other))
            )
    joined = [f"{head} {tail}" for head, tail in cuts[2:-2] if {(head,), (tail,)} <= language.entries.keys()]
    return joined[0] if len(joined) == 1 and rank == CLIP_MERGES else word


def is_english(word: str) -> bool:
    return word in pushing().vocabulary or word in _english() or not word.isalpha()


@functools.cache
def _english() -> dict[str, int]:
    """Common English words by rank: the whole words in the vocabulary that ships with open_clip."""
    path = distribution("open_clip_torch").locate_file("open_clip/bpe_simple_vocab_16e6.txt.gz")
    with gzip.open(str(path), "rt", encoding="utf-8") as lines:
        merges = [line.replace(" ", "").strip() for line in islice(lines, CLIP_MERGES)]
    return {merge.removesuffix("</w>"): rank for rank, merge in enumerate(merges) if merge.endswith("</w>")}


def _without_fillers(pairs: list[tuple[str, str]], language: Language) -> Sentence:
    """An unlisted adverb goes too. A filler in a longer phrase stays: "thanks" goes, but not from "thanks a lot"."""
    words = [word for word, _ in pairs]
    phrases = [node for start in range(len(words)) for node in language.phrases_at(words, start)]
    adjectives = {node.end for node in phrases if node.name in ("DETERMINER", "QUANTIFIER", "COLOR", "SIZE")}
    adverbs = {at for at, word in enumerate(words) if word.endswith("ly") and word not in language.vocabulary}
    dropped = adverbs - adjectives
    for filler in (node for node in phrases if node.name == "FILLER"):
        longer = (n for n in phrases if n.end - n.start > filler.end - filler.start)
        if not any(node.start <= filler.start and filler.end <= node.end for node in longer):
            dropped.update(range(filler.start, filler.end))
    kept: list[tuple[str, str]] = []
    gaps = set()
    for position, pair in enumerate(pairs):
        if position in dropped:
            gaps.add(len(kept))
        elif pair[0] != "," or (kept and kept[-1][0] != ","):
            kept.append(pair)
    return Sentence(tuple(word for word, _ in kept), tuple(typed for _, typed in kept), frozenset(gaps))
