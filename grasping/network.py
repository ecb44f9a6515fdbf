"""GATER's trained parts, all small, over frozen features.

A tool with a grasp is h, an action r and a target t. The grasp suits the task as far as h + r = t, in the L1 norm.
"""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from keyplan.core.errors import KeyplanError
from keyplan.grasping.appearance import SITE_WIDTH, WHOLE_WIDTH
from keyplan.grasping.knowledge import OTHER, Knowledge
from keyplan.perception import clip

SHIPPED = Path(__file__).parent / "weights" / "gater.safetensors"
EMBEDDING = 128
BEST, STEP, UNSUITABLE = 1.1, 0.55, 3.3
"""The distances that training aims at: the best tool's, the rise with each grade, and the least of a wrong one."""
FARTHEST = 2.7
"""Beyond this distance a grasp does not suit the task."""
CLIP_SCALE, LEARNED_WEIGHT = 80.0, 1.5
TOOL_FLOOR, OTHER_FLOOR = 0.015, 0.05
"""Added to the learned probabilities. The renders hold few of the things that are no tool, so these get more."""
TEMPLATES = ("a photo of a {}.", "a {} lying on a table.")

Inputs = Literal["tool", "action", "target"]
"""The last input that an embedding is given. Planning uses "target"; the other two are the paper's ablations."""


def name_embeddings(names: Iterable[str]) -> Tensor:
    rows = [clip.load_clip().texts([template.format(name) for template in TEMPLATES]).sum(axis=0) for name in names]
    return nn.functional.normalize(torch.from_numpy(np.array(rows)), dim=1)


def _mlp(inputs: int, hidden: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class Embedding(nn.Module):
    def __init__(self, tools: int, actions: int, targets: int, inputs: Inputs) -> None:
        super().__init__()
        self.inputs = inputs
        self.h, self.t = nn.Linear(2 * tools, EMBEDDING, bias=False), nn.Linear(targets, EMBEDDING, bias=False)
        self.r = _mlp(actions, 64, EMBEDDING)
        self.target_class = nn.Linear(EMBEDDING, targets)

    def forward(self, grasps: Tensor, actions: Tensor, targets: Tensor) -> Tensor:
        """d(h + r, t) for each grasp (row) and each task (column)."""
        r, t = self.r(actions * (self.inputs != "tool")), self.t(targets * (self.inputs == "target"))
        return torch.cdist(self.h(grasps), t - r, p=1) / 10


class Gater(nn.Module):
    names: Tensor
    """CLIP's embedding of every name of every kind, in order."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self.knowledge, kinds = knowledge, knowledge.kinds
        self.tools = [name for name, kind in kinds.items() if kind.tool]
        self._as_tool = torch.tensor([self.tools.index(name if kind.tool else OTHER) for name, kind in kinds.items()])
        self._name_counts = [len(kind.names) for kind in kinds.values()]
        self._has_head = torch.tensor([len(kinds[tool].parts) > 1 for tool in self.tools])
        self.register_buffer("names", torch.zeros(sum(self._name_counts), clip.WIDTH))
        self.kind = nn.Sequential(nn.Dropout(0.4), nn.Linear(clip.WIDTH + WHOLE_WIDTH, len(self.tools)))
        self.part = _mlp(SITE_WIDTH + len(self.tools), 128, 1, dropout=0.25)
        sizes = len(self.tools), len(knowledge.actions), len(knowledge.targets)
        self.embeddings = nn.ModuleDict({inputs: Embedding(*sizes, inputs) for inputs in get_args(Inputs)})

    def likeness(self, clips: Tensor) -> Tensor:
        """For each kind, CLIP's cosine with the nearest of its names."""
        return torch.stack([names.amax(dim=1) for names in torch.split(clips @ self.names.T, self._name_counts, 1)], 1)

    def tool_logits(self, clips: Tensor, wholes: Tensor) -> Tensor:
        logits: Tensor = self.kind(torch.cat([clips * 30, wholes], dim=1))
        return logits

    def kinds(self, clips: Tensor, tool_logits: Tensor) -> Tensor:
        """Each kind's probability. What was learned from renders is bounded, so that CLIP can overrule it on photos."""
        floors = torch.tensor([OTHER_FLOOR if tool == OTHER else TOOL_FLOOR for tool in self.tools])
        learned = (tool_logits.softmax(dim=1) + floors).log()[:, self._as_tool]
        return (CLIP_SCALE * self.likeness(clips) + LEARNED_WEIGHT * learned).softmax(dim=1)

    def as_tools(self, kinds: Tensor) -> Tensor:
        return kinds.new_zeros(len(kinds), len(self.tools)).index_add(1, self._as_tool, kinds)

    def head_logits(self, sites: Tensor, kinds: Tensor) -> Tensor:
        """Whether each site lies on its tool's head, and not on its handle."""
        logits: Tensor = self.part(torch.cat([sites, 4 * self.as_tools(kinds)], dim=1))[:, 0]
        return logits

    def grasps(self, kinds: Tensor, on_head: Tensor) -> Tensor:
        """Tools with grasps, as the embedding reads them: the probability of each part of each tool."""
        tools, head = self.as_tools(kinds), on_head[:, None] * self._has_head
        return torch.cat([tools * (1 - head), tools * head], dim=1)

    def save(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        weights = {name: tensor.half() for name, tensor in self.state_dict().items()}
        save_file(weights, path.with_suffix(".part"), {"knowledge": self.knowledge.model_dump_json()})
        return path.with_suffix(".part").replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Other tensors in the file are passed over: some files also hold a head that found things."""
        try:
            with safe_open(path, "pt") as file:
                model = cls(Knowledge.model_validate_json(file.metadata()["knowledge"]))
                model.load_state_dict({name: file.get_tensor(name) for name in model.state_dict()})
        except (SafetensorError, RuntimeError, ValueError, KeyError, TypeError) as error:
            raise KeyplanError(
                "model_unavailable", f"{path.name} holds no grasp model. Remove it, or run `keyplan train grasp` again."
            ) from error
        return model.eval().requires_grad_(False)


def own_weights(data_dir: Path) -> Path:
    return data_dir / "grasping" / SHIPPED.name


def load_gater(data_dir: Path) -> Gater:
    """The model that was last trained into the data folder, or else the shipped one."""
    path = own_weights(data_dir) if own_weights(data_dir).exists() else SHIPPED
    return _loaded(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=2)
def _loaded(path: Path, _modified: int) -> Gater:
    return Gater.load(path)
