"""A vision transformer's layers, run on several pictures at once, each with only the patches that matter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from keyplan.core.arrays import Floats, Mask, Rgb

HEAD_WIDTH = 64
Affine = tuple[Tensor, Tensor]
"""A weight and a bias."""


@dataclass(frozen=True)
class Layer:
    """Attention and then a perceptron, each after a norm and added to its input."""

    first_norm: Affine
    qkv: Affine
    mix: Affine
    second_norm: Affine
    up: Affine
    down: Affine
    activation: Callable[[Tensor], Tensor]
    epsilon: float

    def __call__(self, tokens: Tensor, counts: Sequence[int]) -> Tensor:
        """`tokens` holds one picture's after another's, `counts` of each. A picture attends only to itself."""
        width = tokens.shape[1:]
        qkv = functional.linear(functional.layer_norm(tokens, width, *self.first_norm, self.epsilon), *self.qkv)
        tokens = tokens + functional.linear(
            torch.cat([_attended(one) for one in torch.split(qkv, list(counts))]), *self.mix
        )
        wide = functional.linear(functional.layer_norm(tokens, width, *self.second_norm, self.epsilon), *self.up)
        return tokens + functional.linear(self.activation(wide), *self.down)


def _attended(qkv: Tensor) -> Tensor:
    """Written out, since on a processor in bfloat16 torch's fused attention takes twice as long."""
    queries, keys, values = qkv.view(len(qkv), 3, -1, HEAD_WIDTH).permute(1, 2, 0, 3).contiguous()
    weights: Tensor = (queries * HEAD_WIDTH**-0.5 @ keys.mT).softmax(dim=-1)
    return torch.bmm(weights, values).transpose(0, 1).flatten(1)


def patches_of(rgb: Rgb, side: int, kept: Mask, mean: Floats, deviation: Floats) -> Floats:
    """A normalised row for each patch that is `kept`, in the order of a convolution's flattened weights."""
    patches = rgb.reshape(kept.shape[0], side, kept.shape[1], side, 3).transpose(0, 2, 4, 1, 3)[kept]
    return np.asarray((patches.reshape(len(patches), -1) - mean.repeat(side**2)) / deviation.repeat(side**2))
