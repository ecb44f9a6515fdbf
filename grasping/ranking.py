"""Ranking grasps by translational distance, and the inverse questions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from keyplan.core.errors import PlanError
from keyplan.core.grasps import Gripper, Use
from keyplan.grasping.candidates import Candidate
from keyplan.grasping.grounding import Grounding
from keyplan.grasping.knowledge import HAND_OVER, LIFT, NONE, OTHER
from keyplan.grasping.network import FARTHEST, Gater, Inputs
from keyplan.grasping.request import Reference, Request
from keyplan.grasping.things import Table, Thing

STEADYING = 0.2
"""The share of a suitability that rests on stability: it orders one part's grasps, and is too little to change tool."""
BERTH_M = 0.006
"""Round the jaws, no site may lie on a forbidden part."""


@dataclass(frozen=True)
class Option:
    """A tool with a grasp. `on_head` is the probability that the grasp is on the tool's head."""

    thing: Thing
    candidate: Candidate
    on_head: float

    @property
    def soundness(self) -> float:
        """Its stability, less the nearer it is to the other part, since it is unsure just where that begins."""
        return self.candidate.stability * (1 + 3 * self.thing.seat(self.candidate, self.on_head)) / 4


def options(model: Gater, table: Table, things: Sequence[Thing], gripper: Gripper) -> list[Option]:
    return [
        Option(thing, one, float(thing.heads_under(one, gripper.jaw).mean()))
        for thing in things
        for one in table.candidates(model, thing, gripper)
    ]


def distances(
    model: Gater, held: Sequence[tuple[Thing, float]], action: str, target: Tensor, inputs: Inputs = "target"
) -> list[float]:
    """d(h + r, t) for things, each with the probability that it is held by its head."""
    if not held:
        return []
    grasps = model.grasps(torch.stack([thing.kinds for thing, _ in held]), torch.tensor([head for _, head in held]))
    asked = torch.tensor([[float(action == name) for name in model.knowledge.actions]])
    found: list[float] = model.embeddings[inputs](grasps, asked, target[None])[:, 0].tolist()
    return found


def suitability(distance: float, stability: float = 1.0) -> float:
    return min(1 / distance, 1) * (1 - STEADYING * (1 - stability))


