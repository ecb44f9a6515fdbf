"""Training: L = L_aff + L_h,cls + L_t,cls as in the paper, and a term that gives distances an absolute meaning."""

from collections.abc import Callable
from itertools import product
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from keyplan.core.arrays import Floats, Ints
from keyplan.grasping.corpus import SITES, Corpus
from keyplan.grasping.knowledge import GRADES, LIFT, Knowledge
from keyplan.grasping.network import BEST, STEP, UNSUITABLE, Embedding, Gater, name_embeddings

STEPS = 2500
BATCH, TASKS = 128, 48
MARGIN = 0.5
"""The paper's gamma, for each grade between two triplets."""
CONFUSION = 2.5
"""Noise on the kinds' logits, since the classifier is far surer of its training set than it will be of a photo."""


def train(knowledge: Knowledge, corpus: Corpus, steps: int = STEPS, report: Callable[[str], None] = print) -> Gater:
    torch.manual_seed(0)
    model = Gater(knowledge)
    model.names = name_embeddings(name for kind in knowledge.kinds.values() for name in kind.names)
    lessons = _Lessons(model, corpus)
    groups: list[dict[str, Any]] = [
        {"params": model.embeddings.parameters(), "weight_decay": 0.0},
        {"params": [*model.kind.parameters(), *model.part.parameters()]},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [1.5e-2, 2e-3], total_steps=steps, pct_start=0.1)
    for step in range(1, steps + 1):
        losses = lessons.losses(ablations=step % 4 == 0)
        optimiser.zero_grad()
        torch.autograd.backward(list(losses.values()))
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            report(f"step {step}: " + ", ".join(f"{name} {loss.item():.3f}" for name, loss in losses.items()))
    _polish(model, lessons, steps // 2)
    return model.eval().requires_grad_(False)


def _polish(model: Gater, lessons: "_Lessons", steps: int) -> None:
    """The batches' noise leaves a few rows of the table out of order; a last pass without it mends them."""
    optimiser = torch.optim.Adam(model.embeddings["target"].parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(lessons.table_loss())
        optimiser.step()
        schedule.step()


class _Lessons:
    def __init__(self, model: Gater, corpus: Corpus) -> None:
        self.model, self.corpus, knowledge = model, corpus, model.knowledge
        self.tools = torch.tensor([model.tools.index(kind) for kind in corpus.kinds])
        self.as_target = torch.tensor([knowledge.targets.index(kind) for kind in corpus.kinds])
        self.grades = torch.full((2, len(model.tools), len(knowledge.actions), len(knowledge.targets)), GRADES)
        actions = list(knowledge.actions)
        for row in knowledge.triplets:
            place = model.tools.index(row.tool), actions.index(row.action), knowledge.targets.index(row.target)
            self.grades[row.part, *place] = row.grade
        self.known = (self.grades < GRADES).flatten(0, 1).any(dim=0).nonzero()
        self.real = torch.tensor([part < len(knowledge.kinds[t].parts) for part in (0, 1) for t in model.tools])
        ranked = [n for n, action in enumerate(actions) if action != LIFT]
        self.possible = torch.tensor(list(product(ranked, range(len(knowledge.targets)))))

    def losses(self, ablations: bool) -> dict[str, Tensor]:
        model, corpus = self.model, self.corpus
        rows, sites = _draw(len(self.tools), BATCH), _draw(SITES, 4 * BATCH)
        clips, wholes, tools = _floats(corpus.clip[rows]), _floats(corpus.whole[rows]), self.tools[rows]
        logits = model.tool_logits(clips, wholes)
        kinds = model.kinds(clips, logits + CONFUSION * torch.rand(BATCH, 1) * torch.randn_like(logits))
        picked = np.tile(rows, 4), sites
        heads, parts = (
            model.head_logits(_floats(corpus.sites[picked]), kinds.detach().repeat(4, 1)),
            corpus.parts[picked],
        )
        grasps = model.grasps(kinds, heads[:BATCH].sigmoid())
        actions, targets = torch.cat([tasks[_draw(len(tasks), TASKS)] for tasks in (self.known, self.possible)]).T
        grades = self.grades[parts[:BATCH], tools][:, actions, targets]
        asked = _floats(np.eye(self.grades.shape[2])[actions]), self._targets(targets, kinds, self.as_target[rows])
        full = cast(Embedding, model.embeddings["target"])
        losses = {
            "affinity": _affinity(full(grasps, *asked), grades),
            "table": 4 * self.table_loss(),
            "tool": functional.cross_entropy(logits, tools, label_smoothing=0.03),
            "part": functional.binary_cross_entropy_with_logits(heads, _floats(parts)),
            "target": 0.1 * functional.cross_entropy(full.target_class(full.t(asked[1])), targets),
        }
        for inputs in ("tool", "action") if ablations else ():
            distances = model.embeddings[inputs](grasps.detach(), asked[0], asked[1].detach())
            losses[f"up to {inputs}"] = _affinity(distances[:, :TASKS], grades[:, :TASKS])
        return losses

    def table_loss(self) -> Tensor:
        """Every known task, for tools that are recognised beyond doubt: a batch alone leaves rare rows unlearned."""
        actions, targets = torch.cat([self.known, self.possible[_draw(len(self.possible), 3 * TASKS)]]).T
        holds, verbs, nouns = (torch.eye(count) for count in self.grades.flatten(0, 1).shape)
        distances = self.model.embeddings["target"](holds[self.real], verbs[actions], nouns[targets])
        return _affinity(distances, self.grades.flatten(0, 1)[self.real][:, actions, targets], hardest=True)

    def _targets(self, targets: Tensor, kinds: Tensor, pictured: Tensor) -> Tensor:
        """Named; or half the time, where the batch holds a picture of one, as that picture is recognised."""
        named, matches = _floats(np.eye(self.grades.shape[3])[targets]), targets[:, None] == pictured
        seen = functional.pad(kinds, (0, 1))[matches.int().argmax(dim=1)]
        return torch.where((matches.any(dim=1) & (torch.rand(len(targets)) < 0.5))[:, None], seen, named)


def _affinity(distances: Tensor, grades: Tensor, hardest: bool = False) -> Tensor:
    """The margin loss of each true triplet against those with another grasp, or another action and target.

    The paper's loss only orders. To say that nothing suits, each grade is also drawn to a distance of its own.
    """
    grasp, task = (grades < GRADES).nonzero().T
    true, grade = distances[grasp, task][:, None], grades[grasp, task][:, None]
    gaps = torch.cat([grades.T[task], grades[grasp]], dim=1) - grade
    corrupted = torch.cat([distances.T[task], distances[grasp]], dim=1)
    margin = (MARGIN * gaps + true - corrupted).relu() * (gaps > 0)
    drawn = functional.smooth_l1_loss(true, BEST + STEP * grade, beta=0.2)
    repelled = (UNSUITABLE - distances[grades == GRADES]).relu().sum() / len(true)
    return (margin.amax(dim=1) if hardest else 4 * margin).mean() + drawn + repelled


def _draw(population: int, count: int) -> Ints:
    return torch.randint(population, (count,)).numpy()


def _floats(values: Floats | Ints) -> Tensor:
    return torch.from_numpy(values).float()
