"""Fits a material's model to recorded pushes, and scores it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize

from keyplan.core.arrays import Floats
from keyplan.dynamics.bodies import Physics
from keyplan.dynamics.graphs import Graphs, join
from keyplan.dynamics.models import Model
from keyplan.dynamics.networks import moved_to, residuals
from keyplan.dynamics.predictor import directions
from keyplan.dynamics.table import Table
from keyplan.dynamics.transitions import Transition, mean_error

Report = Callable[[str], None]
BATCH = 32
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@dataclass(frozen=True)
class Errors:
    """Metres, after a whole push, over moved particles."""

    no_motion: float
    sweep: float
    model: float


def _swept(model: Model, push: Transition) -> Floats:
    state: Floats = push.predictor({model.material.kind: model}).swept(push.stroke[None])[0]
    return state


def _error(pushes: Sequence[Transition], predict: Callable[[Transition], Floats]) -> float:
    before, predicted = [Table(push.objects).points for push in pushes], [predict(push) for push in pushes]
    return mean_error(before, predicted, list(map(Transition.outcome, pushes, predicted)))


def model_error(model: Model, pushes: Sequence[Transition]) -> float:
    return _error(pushes, lambda push: push.predictor({model.material.kind: model}).predict(push.stroke[None])[0])


def evaluate(model: Model, pushes: Sequence[Transition]) -> Errors:
    return Errors(
        no_motion=_error(pushes, lambda push: Table(push.objects).points),
        sweep=_error(pushes, lambda push: _swept(model, push)),
        model=model_error(model, pushes),
    )


def fit_physics(model: Model, pushes: Sequence[Transition], trials: int = 45) -> Model:
    """The model with the sweep's constants that explain the pushes best, found by Nelder-Mead on their logs."""
    names = model.material.constants

    def candidate(logs: Floats) -> Model:
        values = {
            name: getattr(model.physics, name) * float(np.exp(log)) for name, log in zip(names, logs, strict=True)
        }
        return replace(model, physics=Physics(**{**model.physics._asdict(), **values}))

    simplex = np.vstack([np.zeros(len(names)), -0.4 * np.eye(len(names))])
    best = minimize(
        lambda logs: _error(pushes, lambda push: _swept(candidate(logs), push)),
        simplex[0],
        method="Nelder-Mead",
        bounds=[(-3, 2)] * len(names),
        options={"maxfev": trials, "initial_simplex": simplex, "xatol": 0.02},
    )
    return candidate(best.x)


def _example(model: Model, push: Transition) -> tuple[Graphs, Floats]:
    """A push's graph, and each node's true residual in the tool's frame."""
    predictor, stroke = push.predictor({model.material.kind: model}), push.stroke[None]
    swept = predictor.swept(stroke)
    graphs = predictor.graphs(model.material.kind, stroke, swept)[0]
    cos, sin = directions(push.stroke)
    return graphs, (push.outcome(swept[0]) - swept[0])[graphs.point] @ np.array([[cos, -sin], [sin, cos]])


def _batches(model: Model, pushes: Sequence[Transition], device: str) -> list[tuple[Graphs, torch.Tensor]]:
    """Each push and its mirror image, one of the two with observation noise; rows are residual (2) and weight."""
    rng, examples = np.random.default_rng(0), []
    for push in pushes:
        clean, noisy = (push, push.mirrored())[:: rng.choice([1, -1])]
        examples += [_example(model, clean), _example(model, noisy.blurred(rng.uniform(0, 0.001), rng))]
    examples = [examples[i] for i in rng.permutation(len(examples)) if len(examples[i][1])]
    batches = []
    for first in range(0, len(examples), BATCH):
        graphs, wanted = zip(*examples[first : first + BATCH], strict=True)
        rows = np.concatenate([np.column_stack([own, np.full(len(own), 1 / len(own) / BATCH)]) for own in wanted])
        batches.append((moved_to(join(list(graphs)), device), torch.tensor(rows, dtype=torch.float32, device=device)))
    return batches


def fit_network(
    model: Model,
    pushes: Sequence[Transition],
    epochs: int,
    report: Report,
    rate: float = 3e-3,
    checkpoint: Path | None = None,
    device: str = DEVICE,
) -> None:
    """Train the model's network in place on the mean distance, going on from `checkpoint` if that exists."""
    network, batches = model.network.to(device), _batches(model, pushes, device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=epochs * len(batches), pct_start=0.1)
    parts: tuple[Any, ...] = (network, optimiser, schedule)
    if checkpoint and checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint, device, weights_only=True), strict=True):
            part.load_state_dict(state)
    for epoch in range(schedule.last_epoch // len(batches), epochs):
        total = torch.zeros((), device=device)
        for index in np.random.default_rng(epoch).permutation(len(batches)):
            graphs, rows = batches[index]
            misses = ((residuals(network, graphs) - rows[:, :2]).square().sum(dim=1) + 1e-7).sqrt()
            loss = 1000 * misses @ rows[:, 2]
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
            optimiser.step()
            schedule.step()
            total += loss.detach()
        if checkpoint:
            torch.save([part.state_dict() for part in parts], checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
        report(f"epoch {epoch + 1} of {epochs}: training error {float(total) / len(batches):.2f} mm")
    network.cpu()