class Ranking:
    """One request on one table."""

    def __init__(self, model: Gater, table: Table, request: Request, gripper: Gripper) -> None:
        self.model, self.table, self.request, self.gripper = model, table, request, gripper
        self.ground = Grounding(model, table)
        if not table.things:
            raise PlanError("no_suitable_tool", "Nothing is in view on the table. Show the tools whole, and apart.")
        self.target, targets = self.ground.target(request.action, request.target)
        self.avoided = [thing for said in request.avoid for thing in self.ground.found(said)]
        unwanted = [thing for said in request.not_with for thing in self.ground.matches(said)]
        barred = {thing.id for thing in self.avoided + unwanted + (targets if not request.tool else [])}
        self.things = [thing for thing in self._meant(request.tool) if thing.id not in barred]

    def _meant(self, said: Reference | None) -> list[Thing]:
        """Where nothing else settles which thing is meant, the words must; "pick it up" takes the surest grasp."""
        things, request = self.ground.found(said or Reference()), self.request
        unnamed = not (said and (said.noun or said.id))
        if unnamed and not request.action:
            things = [t for t in things if self.model.knowledge.kinds[t.kind].tool and t.kind != OTHER] or things
        vague = unnamed and bool(request.question or (request.hand_over and not request.action))
        if len(things) > 1 and (vague or (said and said.which == "unclear")):
            raise PlanError(
                "not_understood", f"Say which thing is meant, by name, colour or side. {self.table.in_view()}"
            )
        return things

    def grasps(self) -> list[tuple[Option, float]]:
        """With their suitabilities, best first."""
        request, things = self.request, self.things
        if request.action:
            things = [thing for thing in things if min(self._parts(thing, request.action, self.target)) < FARTHEST]
            if not things:
                task = f"{request.action} the {request.target}" if request.target else request.action
                serving = f"The {request.tool} cannot" if request.tool else "Nothing in view can"
                raise PlanError("no_suitable_tool", f"{serving} {task}. {self.table.in_view()}")
            if request.hand_over:
                things = [min(things, key=lambda thing: min(self._parts(thing, str(request.action), self.target)))]
        self._check_parts(things)
        free = options(self.model, self.table, things, self.gripper)
        scored = self._scored([option for option in free if self._allowed(option)])
        if not scored:
            names = " or ".join(dict.fromkeys(thing.name for thing in things)) or "tool that is allowed"
            limits = f"an opening of {self.gripper.opening * 1000:.0f} mm and room for the fingers"
            cause = "keeps to the part that was asked for and suits the task" if free else f"has {limits}"
            raise PlanError("no_suitable_tool", f"No grasp on the {names} {cause}. {self.table.in_view()}")
        scored.sort(key=lambda pair: -pair[1])
        self._check_parts([scored[0][0].thing])
        return scored

    def _parts(self, thing: Thing, action: str, target: Tensor) -> list[float]:
        """The distances of a thing held by its handle and by its head."""
        return distances(self.model, [(thing, 0.0), (thing, 1.0)], action, target)

    def _check_parts(self, things: Sequence[Thing]) -> None:
        for word in filter(None, (self.request.by, *self.request.not_by)):
            if things and all(self.ground.part(word, thing) is None for thing in things):
                kind = self.model.knowledge.kinds[things[0].kind]
                parts = " and ".join(words[0] for words in kind.parts)
                raise PlanError("object_not_found", f"The {things[0].name} has no {word[:80]}; it has: {parts}.")

    def _allowed(self, option: Option) -> bool:
        """A grasp by one part is one that keeps off the other."""
        thing, one = option.thing, option.candidate
        forbidden = {self.ground.part(word, thing) for word in self.request.not_by}
        near = thing.heads_under(one, self.gripper.jaw, BERTH_M)
        if self.request.by:
            wanted = self.ground.part(self.request.by, thing)
            if wanted is None or abs(option.on_head - wanted) > 0.3 or (self.request.by == "rim" and one.form != "rim"):
                return False
        return not any((np.abs(near - part) < 0.6).any() for part in forbidden if part is not None)

    def _scored(self, allowed: Sequence[Option]) -> list[tuple[Option, float]]:
        request = self.request
        if not (request.action or request.hand_over):
            return [(option, option.candidate.stability) for option in allowed]
        action, target = (HAND_OVER, self.ground.named(NONE)) if request.hand_over else (request.action, self.target)
        found = distances(self.model, [(option.thing, option.on_head) for option in allowed], str(action), target)
        return [
            (option, suitability(distance, option.soundness))
            for option, distance in zip(allowed, found, strict=True)
            if distance < FARTHEST or request.hand_over
        ]

    def uses(self) -> list[Use]:
        """Which action, or which target, completes the triplet; best first."""
        request, knowledge = self.request, self.model.knowledge
        self._check_parts(self.things)
        actions = [request.action] if request.action else [name for name in knowledge.actions if name != LIFT]
        targets = [t for t in knowledge.kinds if request.question == "target"] or [str(request.target or NONE)]
        uses = []
        for thing in self.things:
            wanted = self.ground.part(request.by, thing) if request.by else None
            for action in actions:
                for name in targets:
                    both = self._parts(thing, action, self.ground.named(name) if request.action else self.target)
                    part = int(np.argmin(both)) if wanted is None else wanted
                    if both[part] < FARTHEST:
                        held, fit = knowledge.part_name(thing.kind, part), round(suitability(both[part]), 3)
                        target = None if name == NONE else name
                        uses.append(Use(object=thing.id, part=held, action=action, target=target, suitability=fit))
        if not uses:
            raise PlanError("no_suitable_tool", f"No such use of the {request.tool} is known. {self.table.in_view()}")
        return sorted(uses, key=lambda use: (use.action == HAND_OVER, -use.suitability))
