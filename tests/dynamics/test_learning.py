"""The shipped weights, training, and learning a table's own physics."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from keyplan.cli.main import app
from keyplan.core.errors import InputError
from keyplan.core.setup import Stick
from keyplan.dynamics.adaptation import adapt
from keyplan.dynamics.collect import collect
from keyplan.dynamics.identification import Evidence
from keyplan.dynamics.materials import MATERIALS
from keyplan.dynamics.models import load_models
from keyplan.dynamics.predictor import Predictor, stroke_ends
from keyplan.dynamics.sampling import random_strokes
from keyplan.dynamics.shelf import Shelf
from keyplan.dynamics.table import Table
from keyplan.dynamics.training import evaluate, model_error
from keyplan.dynamics.transitions import Transition
from keyplan.simulation.tasks import task_layout
from keyplan.simulation.world import World

MODELS = load_models()


def slippery_t_pushes(count, seed):
    layout = task_layout("t-movement", 0)
    world = World(replace(layout, tool_friction=0.02).holding([layout.items[0].model_copy(update={"support": 0.35})]))
    rng, pushes = np.random.default_rng(seed), []
    for _ in range(count):
        before = Table(world.objects())
        stroke = random_strokes(Predictor({}, before, Stick()), rng, 16)[0]
        world.push(stroke[:2], stroke_ends(stroke))
        pushes.append(
            Transition(objects=before.objects, tool=Stick(), stroke=stroke, after=Table(world.objects()).points)
        )
    return pushes


@pytest.mark.parametrize("kind", MATERIALS)
def test_a_shipped_model_beats_its_sweep_on_fresh_pushes(kind, tmp_path):
    errors = evaluate(MODELS[kind], collect(kind, range(500, 501), tmp_path, lambda _: None))
    assert errors.model < errors.sweep < errors.no_motion / 2.5


def test_train_resumes_and_stores_versions(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYPLAN_DATA_DIR", str(tmp_path))
    command = ["train", "t_block", "--pushes", "250", "--held-out", "250", "--epochs", "2"]
    first, second = (CliRunner().invoke(app, command, catch_exceptions=False).output for _ in range(2))
    assert "collected" in first and "epoch 2 of 2" in first and "trained@1" in first
    assert "collected" not in second and "epoch" not in second and "trained@2" in second
    assert first.splitlines()[-2] == second.splitlines()[-2]
    models = Shelf(tmp_path).get("trained")
    assert models["t_block"].physics != MODELS["t_block"].physics and models["rope"].physics == MODELS["rope"].physics


@pytest.mark.parametrize("reference", ["nothing", "../models", "a/b@1"])
def test_an_unknown_model_is_refused(tmp_path, reference):
    with pytest.raises(InputError):
        Shelf(tmp_path).get(reference)


def test_adapting_to_other_physics_halves_the_error():
    result, unseen = adapt(MODELS["t_block"], slippery_t_pushes(60, 0)), slippery_t_pushes(60, 1)
    assert model_error(result.model, unseen) < model_error(MODELS["t_block"], unseen) / 2


def test_an_adaptation_that_does_not_help_is_dropped():
    exact = [
        p.model_copy(update={"after": p.predictor(MODELS).predict(p.stroke[None])[0]}) for p in slippery_t_pushes(24, 0)
    ]
    assert adapt(MODELS["t_block"], exact).model is None


def test_a_few_misses_improve_the_next_predictions():
    evidence, pushes = Evidence(), slippery_t_pushes(40, 2)
    for push in pushes[:4]:
        before = Table(push.objects)
        evidence = evidence.after(MODELS, before, before.at(push.after), push.tool, push.stroke)
    assert model_error(evidence.applied(MODELS)["t_block"], pushes[4:]) < 0.8 * model_error(
        MODELS["t_block"], pushes[4:]
    )


def test_a_mirrored_t_keeps_the_order_of_its_corners():
    push = slippery_t_pushes(1, 0)[0]
    sides = [np.linalg.norm(np.diff(one.objects[0].points, axis=0), axis=1) for one in (push, push.mirrored())]
    assert sides[0] == pytest.approx(sides[1], abs=1e-4)
