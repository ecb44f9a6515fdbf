"""Divides objects into groups: by colour, shade, size, kind or shape, or into named sorts."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import combinations

import numpy as np
from skimage.color import rgb2lab

from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.table import Item

SAME_COLOR, NEIGHBOURING_COLOR = 22.0, 50.0
"""CIELAB distances, with lightness at half weight."""
SHADE_CONTRAST = 1.0
"""The log of the ratio of brightness at which one name, such as brown, covers two colours."""


def divide(context: Context, items: Items, groupings: list[Node], count: int | None) -> list[Items]:
    """`count` is how many groups were asked for. With no criterion, it takes what tells the objects apart."""
    criteria = {word for node in groupings for word in node.values("CRITERION")}
    sorts = [sort for node in groupings for sort in node.all("sort")]
    if len(criteria) > 1:
        raise Misreading
    if sorts:
        groups = _named(context, items, sorts)
    elif criteria:
        groups = _by(criteria.pop(), items, count)
    else:
        natural = (_by(criterion, items, count) for criterion in ("kind", "color", "size"))
        groups = next((found for found in natural if len(found) > 1 and count in (None, len(found))), [])
        if count and not groups:
            points = np.array([item.centre for item in items])
            order = np.argsort(points[:, np.ptp(points, axis=0).argmax()])
            groups = [[items[index] for index in part] for part in np.array_split(order, min(count, len(items)))]
    if len(groups) < 2 or count not in (None, len(groups)):
        raise Unclear(f"the objects fall into {max(len(groups), 1)} such group{'s' * (len(groups) > 1)}")
    return groups


def _named(context: Context, items: Items, sorts: list[Node]) -> list[Items]:
    inner = replace(context, table=context.table.showing(items), topics=[], mentions=[])
    plural = Node("ONES", 0, 0)
    groups = [inner.select(sort._replace(children=(*sort.children, plural)), "theme").items for sort in sorts]
    if len({item for group in groups for item in group}) < sum(map(len, groups)):
        raise Unclear("an object fits two of the groups")
    return groups


def _by(criterion: str, items: Items, count: int | None) -> list[Items]:
    if criterion == "color":
        return _by_color(items, count)
    if criterion == "tone":
        return list(filter(None, senses.split(items, np.array([senses.luma(i) for i in items]), senses.TONE_CONTRAST)))
    if criterion == "size":
        groups = [items]
        for _ in range((count or 2) - 1):
            widest = max(groups, key=lambda group: float(np.ptp(senses.log_sizes("large", group))))
            groups.remove(widest)
            groups += filter(
                None, senses.split(widest, senses.log_sizes("large", widest), np.log(senses.SIZE_CONTRAST))
            )
        return groups
    return _keyed(items, lambda item: (item.kind, item.thing.shape if criterion == "shape" else ""))


def _keyed(items: Items, key: Callable[[Item], Hashable]) -> list[Items]:
    return [[item for item in items if key(item) == value] for value in dict.fromkeys(map(key, items))]


def _by_color(items: Items, count: int | None) -> list[Items]:
    """Starts from the colours' names, and joins those that differ only as light and shadow make them."""
    lab = dict(zip(items, rgb2lab(np.array([item.thing.rgb for item in items]) / 255) * [0.5, 1, 1], strict=True))

    def distance(pair: tuple[Items, Items]) -> float:
        first, second = (np.mean([lab[item] for item in group], axis=0) for group in pair)
        return float(np.linalg.norm(first - second))

    named = _keyed(items, lambda item: item.thing.color)
    shades = (senses.split(group, np.log1p([senses.luma(item) for item in group]), SHADE_CONTRAST) for group in named)
    groups = [group for pair in shades for group in pair if group]
    while len(groups) > (count or 1):
        pair = min(combinations(groups, 2), key=distance)
        if distance(pair) > (NEIGHBOURING_COLOR if count else SAME_COLOR):
            break
        groups = [group for group in groups if group not in pair] + [pair[0] + pair[1]]
    return groups if len(groups) > 1 else _by("tone", items, count)
