"""The benchmark's tasks: a table, an instruction and a measure of success on the true state."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats
from keyplan.core.errors import InputError
from keyplan.core.polygons import arc_length, signed_distance
from keyplan.core.setup import Board, Stick
from keyplan.simulation import scenes
from keyplan.simulation.layout import Item, Layout
from keyplan.simulation.sampling import varied

Items = Sequence[Item]
Measure = Callable[[Items, Items], tuple[bool, str]]
"""From the items at the start and now: whether the task is solved, and the measurement in words."""


@dataclass(frozen=True)
class Task:
    """The first `movers` items are to be moved, and the next, if there is one, is the mark that they go to.

    With a `prohibition`, all the rest are forbidden: a piece must not be touched, nor an outline entered.
    """

    goal: str
    scene: Callable[[Generator], list[Item]]
    tool: Board | Stick
    measure: Measure
    prohibition: str = ""
    movers: int = 1

    @property
    def instruction(self) -> str:
        return f"{self.goal}{self.prohibition}."

    @property
    def unrestricted(self) -> str:
        """The instruction without its prohibition."""
        return f"{self.goal}."

    def forbidden(self, things: Items) -> Items:
        return things[self.movers + 1 :] if self.prohibition else ()


def _straight(_: Items, now: Items) -> tuple[bool, str]:
    line = now[0].points - now[0].position
    span = float(np.linalg.norm(line[0] - line[-1])) / arc_length(line)
    bulge = float(np.abs(line @ np.linalg.svd(line)[2][1]).max())
    return span >= 0.95 and bulge <= 0.02, f"ends {span:.1%} of its length apart, at most {bulge * 100:.1f} cm off line"


def _cubes_collected(_: Items, now: Items) -> tuple[bool, str]:
    farthest = max(_apart(cube, now[-1]) for cube in now[:-1])
    return farthest <= 0.06, f"the farthest cube is {farthest * 100:.1f} cm from the cross"


def _arrived(within: float) -> Measure:
    def measure(_: Items, now: Items) -> tuple[bool, str]:
        miss = _apart(now[0], now[1])
        return miss <= within, f"its centre is {miss * 100:.1f} cm from the cross"

    return measure


def _arrived_alone(start: Items, now: Items) -> tuple[bool, str]:
    arrived, words = _arrived(0.015)(start, now)
    moved = max(map(_apart, start[2:], now[2:]))
    return arrived and moved <= 0.01, f"{words}, and the others moved at most {moved * 100:.1f} cm"


def _beans_within(distances: Floats, limit: float, place: str) -> tuple[bool, str]:
    count = int((distances <= limit).sum())
    return 100 * count >= 95 * len(distances), f"{count} of {len(distances)} beans are {place}"


def _beans_together(_: Items, now: Items) -> tuple[bool, str]:
    return _beans_within(np.linalg.norm(now[0].points - now[0].position, axis=1), 0.06, "within 6 cm of their centre")


def _beans_at_cross(_: Items, now: Items) -> tuple[bool, str]:
    return _beans_within(np.linalg.norm(now[0].points - now[1].position, axis=1), 0.06, "within 6 cm of the cross")


def _beans_in_square(_: Items, now: Items) -> tuple[bool, str]:
    return _beans_within(_outside(now[0], now[1]), 0.0, "inside the square")


def _t_in_square(_: Items, now: Items) -> tuple[bool, str]:
    worst = float(_outside(now[0], now[1]).max())
    return worst <= 0, f"the T's outermost corner is {abs(worst) * 100:.1f} cm {'out' if worst > 0 else 'in'}side"


def _apart(a: Item, b: Item) -> float:
    return float(np.linalg.norm(a.position - b.position))


def _outside(thing: Item, outline: Item) -> Floats:
    assert outline.interior is not None
    return signed_distance(thing.points, outline.interior)


_CUBE = "Move the yellow cube to the red cross"
_BEANS = "Move all the coffee beans to the red cross"
PAPER_TASKS = {
    "rope-straightening": Task("Straighten the rope", scenes.bent_rope, Stick(), _straight),
    "cube-collection": Task(
        "Move all the cubes to the pink cross", scenes.five_cubes, Board(), _cubes_collected, movers=5
    ),
    "cube-movement": Task(_CUBE, scenes.three_cubes, Board(), _arrived_alone),
    "granular-collection": Task("Collect all the coffee beans together", scenes.strewn_beans, Board(), _beans_together),
    "granular-movement": Task(_BEANS, scenes.beans_and_cross, Board(), _beans_at_cross),
    "t-movement": Task("Move the orange T into the pink square", scenes.t_and_square, Stick(), _t_in_square),
}
AVOIDANCE_TASKS = {
    "avoid-cube": Task(_CUBE, scenes.blocked_cube, Board(), _arrived(0.015), " without touching the blue cube"),
    "avoid-wall": Task(_CUBE, scenes.walled_cube, Board(), _arrived(0.015), " without touching the blue cubes"),
    "avoid-zone-beans": Task(
        _BEANS, scenes.beans_and_zone, Board(), _beans_at_cross, ", and keep out of the green square"
    ),
    "avoid-zone-rope": Task(
        "Move the rope to the red cross",
        scenes.rope_and_zone,
        Stick(),
        _arrived(0.03),
        ", and keep out of the green square",
    ),
}
TASKS = {
    "beans-into-square": Task(
        "Collect the coffee beans into the square", scenes.beans_and_square, Board(), _beans_in_square
    ),
    **PAPER_TASKS,
    **AVOIDANCE_TASKS,
}


GROUPS = {
    "paper": tuple(PAPER_TASKS),
    "avoidance": tuple(AVOIDANCE_TASKS),
    "materials": ("beans-into-square", "rope-straightening", "cube-collection", "t-movement"),
    "beans": ("beans-into-square",),
    "granular": ("granular-movement",),
    "rope": ("rope-straightening",),
    "cubes": ("cube-collection",),
    "t": ("t-movement",),
}


def task_names(choices: Iterable[str]) -> list[str]:
    """The tasks that some names of tasks and groups stand for, each once."""
    names = [name for choice in choices for name in GROUPS.get(choice.lower(), (choice.lower(),))]
    for name in names:
        if name not in TASKS:
            raise InputError("unknown_task", f"There is no task {name!r}; choose from {', '.join([*GROUPS, *TASKS])}.")
    return list(dict.fromkeys(names))


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError("unknown_task", f"There is no task {name!r}; choose from {', '.join(TASKS)}.")
    return TASKS[name]


def task_rng(name: str, seed: int) -> Generator:
    """Tasks that share a seed share nothing else."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def task_layout(name: str, seed: int) -> Layout:
    """The table of one trial, with its own friction, masses and shades of colour. It is never solved already."""
    task, rng = get_task(name), task_rng(name, seed)
    while True:
        try:
            things = task.scene(rng)
        except scenes.NoRoomError:
            continue
        if not task.measure(things, things)[0]:
            return Layout(
                tuple(varied(thing, rng) for thing in things),
                task.tool,
                table_friction=rng.uniform(0.25, 0.8),
                tool_friction=rng.uniform(0.2, 0.7),
                mutual_friction=rng.uniform(0.2, 0.6),
            )
