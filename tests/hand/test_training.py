"""`keyplan train hand`, in miniature."""

import re

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from keyplan.cli.main import app
from keyplan.core.errors import PlanError
from keyplan.grasping.hand import fitting
from keyplan.grasping.hand.clouds import UNIT_M, Cloud
from keyplan.grasping.hand.corpus import read_shards
from keyplan.grasping.hand.distances import gap
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.models import SHIPPED, Models
from keyplan.grasping.hand.texts import PROMPTS, Texts
from keyplan.grasping.hand.tokens import packed, unpacked
from keyplan.grasping.hand.wording import read_wish


def test_the_networks_are_only_told_where_to_hold():
    assert not any(re.search(r"\b(not|no|never|without|avoid|off|but|except|away)\b|n't", text) for text in PROMPTS)
    for text in PROMPTS[::7]:
        try:
            assert not read_wish(text).forbidden
        except PlanError as error:
            pytest.fail(f"{text}: {error}")


def test_it_makes_a_corpus_and_weights_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setenv("KEYPLAN_DATA_DIR", str(tmp_path))
    work = tmp_path / "training/hand"
    Texts.load(SHIPPED).save(work)
    first, again = (CliRunner().invoke(app, ["train", "hand", "--share", "0.0001"]) for _ in range(2))
    assert "generator: step 2 of 2" in first.output and "step" not in again.output and "shard" not in again.output
    assert 1e6 < sum(weights.numel() for weights in Models(tmp_path / "hand").generator.parameters()) < 3e6

    rows, hand = read_shards([work / "grasps-0.npz"]), load_hand()
    rows["joints"] = rows["joints"] - hand.limits.mean(axis=1)
    states = packed(*(torch.tensor(rows[key]).float() for key in ("middle", "turn", "joints", "contacts", "links")))
    frame = Cloud(None, None, np.eye(3), np.zeros(3))
    gaps = [
        gap(hand.links(*unpacked(state, frame)), contacts * UNIT_M)
        for state, contacts in zip(states.numpy(), rows["contacts"], strict=True)
    ]
    assert len(gaps) > 100 and np.percentile(np.abs(gaps), 90) < 0.002


def test_descent_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "CHECKPOINT_STEPS", 100)

    def descend(name, stop=None):
        torch.manual_seed(0)
        model = torch.nn.Linear(1, 1).to(fitting.device())

        def report(line):
            if stop and stop in line:
                raise KeyboardInterrupt

        fitting.fit(model, lambda: (model.weight - 0.2).square().sum(), 300, tmp_path / name, report)
        return model.weight.item()

    with pytest.raises(KeyboardInterrupt):
        descend("stopped.pt", "step 100 ")
    assert descend("stopped.pt") == pytest.approx(descend("whole.pt"), abs=1e-4)
