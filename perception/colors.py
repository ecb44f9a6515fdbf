"""Colour words. Each is a soft region of hue, saturation and value, so that neighbours such as red and pink overlap."""

import colorsys
import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats

Range = tuple[float, float]
ANY: Range = (0.0, 1.0)


class Region(NamedTuple):
    """Hue in degrees, running upward from the first to the second; saturation and value in 0..1."""

    hue: Range | None
    saturation: Range
    value: Range


BASIC: dict[str, tuple[Region, ...]] = {
    "red": (Region((352, 10), (0.62, 1), (0.35, 1)), Region((342, 10), (0.74, 1), (0.3, 1))),
    "pink": (Region((315, 348), (0.2, 0.72), (0.7, 1)), Region((315, 8), (0.18, 0.52), (0.72, 1)),
             Region((315, 335), (0.2, 1), (0.7, 1))),
    "orange": (Region((17, 33), (0.65, 1), (0.72, 1)),),
    "yellow": (Region((39, 66), (0.5, 1), (0.66, 1)),),
    "green": (Region((75, 168), (0.25, 1), (0.2, 1)),),
    "cyan": (Region((172, 192), (0.3, 1), (0.5, 1)),),
    "blue": (Region((196, 250), (0.28, 1), (0.25, 1)),),
    "purple": (Region((262, 308), (0.25, 1), (0.25, 1)), Region((262, 328), (0.35, 1), (0.25, 0.6))),
    "brown": (Region((12, 45), (0.35, 1), (0.14, 0.48)), Region((12, 40), (0.55, 1), (0.14, 0.6))),
    "beige": (Region((22, 52), (0.2, 0.5), (0.54, 1)),),
    "white": (Region(None, (0, 0.13), (0.8, 1)),),
    "grey": (Region(None, (0, 0.14), (0.32, 0.72)),),
    "black": (Region(None, (0, 0.3), (0, 0.22)), Region(None, ANY, (0, 0.1))),
}  # fmt: skip

# What else a word is used for, and how well: people call dark brown chessmen black, and a cream rope white.
LOOSE: dict[str, tuple[tuple[Region, float], ...]] = {
    "red": ((Region((340, 14), (0.5, 1), (0.2, 1)), 0.7),),
    "pink": ((Region((320, 357), (0.2, 0.76), (0.85, 1)), 0.7),),
    "orange": ((Region((12, 42), (0.5, 1), (0.55, 1)), 0.6),),
    "yellow": ((Region((35, 72), (0.35, 1), (0.55, 1)), 0.65),),
    "green": ((Region((65, 182), (0.18, 1), (0.12, 1)), 0.6),),
    "blue": ((Region((180, 260), (0.15, 1), (0.12, 1)), 0.65),),
    "brown": ((Region((0, 50), (0.25, 1), (0.05, 0.7)), 0.6),),
    "white": ((Region((20, 60), (0, 0.5), (0.52, 1)), 0.55), (Region(None, (0, 0.2), (0.65, 1)), 0.7)),
    "grey": ((Region(None, (0, 0.2), (0.22, 0.85)), 0.6),),
    "black": ((Region(None, ANY, (0, 0.26)), 0.7),),
}

SYNONYMS = {
    "gray": "grey", "silver": "light grey", "charcoal": "dark grey", "crimson": "red", "scarlet": "red",
    "ruby": "red", "maroon": "dark red", "burgundy": "dark red", "rose": "pink", "salmon": "pink", "coral": "pink",
    "fuchsia": "pink", "magenta": "pink", "violet": "purple", "indigo": "purple", "lilac": "light purple",
    "lavender": "light purple", "mauve": "purple", "navy": "dark blue", "azure": "blue", "turquoise": "cyan",
    "teal": "cyan", "aqua": "cyan", "lime": "green", "olive": "dark green", "emerald": "green", "gold": "yellow",
    "golden": "yellow", "lemon": "yellow", "amber": "orange", "tan": "beige", "cream": "beige", "ivory": "beige",
    "khaki": "beige", "chocolate": "brown", "ebony": "black", "pale": "light", "lighter": "light", "paler": "light",
    "darker": "dark", "deep": "dark", "reddish": "red", "pinkish": "pink", "yellowish": "yellow", "greenish": "green",
    "bluish": "blue", "blueish": "blue", "purplish": "purple", "brownish": "brown", "whitish": "white",
    "greyish": "grey", "grayish": "grey", "blackish": "black",
}  # fmt: skip
ALIKE = 0.27
TONES = ("light", "dark", "bright")
FILLERS = ("coloured", "colored", "colour", "color", "very")


