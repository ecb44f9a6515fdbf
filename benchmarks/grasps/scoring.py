"""What a grasp truly holds, and what it ought to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from keyplan.core.arrays import Ints
from keyplan.core.grasps import Grasp
from keyplan.grasping.knowledge import GRADES, Knowledge
from keyplan.grasping.picture import corners
from keyplan.perception import masks

Hold = tuple[int, int]
"""A tool's place in the scene, and its part."""


class Truth(Protocol):
    """For each pixel of a picture, its tool's place in the scene plus one, and its part."""

    @property
    def ids(self) -> Ints: ...

    @property
    def parts(self) -> Ints: ...


def held(photo: Truth, grasp: Grasp) -> Hold | None:
    """The part that fills most of the rectangle."""
    inside = masks.painted(photo.ids.shape, [corners(grasp)]) & (photo.ids > 0)
    counts = Counter(zip((photo.ids[inside] - 1).tolist(), photo.parts[inside].tolist(), strict=True))
    return counts.most_common(1)[0][0] if counts else None


def right_holds(knowledge: Knowledge, kinds: Sequence[str], action: str, target: str) -> set[Hold]:
    """The parts with the best grade on the table; none where nothing serves. A target is no tool for itself."""
    table = knowledge.tasks[action, target]
    grades = {
        (n, part): table.get((kind, part), GRADES) for n, kind in enumerate(kinds) for part in (0, 1) if kind != target
    }
    return {hold for hold, grade in grades.items() if grade == min(grades.values()) < GRADES}


class Tally:
    """Shares of successes, by row."""

    def __init__(self) -> None:
        self.rows: defaultdict[str, list[bool]] = defaultdict(list)

    def add(self, row: str, success: bool) -> None:
        self.rows[row].append(success)

    def table(self, title: str) -> str:
        lines = [f"| {row} | {np.mean(wins):.1%} | {sum(wins)} of {len(wins)} |" for row, wins in self.rows.items()]
        return "\n".join([f"| {title} | Share | Count |", "| --- | --- | --- |", *lines])
