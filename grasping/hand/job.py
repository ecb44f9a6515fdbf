"""A shape or a view, and an instruction, to a hand grasp with its picture. The models load at the first call."""

import functools
import io
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from keyplan.core.frame import Frame
from keyplan.core.hands import Contact
from keyplan.core.ply import ply_bytes
from keyplan.core.wire import Exchange, HandResult, HandTask
from keyplan.grasping.hand.clauses import tools
from keyplan.grasping.hand.grip import PULLS
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.picture import hand_picture
from keyplan.grasping.hand.said import Reading, read
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.wish import Held, Wish
from keyplan.grasping.hand.wording import wish_of
from keyplan.planners.language.choice import vlm_is_on
from keyplan.planners.stopwatch import Progress, Stopwatch

if TYPE_CHECKING:
    from keyplan.grasping.hand.planner import HandPlanner


@dataclass(frozen=True)
class HandOutcome:
    result: HandResult
    preview: bytes
    hand: bytes
    """The posed hand, as PLY."""


def plan_hand(
    data_dir: Path, task: HandTask, source: Shape | Frame, progress: Progress = lambda _: None
) -> HandOutcome:
    """Raises PlanError rather than guess. The words are read first, so that a bad instruction loads no model."""
    watch, instruction = Stopwatch(progress), task.instruction or ""
    reading, interpreter, exchange = _read(instruction, task.avoid, watch)
    wish, hand = wish_of(reading, in_view=isinstance(source, Frame)), load_hand()
    if isinstance(source, Frame):
        with watch.stage("perceiving", "perceive"):
            source, kind = _seen(data_dir, source, reading.thing, bounded=task.setup.workspace is not None)
            wish = wish_of(replace(reading, kind=reading.kind or kind), in_view=True)
    with watch.stage("planning", "plan"):
        held = _planner(data_dir).plan(source, wish, seed=task.seed, mass=task.mass, progress=progress)
    with watch.stage("planning", "draw"):
        mesh, png = hand.mesh(held.pose, np.array([held.joints[name] for name in hand.joint_names])), io.BytesIO()
        hand_picture(source, held, mesh, wish, instruction).save(png, "PNG", compress_level=1)
    return HandOutcome(_result(wish, held, interpreter, exchange, watch.timings), png.getvalue(), ply_bytes(*mesh))


@functools.cache
def _planner(data_dir: Path) -> "HandPlanner":
    from keyplan.grasping.hand.planner import HandPlanner

    return HandPlanner(data_dir)


def _read(instruction: str, avoid: list[str], watch: Stopwatch) -> tuple[Reading, str, Exchange | None]:
    with watch.stage("specifying", "specify"):
        reading = read(instruction, avoid)
    if not (reading.unread and vlm_is_on()):
        return reading, "builtin", None
    with watch.stage("asking", "specify"):
        from keyplan.grasping.hand.asking import ask
        from keyplan.planners.language.endpoint import Endpoint
        from keyplan.planners.language.vlm import read_settings

        endpoint = Endpoint(read_settings())
        reading, exchange = ask(endpoint, read(instruction))
        reading.rule_out(avoid)
    return reading, endpoint.settings.model, exchange


def _seen(data_dir: Path, frame: Frame, thing: str, bounded: bool) -> tuple[Shape, str | None]:
    """With the kind of tool that it looks like, if any."""
    from keyplan.grasping.hand.view import view_shape
    from keyplan.grasping.network import load_gater
    from keyplan.grasping.words import Words

    model = load_gater(data_dir)
    shape, kind = view_shape(model, frame, Words(model.knowledge).reference(thing or "it"), bounded)
    return shape, kind if kind in tools() else None


def _result(
    wish: Wish, held: Held, interpreter: str, exchange: Exchange | None, timings: dict[str, float]
) -> HandResult:
    forbidden = [part.word for part in wish.forbidden]
    asked = {"thing": wish.kind, "by": wish.wanted and wish.wanted.word, "not_by": forbidden, "margin": wish.margin}
    return HandResult(
        interpreter=interpreter,
        specification=json.dumps({name: value for name, value in asked.items() if value}),
        exchange=exchange,
        pose=held.pose.round(9).tolist(),
        joints=held.joints,
        contacts=[Contact(link=one.link, position=one.position.round(5).tolist()) for one in held.contacts],
        part=held.part,
        forbidden=forbidden,
        clearance=None if held.clearance is None else float(np.floor(held.clearance * 1e5) / 1e5),
        stable=held.holds == PULLS,
        holds=held.holds,
        mass=round(held.mass, 4),
        timings=timings,
    )
