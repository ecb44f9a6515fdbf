"""Training a material from nothing: collect, fit the sweep, fit the network, evaluate. Each part resumes."""

from math import ceil
from pathlib import Path

import torch

from keyplan.dynamics.bodies import Physics
from keyplan.dynamics.collect import SHARD, collect
from keyplan.dynamics.materials import Material
from keyplan.dynamics.models import Model, load_model
from keyplan.dynamics.training import Errors, Report, evaluate, fit_network, fit_physics

FIRST_HELD_OUT_SHARD = 90_000


def train_material(
    material: Material, pushes: int, held_out: int, epochs: int, folder: Path, report: Report
) -> tuple[Model, Errors]:
    training = collect(material.kind, range(ceil(pushes / SHARD)), folder / "pushes", report)
    shards = range(FIRST_HELD_OUT_SHARD, FIRST_HELD_OUT_SHARD + ceil(held_out / SHARD))
    testing = collect(material.kind, shards, folder / "pushes", report)
    run = folder / f"{len(training)}-pushes-{epochs}-epochs"
    untrained = run / f"{material.kind}.safetensors"
    if not untrained.exists():
        torch.manual_seed(0)
        fit_physics(Model(material, Physics(), material.network()), training[: 2 * SHARD]).save(run)
    model = load_model(untrained)
    report("sweep: " + ", ".join(f"{name} {getattr(model.physics, name):.3f}" for name in material.constants))
    fit_network(model, training, epochs, report, checkpoint=run / "checkpoint.pt")
    return model, evaluate(model, testing)
