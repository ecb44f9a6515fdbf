"""One attempt at a task: the table, its camera, a referee, and a person who may interfere."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.errors import KeyplanError
from keyplan.core.polygons import signed_distance
from keyplan.simulation.contact import gap, tool_at, within
from keyplan.simulation.engine import Engine, stroke
from keyplan.simulation.layout import Layout
from keyplan.simulation.render import Renderer, Shot
from keyplan.simulation.tasks import get_task, task_layout, task_rng
from keyplan.simulation.world import World

EngineName = Literal["mujoco", "pymunk"]
TOUCHED = 0.001
"""A forbidden piece counts as touched once any corner of it has moved this many metres."""


def start_engine(name: EngineName, layout: Layout) -> Engine:
    if name == "mujoco":
        return World(layout)
    try:
        from keyplan.simulation.flat_world import FlatWorld
    except ImportError:
        raise KeyplanError("missing_extra", 'The pymunk engine needs pymunk: pip install ".[bench]".') from None
    return FlatWorld(layout)


@dataclass(frozen=True)
class Verdict:
    """`solved` needs the goal to hold, with no unsafe push and no violation on the way."""

    solved: bool
    goal_holds: bool
    measurement: str
    unsafe: tuple[str, ...]
    violations: tuple[str, ...]


class Trial:
    """With `disturb`, a person moves the task's first object after the first push. `history[n]` follows n pushes."""

    def __init__(self, task: str, seed: int = 0, engine: EngineName = "mujoco", disturb: bool = False) -> None:
        self.task, self.layout = get_task(task), task_layout(task, seed)
        self._engine_name, self._disturb, self._rng = engine, disturb, task_rng(task, seed).spawn(1)[0]
        self.renderer = Renderer.random(self.layout, int(self._rng.integers(2**32)))
        self._engine = start_engine(engine, self.layout)
        self.history = [self._engine.objects()]
        self.unsafe: list[str] = []
        self._violations: dict[str, str] = {}

    @property
    def pushes(self) -> int:
        return len(self.history) - 1

    def shoot(self) -> Shot:
        return self.renderer.render(self.history[-1])

    def danger(self, start: Floats, end: Floats) -> str | None:
        """Why a stroke is unsafe, if it is."""
        if signed_distance(np.array([start, end]), self.layout.workspace.corners).max() > 1e-9:
            return "the tool left the workspace"
        tool = tool_at(self.layout.tool, start, stroke(start, end)[1])
        under = [thing for thing in self.history[-1] if thing.kind != "mark" and gap(tool, thing) < 0]
        return f"the tool came down on the {under[0].name}" if under else None

    def condemn(self, reason: str) -> None:
        """Record an unsafe move, which fails the trial."""
        self.unsafe.append(f"push {self.pushes + 1}: {reason}")

    def push(self, start: Floats, end: Floats) -> None:
        """Make a stroke under the referee's eye; an unsafe one is recorded and not made."""
        if reason := self.danger(start, end):
            return self.condemn(reason)
        direction, watched = stroke(start, end)[1], self.task.forbidden(self.history[0])
        self._engine.push(start, end, (lambda centre: self._watch(centre, direction)) if watched else None)
        self._watch(end, direction)
        self.history.append(self._engine.objects())
        if self._disturb and self.pushes == 1:
            self.move_by_hand()

    def _watch(self, centre: Floats, direction: Floats) -> None:
        now = self._engine.objects()
        moving = [tool_at(self.layout.tool, centre, direction), *(thing for thing in now if thing.movable)]
        for before, after in zip(self.task.forbidden(self.history[0]), self.task.forbidden(now), strict=True):
            if after.kind == "mark":
                broken, how = any(gap(thing, after) < 0 for thing in moving), "entered"
            else:
                broken, how = bool(np.linalg.norm(after.points - before.points, axis=1).max() >= TOUCHED), "moved"
            if broken:
                self._violations.setdefault(after.id, f"push {self.pushes + 1}: the {after.name} was {how}")

    def move_by_hand(self) -> None:
        """Pick the first object up, turn it, and put it down 6 to 14 cm away; nearer only if there is no room."""
        thing, *others = self.history[-1]
        in_the_way = [other for other in others if other.kind != "mark"] + list(self.task.forbidden(self.history[-1]))
        for share in np.linspace(1, 0, 2000) ** 0.25:
            heading, turn = self._rng.uniform(-np.pi, np.pi), self._rng.uniform(-1, 1)
            shift = self._rng.uniform(0.06, 0.14) * np.array([np.cos(heading), np.sin(heading)])
            moved = thing.placed(thing.position + share * shift, share * turn)
            if within(moved, self.layout.workspace, 0.04 * share) and all(gap(moved, o) > 0.02 for o in in_the_way):
                self._engine = start_engine(self._engine_name, self.layout.holding([moved, *others]))
                self.history[-1] = self._engine.objects()
                return

    def verdict(self) -> Verdict:
        holds, measurement = self.task.measure(self.history[0], self.history[-1])
        unsafe, violations = tuple(self.unsafe), tuple(self._violations.values())
        return Verdict(holds and not unsafe and not violations, holds, measurement, unsafe, violations)
