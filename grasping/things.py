"""What is on the table, for grasping: each thing's kind, where its head is, and its candidate grasps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from keyplan.core.arrays import Floats, Mask
from keyplan.core.frame import Frame
from keyplan.core.grasps import Gripper
from keyplan.grasping.appearance import Appearance, describe
from keyplan.grasping.candidates import Candidate, candidates
from keyplan.grasping.finder import find_things
from keyplan.grasping.footprint import JUTTING_M, Footprint, footprint, heights_under, standing
from keyplan.grasping.knowledge import OTHER
from keyplan.grasping.network import Gater
from keyplan.grasping.vessels import vessel_odds
from keyplan.perception import colors, masks

LONG_SIDE_PX = 640
SIZES = 0.35, 3.0
"""Of a tool, as shares of its kind's usual length."""
SEATED_M = 0.06
"""A grasp this far from a tool's other part is well within its own."""
JUTTING_ODDS = 3.0
"""The logarithm of the odds in favour of a handle, where something juts out of a vessel."""
UNDERSIZE = 0.85
"""A guessed scale errs on the small side, so that it rules out only what is clearly too wide for the gripper."""


@dataclass(frozen=True)
class Thing:
    """`kinds` is the probability of each kind, and `on_head` that of each of the `sites`, (x, y), lying on its head."""

    id: str
    kind: str
    mask: Mask
    rgb: tuple[float, ...]
    clip: Tensor
    kinds: Tensor
    shape: Footprint
    sites: Floats
    on_head: Floats

    @property
    def name(self) -> str:
        return "object" if self.kind == OTHER else self.kind

    @property
    def color(self) -> str:
        return colors.name(self.rgb)

    def seat(self, one: Candidate, on_head: float) -> float:
        """How well within its part a grasp lies: 0 where the other part begins, and 1 far from there."""
        gaps = np.sort(np.linalg.norm(self.sites[(self.on_head > 0.5) != (on_head > 0.5)] - one.centre, axis=1))
        return min(float(gaps[len(gaps) // 20]) / SEATED_M, 1.0) if len(gaps) > 3 else 1.0

    def heads_under(self, one: Candidate, jaw: float, slack: float = 0.0) -> Floats:
        """`on_head` at the sites between the jaws, or at the nearest site."""
        under = one.holds(self.sites, jaw, slack + self.shape.cell)
        under[np.linalg.norm(self.sites - one.centre, axis=1).argmin()] = True
        return self.on_head[under]


@dataclass(frozen=True)
class Table:
    frame: Frame
    things: list[Thing]
    clutter: Floats
    """The x, y and height of whatever else stands on it."""
    _found: dict[tuple[str, str], list[Candidate]] = field(default_factory=dict)

    def candidates(self, model: Gater, thing: Thing, gripper: Gripper) -> list[Candidate]:
        key = thing.id, gripper.model_dump_json()
        if key not in self._found:
            others = np.vstack(
                [self.clutter, *(other.shape.points[::3] for other in self.things if other is not thing)]
            )
            kind = model.knowledge.kinds[thing.kind]
            handle = thing.sites[(thing.on_head < 0.4) & (len(kind.parts) > 1)]
            self._found[key] = candidates(thing.shape, gripper, others, handle if kind.open else None)
        return self._found[key]

    def in_view(self) -> str:
        return f"In view: {', '.join(f'{thing.color} {thing.name}' for thing in self.things) or 'nothing'}."


def survey(model: Gater, frame: Frame, bounded: bool = False) -> Table:
    """With `bounded`, only what lies in the workspace is kept."""
    frame = standard(frame)
    found, workspace = find_things(model, frame), frame.view.workspace
    places = [frame.view.to_table(masks.pixels(mask).mean(axis=0)) for mask in found]
    inside = [not bounded or bool(((workspace.low <= xy) & (xy <= workspace.high)).all()) for xy in places]
    return recognise(model, frame, [mask for mask, kept in zip(found, inside, strict=True) if kept])


def recognise(model: Gater, frame: Frame, found: Sequence[Mask]) -> Table:
    things = [_thing(model, frame, found[n], seen, f"o{n + 1}") for n, seen in enumerate(describe(frame.rgb, found))]
    if things and not frame.view.metric:
        factor = _scale(model, things)
        frame = Frame(frame.rgb, None if frame.depth is None else frame.depth * factor, frame.view.rescaled(factor))
        things = [_rescaled(thing, factor) for thing in things]
    return Table(frame, things, standing(frame, np.any(list(found), axis=0)) if things else np.zeros((0, 3)))


def standard(frame: Frame) -> Frame:
    """At the size that the models were trained on."""
    view = frame.view
    size = np.maximum(np.array(view.size) * LONG_SIDE_PX / max(view.size), 16).round().astype(int)
    zoom, shape = size / view.size, tuple(size.tolist())
    rgb = cv2.resize(frame.rgb, shape, interpolation=cv2.INTER_AREA if zoom[0] < 1 else cv2.INTER_CUBIC)
    depth = None if frame.depth is None else cv2.resize(frame.depth, shape, interpolation=cv2.INTER_NEAREST_EXACT)
    lens = {"size": shape, "focal": view.focal * zoom, "principal": (view.principal + 0.5) * zoom - 0.5}
    return Frame(rgb, depth, view.model_copy(update=lens))


def _thing(model: Gater, frame: Frame, mask: Mask, seen: Appearance, name: str) -> Thing:
    clip, whole = (torch.from_numpy(row).float()[None] for row in (seen.clip, seen.whole))
    heights = heights_under(frame, mask)
    kinds = model.kinds(clip, model.tool_logits(clip, whole))
    kinds = kinds * torch.tensor(vessel_odds(frame.view, mask, heights, list(model.knowledge.kinds.values())))
    kinds /= kinds.sum()
    kind = list(model.knowledge.kinds)[int(kinds.argmax())]
    if model.knowledge.kinds[kind].tool and _is_doubtful(model, frame, mask, clip, kinds):
        kind, kinds = OTHER, torch.tensor([[float(name == OTHER) for name in model.knowledge.kinds]])
    entry = model.knowledge.kinds[kind]
    shape = footprint(frame.view, mask, heights, entry)
    order = 1, mask.shape[1]
    sites = shape.points[np.searchsorted(shape.pixels @ order, seen.uv @ order), :2]
    logits = model.head_logits(torch.from_numpy(seen.sites), kinds.expand(len(seen.uv), -1))
    if entry.open:
        logits = logits - JUTTING_ODDS * torch.from_numpy(shape.beyond_body(sites)[0] > JUTTING_M)
    on_head = logits.sigmoid().numpy() * (len(entry.parts) > 1)
    rgb = tuple(np.median(frame.rgb[tuple(seen.uv.astype(int).T[::-1])], axis=0).tolist())
    return Thing(name, kind, mask, rgb, clip[0], kinds[0], shape, sites, on_head)


def _is_doubtful(model: Gater, frame: Frame, mask: Mask, clip: Tensor, kinds: Tensor) -> bool:
    """Whether a thing that looks most like a tool may well be none.

    What reaches in over the picture's edge is often the robot, so there CLIP must by itself name the same tool.
    """
    best = int(kinds.argmax())
    if model.as_tools(kinds)[0, model.tools.index(OTHER)] > kinds.max():
        return True
    if (mask[[0, -1]].any() or mask[:, [0, -1]].any()) and best not in model.likeness(clip).topk(2).indices:
        return True
    kind = list(model.knowledge.kinds.values())[best]
    size = _length(frame.view.to_table(masks.pixels(mask), kind.height / 2)) / kind.length
    return frame.view.metric and not SIZES[0] < size < SIZES[1]


def _length(xy: Floats) -> float:
    return float(max(cv2.minAreaRect(xy.astype(np.float32))[1]))


def _scale(model: Gater, things: Sequence[Thing]) -> float:
    """By how much the world must grow for the tools in it to have their usual lengths."""
    kinds = model.knowledge.kinds
    tools = [thing for thing in things if kinds[thing.kind].tool and thing.kind != OTHER] or things
    return UNDERSIZE * float(np.median([kinds[thing.kind].length / _length(thing.shape.solid) for thing in tools]))


def _rescaled(thing: Thing, factor: float) -> Thing:
    shape = thing.shape
    grown = replace(shape, points=shape.points * factor, origin=shape.origin * factor, cell=shape.cell * factor)
    return replace(thing, shape=grown, sites=thing.sites * factor)
