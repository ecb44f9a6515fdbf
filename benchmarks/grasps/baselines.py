"""The methods that are compared. Each picks one of the same candidates, so that only the choice differs."""

from collections.abc import Callable, Sequence

import numpy as np

from keyplan.grasping.knowledge import GRADES
from keyplan.grasping.network import Gater
from keyplan.grasping.ranking import Option
from keyplan.grasping.things import Thing


def baselines(model: Gater, options: Sequence[Option], action: str, target: str) -> dict[str, Option | None]:
    """The first three take the tool that CLIP's category and the table name, and differ in where they hold it."""
    kinds = list(model.knowledge.kinds)

    def by_clip(thing: Thing) -> str:
        likeness = model.likeness(thing.clip[None])[0]
        return max(model.tools, key=lambda tool: float(likeness[kinds.index(tool)]))

    def looked_up(category: Callable[[Thing], str]) -> tuple[list[Option], int]:
        things, grades = {option.thing.id: option.thing for option in options}, model.knowledge.tasks[action, target]
        rows = [(grades.get((category(t), part), GRADES), part, name) for name, t in things.items() for part in (0, 1)]
        grade, part, name = min(rows, default=(GRADES, 0, ""))
        return [option for option in options if option.thing.id == name and grade < GRADES], part

    on_tool, part = looked_up(by_clip)
    return {
        "The centroid": min(on_tool, key=_lever, default=None),
        "Always the handle": _on(on_tool, 0),
        "CLIP's category and the table": _on(on_tool, part),
        "Our category and the table": _on(*looked_up(lambda thing: thing.kind)),
    }


def _lever(option: Option) -> float:
    return float(np.linalg.norm(option.candidate.centre - option.thing.shape.solid.mean(axis=0)))


def _on(options: Sequence[Option], part: int) -> Option | None:
    return max(options, key=lambda one: (abs(one.on_head - part) < 0.3, one.soundness), default=None)
