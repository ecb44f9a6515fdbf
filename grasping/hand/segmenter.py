"""The point encoder, and the segmenter on it that says which points a part's name means."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from keyplan.grasping.hand.layers import WAVES, Nearby, Stored, Text, apart, mlp, waves

PATCHES, NEIGHBOURS = 80, 20
WIDTH, DEPTH, POINT_WIDTH = 128, 5, 64


class Patches(NamedTuple):
    centres: Tensor
    features: Tensor


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    """(B, N, C) at (B, ...) indices."""
    return table.gather(1, indices.flatten(1)[..., None].expand(-1, -1, table.shape[-1])).view(*indices.shape, -1)


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attend, self.mix = Nearby(WIDTH, WIDTH), mlp(WIDTH, 2 * WIDTH, WIDTH)
        self.first, self.second = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, features: Tensor, centres: Tensor, distances: Tensor) -> Tensor:
        normed = self.first(features)
        features = features + self.attend(normed, centres, normed, centres, distances)
        mixed: Tensor = features + self.mix(self.second(features))
        return mixed


class Segmenter(Stored):
    FILE = "segmenter.safetensors"

    def __init__(self) -> None:
        super().__init__()
        self.local = mlp(3, 32, 64)
        self.embed = mlp(64 + 9 + WAVES + 2, WIDTH, WIDTH)
        self.noun, self.part = Text(WIDTH), Text(POINT_WIDTH + 1)
        self.blocks = nn.ModuleList(_Block() for _ in range(DEPTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.spread, self.offset = nn.Linear(WIDTH, POINT_WIDTH), nn.Linear(3, POINT_WIDTH)
        self.point = mlp(POINT_WIDTH, POINT_WIDTH, POINT_WIDTH)

    def encode(self, points: Tensor, table: Tensor, noun: Tensor) -> Patches:
        """Of clouds (B, N, 3), with their tables (B, 4) and the text features of what they were called."""
        centres = points[:, :PATCHES]
        round_ = 4 * (
            _rows(points, apart(centres, points).topk(NEIGHBOURS, largest=False).indices) - centres[:, :, None]
        )
        moments = (round_[..., None] * round_[..., None, :]).mean(dim=2).flatten(2)
        heights = (centres * table[:, None, :3]).sum(dim=-1, keepdim=True) + table[:, None, 3:]
        on_table = table.any(dim=-1)[:, None, None].expand_as(heights)
        described = [self.local(round_).amax(dim=2), moments, waves(centres), heights, on_table]
        features = self.embed(torch.cat(described, dim=-1)) + self.noun(noun)[:, None]
        distances = apart(centres, centres)
        for block in self.blocks:
            features = block(features, centres, distances)
        return Patches(centres, self.norm(features))

    def forward(self, patches: Patches, points: Tensor, parts: Tensor) -> Tensor:
        """The logit (B, N, P) that each of any `points` is in each part, given by its name's text features."""
        distances, near = apart(points, patches.centres).topk(3, largest=False)
        offsets = 4 * (points[:, :, None] - _rows(patches.centres, near))
        votes = nn.functional.gelu(_rows(self.spread(patches.features), near) + self.offset(offsets))
        features = self.point((votes * (-6 * distances).softmax(dim=-1)[..., None]).sum(dim=2))
        keys = self.part(parts)
        logits: Tensor = features @ keys[:, 1:].T + keys[:, 0]
        return logits
