"""The words of grasping instructions, and their noun phrases."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator

from keyplan.grasping.knowledge import Knowledge
from keyplan.grasping.request import Reference, Which
from keyplan.perception.colors import is_color
from keyplan.planners.language.builtin.spelling import is_english

HANDLE_WORDS = ("handle", "grip", "handle end", "blunt end")
HEAD_WORDS = (
    *("head", "tip", "point", "top", "working end", "business end", "metal", "metal part", "metal end"),
    *("sharp end", "sharp part", "sharp bit", "sharp edge", "sharp side", "pointy end", "cutting edge"),
)
DETERMINER = "the|a|an|this|that|these|those|my|your|our|some|any|its|their"
PARTICLE = "up|in|out|off|down|over|away|back|together|apart|open|loose|tight|home|clean|around|through"
PREPOSITION = (
    "into|onto|in|on|off|out of|from|to|for|with|using|by|at|next to|near|beside|between|behind|under|through|against"
    "|over|across|inside|towards?|of|that is|which is"
)
NEGATION = r"not|no|never|without|avoid\w*|except|nor|neither|instead|rather|unless|if|but|stop|nothing|away from"
_GRAMMAR = f"{PREPOSITION}|{PARTICLE}|{NEGATION}|{DETERMINER}|and|or|then|so|me|us|is|are|can|do|be|good|used|needs?"
WORD = rf"(?!(?:{_GRAMMAR})\b)[\w']+"
SIDE = r"(?: (?:that is |which is )?(?:on|at|to|in) the (?:far )?(?:left|right|top|bottom|front|back)(?: side)?\b)?"
PHRASE = (
    rf"(?:(?:(?:{DETERMINER}) )?(?:(?:pair|piece|slice|bit) of )?{WORD}(?: {WORD}){{0,3}}|this|that|these|those){SIDE}"
)

_POLITE = re.compile(
    r"\b(?:please|pls|kindly|thanks|thank you|hey|hi|hello|ok|okay|robot(?! arm)|now|just|only|for me|for us|help me"
    r"|(?<!what )(?:can|could|would|will) you(?: mind)?|i (?:want|need|would like) you to|let us|go ahead and|safely"
    r"|carefully|gently|quickly|firmly|slowly|securely|properly|thoroughly|a bit|a little|be careful(?: to)?"
    r"|make sure(?: that)?(?: you| to)?|(?:with (?:the|its) )?handle (?:first|(?:facing|towards?) me))\b"
)
_SPELT = {r"\b(?:do ?n'?t|do not|must not|mustn't)\b": "not", "'d": " would", "'m": " am", "let's": "let us"}
_NOBODY = {"it", "them", "this", "that", "these", "those", "one", "thing", "object", "item", "tool", "utensil"}
_NOBODY |= {"something", "anything"}
_WHICH: dict[Which, str] = {
    "left": "left leftmost",
    "right": "right rightmost",
    "top": "top upper topmost back far farthest",
    "bottom": "bottom lower front nearest closest",
    "big": "big bigger biggest large larger largest long longer longest",
    "small": "small smaller smallest little short shorter shortest",
}


def singulars(phrase: str) -> Iterator[str]:
    yield from (phrase, phrase.removesuffix("s"), phrase.removesuffix("es"))
    yield from (re.sub("ves$", "fe", phrase), re.sub("ies$", "y", phrase))


def stems(verb: str) -> list[str]:
    """What "cutting", "sliced" or "cuts" may be a form of."""
    bare = re.sub("(ing|ed|s)$", "", verb)
    return [verb, bare, bare + "e", bare[:-1]] if bare != verb else [verb]


def _first(options: Iterable[str], known: Iterable[str]) -> str | None:
    return next((option for option in options if option in set(known)), None)


class Words:
    def __init__(self, knowledge: Knowledge) -> None:
        self.kind_of = {name: kind for kind, entry in knowledge.kinds.items() for name in entry.names}
        self.parts = {word for kind in knowledge.kinds.values() for part in kind.parts for word in part}
        self.parts |= {*HANDLE_WORDS, *HEAD_WORDS}
        self.verbs = {verb for action in knowledge.actions.values() for verb in action.verbs + action.vague}
        self._all = sorted({word for phrase in (*self.kind_of, *self.parts, *self.verbs) for word in phrase.split()})

    def plain(self, text: str) -> str:
        """Lower case, with typos mended, politeness dropped, and a comma for any punctuation."""
        text = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
        for typed, meant in _SPELT.items():
            text = re.sub(typed, meant, text)
        tokens = re.findall(r"\w+(?:'s)?|[,.;:!?()\u2014]| - ", text)
        text = " ".join(self._mended(token) if token[0].isalnum() else "," for token in tokens)
        return " ".join(_POLITE.sub(" ", text).split()).strip(", ")

    def _mended(self, word: str) -> str:
        if len(word) < 4 or any(is_english(form) or form in self._all for form in (*singulars(word), *stems(word))):
            return word
        return next(iter(difflib.get_close_matches(word, self._all, 1, 0.8)), word)

    def noun(self, phrase: str) -> str | None:
        return _first(singulars(phrase), self.kind_of)

    def part(self, phrase: str) -> str | None:
        """The part that a phrase such as "its sharp blade" or "the knife's blade" ends in."""
        words = phrase.split()
        tails = (form for start in range(len(words)) for form in singulars(" ".join(words[start:])))
        return _first(tails, self.parts)

    def reference(self, phrase: str) -> Reference:
        """The longest known name at the phrase's end is its noun; failing that, its last word."""
        head, _, place = re.sub(r" (?:that is |which is )?(?:on|at|to|in) the (?:far )?", "|", phrase).partition("|")
        words = re.sub(rf"^(?:(?:{DETERMINER}) )?(?:\w+ of )?", "", head).split()
        start = next((n for n in range(len(words)) if self.noun(" ".join(words[n:]))), len(words) - 1)
        noun, before = " ".join(words[start:]), words[:start]
        if re.fullmatch(r"o[0-9]+", noun):
            return Reference(id=noun)
        colors = [word for word in before if is_color(word)]
        which = [key for word in before + place.split() for key, said in _WHICH.items() if word in said.split()]
        unread = len(before) > len(colors)
        return Reference(
            noun="" if _first(singulars(noun), _NOBODY) else self.noun(noun) or noun,
            color=" ".join(colors),
            which=which[0] if which else "unclear" if unread else None,
        )