def _words(phrase: str | None) -> list[str]:
    typed = [word for word in re.findall(r"[a-z]+", (phrase or "").lower()) if word not in FILLERS]
    return " ".join(SYNONYMS.get(word, word) for word in typed).split()


def is_color(phrase: str | None) -> bool:
    """Whether every word names a colour or a tone: "red", "pale", "dark-green", "light coloured"."""
    words = _words(phrase)
    return bool(words) and all(word in BASIC or word in TONES for word in words)


def _fit(region: Region, rgb: Sequence[float]) -> float:
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in rgb))
    misses = [max(low - x, x - high, 0) / 0.1 for x, (low, high) in zip((saturation, value), region[1:], strict=True)]
    if region.hue is not None:
        low, high = region.hue
        past = (hue * 360 - low) % 360
        misses.append(max(min(past - (high - low) % 360, 360 - past), 0) / 9)
    return float(np.exp(-np.square(misses).sum()))


def _tone(word: str, rgb: Sequence[float]) -> float:
    luma = float(np.dot(rgb, (0.299, 0.587, 0.114))) / 255
    excess = {"light": luma - 0.38, "dark": 0.36 - luma, "bright": max(rgb) / 255 - 0.6}[word]
    return float(1 / (1 + np.exp(-excess / 0.06)))


def _hue(word: str, rgb: Sequence[float]) -> float:
    regions = [*((region, 1.0) for region in BASIC[word]), *LOOSE.get(word, ())]
    return max(weight * _fit(region, rgb) for region, weight in regions)


def match(phrase: str, rgb: Sequence[float]) -> float:
    """How well a colour phrase fits, in 0..1: about 1 for the plain name, 0.5 to 0.7 for a loose use of it.

    A tone before a colour only ranks things of that colour, since a lone green cube may well be called dark green.
    """
    if not is_color(phrase):
        return 0.0
    words = _words(phrase)
    tone = float(np.prod([_tone(word, rgb) for word in words if word in TONES]))
    hues = [_hue(word, rgb) for word in words if word in BASIC]
    return max(hues) * (0.6 + 0.4 * tone) if hues else tone


def name(rgb: Sequence[float]) -> str:
    """The basic colour word that fits best."""
    return max(BASIC, key=lambda word: max(_fit(region, rgb) for region in BASIC[word]))


def white_balance(table: Floats) -> Floats:
    """Gains that undo the light's colour and dimness. A nearly grey table is taken for white; others are left alone."""
    level = max(float(table.mean()), 1)
    tint = 1 - table.min() / max(table.max(), 1)
    trust = np.clip((0.42 - tint) / 0.15, 0, 1) * np.clip((level - 70) / 25, 0, 1)
    return np.asarray((np.clip(195 / level, 1, 1.6) * (level / np.maximum(table, 1)) ** 0.8) ** trust)


def difference(a: Sequence[float], b: Sequence[float]) -> float:
    """How unlike two colours are, making little of shading. One paint stays under `ALIKE`; red and orange do not."""
    return math.dist(_place(tuple(a)), _place(tuple(b)))


@functools.lru_cache(maxsize=4096)
def _place(rgb: tuple[float, ...]) -> list[float]:
    return [float(x) for x in places(np.array([rgb]))[0]]


def places(rgb: Floats) -> Floats:
    """(N, 3) colours as points whose distances are their differences."""
    top, bottom = rgb.max(axis=1), rgb.min(axis=1)
    angle = np.arctan2(rgb @ [0, 3**0.5, -(3**0.5)], rgb @ [2, -1, -1])
    saturation = (top - bottom) / (top + 25.0)
    return np.column_stack([saturation * np.cos(angle), saturation * np.sin(angle), 0.35 * np.log(top + 25.0)])


def is_neutral(rgb: Sequence[float]) -> bool:
    """White, grey or black."""
    return max(rgb) - min(rgb) < 0.2 * max(rgb) + 10
