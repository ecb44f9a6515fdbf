"""What nouns and adjectives pick out: kinds, shapes, colours, sizes and extremes."""

from collections.abc import Callable, Sequence

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.perception import colors
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.table import Item

Items = list[Item]
Test = Callable[[Item], bool]
DIRECTIONS = {"left": (-1.0, 0.0), "right": (1.0, 0.0), "up": (0.0, 1.0), "down": (0.0, -1.0)}
PLAUSIBLE_COLOR, LAST_RESORT_COLOR = 0.5, 0.3
SIZE_CONTRAST, TONE_CONTRAST = 1.18, 35.0


def is_outline(item: Item) -> bool:
    return item.thing.interior is not None


def _kind(*kinds: str) -> Test:
    return lambda item: item.kind in kinds


def _shaped(kind: str, *shapes: str) -> Test:
    return lambda item: item.kind == kind and item.thing.shape in shapes


def _squat(item: Item) -> bool:
    length, breadth = item.extent
    return item.kind == "cube" and length < max(1.8 * breadth, 5.0)


def _sticker(item: Item) -> bool:
    return item.kind == "mark" and not is_outline(item)


def is_small_sticker(item: Item) -> bool:
    return _sticker(item) and item.reach < 5


def _unshaped_sticker(item: Item) -> bool:
    return is_small_sticker(item) and not item.thing.shape


def _unshaped_outline(item: Item) -> bool:
    return is_outline(item) and not item.thing.shape


_BOXY = ("square", "rectangle")
# Each sense lists its tests from the best fit to the loosest. The first test that leaves any object decides.
SENSES: dict[str, tuple[Test, ...]] = {
    "t": (_kind("t_block"), _shaped("mark", "")),
    "grains": (_kind("granular"),),
    "named": (_kind("cube"), _kind("granular")),
    "cube": (_squat, _kind("cube")),
    "rope": (_kind("rope"),),
    "cross": (_shaped("mark", "cross"), _unshaped_sticker, _shaped("cube", "cross")),
    "square": (
        _shaped("mark", "square"),
        _shaped("mark", *_BOXY),
        _unshaped_outline,
        _shaped("cube", *_BOXY),
        _unshaped_sticker,
    ),
    "rectangle": (
        _shaped("mark", "rectangle"),
        _shaped("mark", *_BOXY),
        _unshaped_outline,
        _shaped("cube", "rectangle"),
        _shaped("cube", *_BOXY),
    ),
    "circle": (_shaped("mark", "circle"), _unshaped_outline, _shaped("cube", "circle"), _unshaped_sticker),
    "triangle": (_shaped("mark", "triangle"), _shaped("cube", "triangle")),
    "line": (_shaped("mark", "line"),),
    "box": (
        lambda item: is_outline(item) and item.thing.shape in (*_BOXY, ""),
        _shaped("mark", *_BOXY),
        _kind("cube"),
        _kind("obstacle"),
    ),
    "letter": (
        _shaped("mark", ""),
        _shaped("obstacle", ""),
        lambda item: item.kind == "mark" and item.reach > 4,
        _kind("t_block"),
        _shaped("cube", ""),
    ),
    "obstacle": (_kind("obstacle"),),
    "outline": (is_outline, _kind("mark")),
    "sticker": (_sticker, _kind("mark")),
    "mark": (_kind("mark"),),
    "piece": (_kind("cube"), _kind("t_block"), _kind("granular")),
    "pile": (_kind("granular"),),
    "anything": (lambda item: item.thing.movable, _kind("obstacle"), _kind("mark")),
}
SHAPES = ("cross", "square", "rectangle", "circle", "triangle", "line")


def tiers(nouns: Sequence[set[str]], items: Items) -> list[Items]:
    """The objects that a compound such as "cross sticker" or "T block" may name, in tiers from the best fit down.

    The most telling noun leads, and the others must allow the same kind. A noun with two meanings offers both.
    """
    order = list(SENSES)
    first, *others = sorted(nouns, key=lambda meanings: min(map(order.index, meanings)))
    for meanings in others:
        if not meanings & {"anything", "pile"} and not (meanings & {"piece"} and first & {"rope"}):
            items = [
                item
                for item in items
                if any(test(item) for sense in meanings for test in SENSES[sense])
                or ("mark" in meanings and item.kind == "mark")
            ]
    found = [
        [item for item in items if test(item)] for sense in sorted(first, key=order.index) for test in SENSES[sense]
    ]
    if first & {"t"} and any(meanings & set(SHAPES) for meanings in others):
        raise Misreading
    return [tier for tier in found if tier]


def color_fit(phrase: str, item: Item) -> float:
    return max(colors.match(phrase, item.thing.rgb), 0.9 * (phrase == item.thing.color))


def luma(item: Item) -> float:
    return float(np.dot(item.thing.rgb, (0.299, 0.587, 0.114)))


