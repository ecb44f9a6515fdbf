"""Trains the segmenter, and then the generator on its frozen encoder."""

import math
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from keyplan.grasping.hand.clouds import FLIPS
from keyplan.grasping.hand.corpus import Rows
from keyplan.grasping.hand.fitting import Report, fit
from keyplan.grasping.hand.generator import Generator
from keyplan.grasping.hand.layers import reduced_precision
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.segmenter import Segmenter
from keyplan.grasping.hand.texts import Texts
from keyplan.grasping.hand.tokens import VALUES, packed, split
from keyplan.perception.models import device
from keyplan.simulation.tools.parts import KINDS, PARTS

SHAPES_A_STEP, POINTS_A_SHAPE = 96, 256
TOOLS_A_STEP, GRASPS_A_TOOL = 48, 12
UNNAMED = KINDS.index("other")


def train_segmenter(shapes: Rows, texts: Texts, steps: int, checkpoint: Path, report: Report) -> Segmenter:
    torch.manual_seed(0)
    model, turns = Segmenter().to(device()), _turns()
    points, tables, kinds = (_tensor(shapes[key]) for key in ("points", "table", "kind"))
    parts = _tensor(np.unpackbits(shapes["parts"], axis=-1))
    model.noun.mean, model.part.mean = texts.nouns.mean(dim=0), texts.parts.mean(dim=0)

    def loss() -> Tensor:
        rows = _draw(len(points), SHAPES_A_STEP)
        turn = turns[_draw(len(turns), SHAPES_A_STEP)] * (1 - 2 * _chance(0.5, SHAPES_A_STEP, 1, 1).float())
        stretch = (0.08 * torch.randn_like(turn[:, :1]) + 0.1 * torch.randn_like(turn[:, :1, :1])).exp()
        cloud, table = _turned(points[rows].float() * stretch, tables[rows], turn)
        asked = _draw(cloud.shape[1], POINTS_A_SHAPE)
        with reduced_precision():
            patches = model.encode(cloud, table, texts.nouns[_called(kinds[rows])])
            logits = model(patches, cloud[:, asked], texts.parts).float()
        return nn.functional.binary_cross_entropy_with_logits(logits, parts[rows][:, asked].float())

    fit(model, loss, steps, checkpoint, report)
    return model


def train_generator(
    corpus: Rows, segmenter: Segmenter, texts: Texts, steps: int, checkpoint: Path, report: Report
) -> Generator:
    torch.manual_seed(0)
    model, turns, rows = Generator().to(device()), _turns(), {key: _tensor(value) for key, value in corpus.items()}
    model.text.mean = texts.prompts.flatten(0, 2).mean(dim=0)
    owners, firsts, counts = map(_tensor, np.unique(corpus["owner"], return_index=True, return_counts=True))
    joints = rows["joints"].float() - _tensor(load_hand().limits.mean(axis=1)).float()
    weights, shape = _weights(), (TOOLS_A_STEP, GRASPS_A_TOOL)

    def loss() -> Tensor:
        drawn = _draw(len(owners), TOOLS_A_STEP)
        tools, grasps = owners[drawn], firsts[drawn, None] + _draw(2**30, *shape) % counts[drawn, None]
        turn, kinds = turns[_draw(len(turns), TOOLS_A_STEP)], _called(rows["kind"][tools])
        cloud, table = _turned(rows["points"][tools].float(), rows["table"][tools], turn)
        middle, contacts = rows["middle"][grasps].float() @ turn, rows["contacts"][grasps].float() @ turn[:, None]
        data = packed(
            middle, turn.mT[:, None] @ rows["turn"][grasps].float(), joints[grasps], contacts, rows["links"][grasps]
        )
        text = _prompts(texts, kinds, rows["by"][grasps])
        noise, time = torch.randn_like(data), (0.3 + 1.2 * torch.randn_like(data[..., :1])).sigmoid()
        with reduced_precision():
            with torch.no_grad():
                patches = segmenter.encode(cloud, table, texts.nouns[kinds])
            velocity: Tensor = model(noise.lerp(data, time), time, text, patches, table)
        return ((velocity - (data - noise)).square() * weights).mean()

    fit(model, loss, steps, checkpoint, report)
    return model


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())


def _draw(below: int, *shape: int) -> Tensor:
    return torch.randint(below, shape, device=device())


def _chance(share: float, *shape: int) -> Tensor:
    return torch.rand(shape, device=device()) < share


def _turns(count: int = 4096) -> Tensor:
    """What principal axes leave open: their signs, a few degrees, and for a round thing much more."""
    rng = np.random.default_rng(0)
    spin = Rotation.from_rotvec(np.outer(rng.uniform(-math.pi, math.pi, count) * (rng.random(count) < 0.2), [1, 0, 0]))
    wobble = Rotation.from_rotvec(rng.normal(size=(count, 3)) * np.where(rng.random((count, 1)) < 0.06, 1, 0.06))
    return _tensor((spin * wobble).as_matrix() @ FLIPS[rng.integers(4, size=count)]).float()


def _turned(points: Tensor, tables: Tensor, turn: Tensor) -> tuple[Tensor, Tensor]:
    return points @ turn, torch.cat([(tables[:, None, :3] @ turn)[:, 0], tables[:, 3:]], dim=1)


def _called(kinds: Tensor) -> Tensor:
    """Users leave the noun out, and now and then they use a wrong one."""
    said = torch.where(_chance(0.1, len(kinds)), _draw(len(KINDS), len(kinds)), kinds)
    return torch.where(_chance(0.3, len(kinds)), UNNAMED, said)


def _prompts(texts: Texts, kinds: Tensor, by: Tensor) -> Tensor:
    """Each names one of the parts that its grasp is `by`. Some name none, and some are dropped, for guidance."""
    shape = by.shape[:2]
    part = torch.where(_chance(0.1, *shape), len(PARTS), (by * (1 + torch.rand_like(by.float()))).argmax(dim=-1))
    return texts.prompts[kinds[:, None], part, _draw(texts.prompts.shape[2], *shape)] * _chance(0.9, *shape, 1)


def _weights() -> Tensor:
    """The pose counts most, and the link classes least."""
    weights = torch.empty(VALUES, device=device())
    grasp, contacts = split(weights)
    grasp[:9], grasp[9:], contacts[:, :4], contacts[:, 4:] = 8, 1.5, 1.5, 0.1
    return weights / weights.mean()
