"""Fine-tunes a model to pushes that a camera saw, and keeps the result only if it predicts unseen ones better."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from keyplan.core.scene import SceneObject
from keyplan.core.wire import StepRecord
from keyplan.dynamics.materials import MATERIALS
from keyplan.dynamics.models import Model, Models
from keyplan.dynamics.predictor import stroke_between
from keyplan.dynamics.table import Table
from keyplan.dynamics.training import fit_network, fit_physics, model_error
from keyplan.dynamics.transitions import Transition

FEWEST = 20
"""Pushes of one material, below which a held-out error says too little."""
MARGIN = 0.03
"""The share by which held-out error must fall."""


@dataclass(frozen=True)
class Adaptation:
    """Errors are metres on held-out pushes. `model` is None where nothing beat the base model."""

    pushes: int
    before: float
    after: float
    model: Model | None


def observed_pushes(steps: Sequence[StepRecord], models: Models) -> Iterator[tuple[str, Transition]]:
    """An episode's pushes, by material. Those that seem not to have run, or where a person stepped in, are left out."""
    for step, following in pairwise(steps):
        if not (step.result and step.push and step.push.start and step.push.end and following.observed):
            continue
        before, after = (Table([SceneObject(**thing) for thing in s.observed]) for s in (step, following))
        stroke = stroke_between(np.array(step.push.start), np.array(step.push.end))
        for kind in {thing.kind for thing in before.objects}:
            things = tuple(thing for thing in before.objects if thing.kind == kind)
            if any(thing.id not in after.by_id or not after.by_id[thing.id].visible for thing in things):
                continue
            seen, start = after.points[after.indices(thing.id for thing in things)], Table(things).points
            push = Transition(
                objects=things, tool=step.result.tool, stroke=stroke, after=seen, followed=MATERIALS[kind].cohesive
            )
            if push.followed and len(seen) != len(start):
                continue
            swept = push.predictor(models).swept(stroke[None])[0]
            expected, actual = (np.linalg.norm(end - start, axis=1).max() for end in (swept, push.outcome(start)))
            if expected > 0.002 and 0.003 < actual < 2 * stroke[3] + 0.02:
                yield kind, push


def adapt(base: Model, pushes: Sequence[Transition]) -> Adaptation:
    """Refit the sweep's constants, and then the network too, on three pushes in four; keep the better of the two."""
    held_out, training = pushes[::4], [push for number, push in enumerate(pushes) if number % 4][-2000:]
    refitted = fit_physics(fit_physics(base, training[-300:]), training[-300:])
    tuned = replace(refitted, network=copy.deepcopy(base.network))
    fit_network(tuned, training, max(4, min(40, 4000 // len(training))), lambda _: None, rate=5e-4)
    before, *errors = (model_error(model, held_out) for model in (base, refitted, tuned))
    best = (refitted, tuned)[int(np.argmin(errors))]
    return Adaptation(len(pushes), before, min(errors), best if min(errors) < (1 - MARGIN) * before else None)