def colored(phrase: str, items: Items, single: bool) -> Items:
    """The items that a colour word fits. A loose fit counts only where the word has no better owner."""
    *tones, hue = phrase.split()
    if hue in colors.TONES or colors.SYNONYMS.get(hue) in colors.TONES:
        return _toned(colors.SYNONYMS.get(hue, hue), items)
    fits = {item: color_fit(hue, item) for item in items}
    best = max(fits.values(), default=0.0)
    lone = len(items) == 1 and items[0].kind != "cube"
    kept = [item for item in items if fits[item] >= (LAST_RESORT_COLOR if lone else PLAUSIBLE_COLOR)]
    if single:
        kept = kept if tones else [item for item in kept if fits[item] > best - 0.15]
    elif best > 0.85:
        kept = [item for item in kept if fits[item] > 0.68 or color_fit(item.thing.color, item) < fits[item] + 0.3]
    if hue == "white" and len(items) > 1 and {item.thing.color for item in items} <= {"beige", "brown", "black"}:
        return _toned("light", items)
    return (_toned(colors.SYNONYMS.get(tones[0], tones[0]), kept) or kept) if tones else kept


def _toned(tone: str, items: Items) -> Items:
    dark, light = split(items, np.array([luma(item) for item in items]), TONE_CONTRAST)
    if light:
        return dark if tone == "dark" else light
    return [item for item in items if colors.match(tone, item.thing.rgb) >= PLAUSIBLE_COLOR]


def split(items: Items, values: Floats, contrast: float) -> tuple[Items, Items]:
    """The low and the high class by Otsu's rule; the second is empty unless their means differ by `contrast`."""
    ranked = np.sort(values)
    gaps = [ranked[cut:].mean() - ranked[:cut].mean() for cut in range(1, len(items))]
    spread = [cut * (len(items) - cut) * gap**2 for cut, gap in enumerate(gaps, 1)]
    if not gaps or gaps[best := int(np.argmax(spread))] < contrast:
        return items, []
    low = values <= ranked[best]
    return [i for i, is_low in zip(items, low, strict=True) if is_low], [
        i for i, is_low in zip(items, low, strict=True) if not is_low
    ]


def _bulk(item: Item) -> float:
    """A piece's height counts too: a sloping view widens its footprint, but does not make it taller."""
    solid = item.kind == "cube" and item.thing.height > 0
    return float(np.cbrt(item.size**2 * 100 * item.thing.height)) if solid else item.size


def log_sizes(word: str, items: Items) -> Floats:
    """Higher is more of what the word says."""
    measures: dict[str, Callable[[Item], float]] = {
        "large": _bulk,
        "long": lambda item: item.size if item.kind == "rope" else item.extent[0],
        "thick": lambda item: item.thing.radius or item.extent[1],
        "tall": lambda item: item.thing.height,
    }
    opposite = {"small": "large", "short": "long", "thin": "thick"}
    values: Floats = np.log([max(measures[opposite.get(word, word)](item), 1e-6) for item in items])
    return -values if word in opposite else values


def sized(word: str, items: Items, peers: Items) -> Items:
    """Size is judged among all of the kind. Where they are all alike, the word only describes them."""
    for among in (peers, items):
        _, most = split(among, log_sizes(word, among), np.log(SIZE_CONTRAST))
        if kept := [item for item in items if item in most]:
            return kept
    return [] if split(peers, log_sizes(word, peers), np.log(1.3))[1] else items


def heading(words: Sequence[str]) -> Floats:
    """The sum of direction words, such as "top left"."""
    total: Floats = np.sum([DIRECTIONS[word] for phrase in words for word in phrase.split()] or [(0.0, 0.0)], axis=0)
    if words and not total.any():
        raise Misreading
    return total


def scores(word: str, items: Items) -> Floats:
    """For a superlative, in units where a difference under 1 is a tie."""
    centres = np.array([item.centre for item in items])
    if word in ("dark", "light"):
        tones: Floats = np.array([luma(item) for item in items]) / (8 if word == "light" else -8)
        return tones
    if word == "middle":
        middle: Floats = -np.linalg.norm(centres[:, None] - centres, axis=2).sum(axis=1) / max(len(items) - 2, 1)
        return middle
    if word.split()[0] in DIRECTIONS:
        along: Floats = centres @ heading([word]) / 0.7
        return along
    sizes: Floats = log_sizes(word, items) / 0.06
    return sizes


def best(items: Items, values: Floats, count: int, skip: int = 0) -> Items:
    """The `count` highest after the first `skip`, provided that no tie decides it."""
    order = np.argsort(-values)
    if len(items) < skip + count:
        return []
    for cut in (skip, skip + count):
        if 0 < cut < len(items) and values[order[cut - 1]] - values[order[cut]] < 1:
            raise Unclear(f"{items[order[cut - 1]].id} and {items[order[cut]].id} fit it equally")
    return [items[index] for index in order[skip : skip + count]]
