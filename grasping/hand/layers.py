"""What the two networks are built of."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from keyplan.core.errors import KeyplanError
from keyplan.perception.models import device, precision

TEXT = 512
HEADS = 4
WAVES = 27


class Stored(nn.Module):
    """A network that is kept in half precision, under its `FILE` name."""

    FILE: str

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / self.FILE
        save_file({name: tensor.half().cpu() for name, tensor in self.state_dict().items()}, path.with_suffix(".part"))
        return path.with_suffix(".part").replace(path)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        try:
            model.load_state_dict(load_file(folder / cls.FILE))
        except (SafetensorError, RuntimeError, OSError) as error:
            remedy = "Remove its folder, or run `keyplan train hand` again."
            raise KeyplanError("model_unavailable", f"{cls.FILE} holds no hand model. {remedy}") from error
        return model.eval().requires_grad_(False)


def reduced_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == torch.bfloat16)


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def waves(points: Tensor) -> Tensor:
    """A position, with sines and cosines down to a wavelength of 4 cm."""
    angles = torch.cat([points * 2**octave for octave in range(4)], dim=-1)
    return torch.cat([points / 2, angles.sin(), angles.cos()], dim=-1)


def apart(points: Tensor, others: Tensor) -> Tensor:
    """All distances, in full precision."""
    with torch.autocast(points.device.type, enabled=False):
        return torch.cdist(points.float(), others.float())


class Text(nn.Module):
    """Frozen text features differ little, so they are taken about their `mean`. A row of zeros is no text."""

    mean: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(TEXT))
        self.project = mlp(TEXT, width, width)

    def forward(self, features: Tensor) -> Tensor:
        said = features.any(dim=-1, keepdim=True)
        projected: Tensor = self.project(nn.functional.layer_norm(features - self.mean, (TEXT,)) * said)
        return projected


class Nearby(nn.Module):
    """Attention from placed tokens to a shape's patches. Its heads look ever nearer, and say where they looked."""

    nearness: Tensor

    def __init__(self, width: int, patch_width: int) -> None:
        super().__init__()
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(patch_width, 2 * width)
        self.out = nn.Linear(width + 3 * HEADS, width)
        self.register_buffer("nearness", torch.tensor([0, 1, 3, 8.0]).view(HEADS, 1, 1), persistent=False)

    def forward(self, tokens: Tensor, places: Tensor, patches: Tensor, centres: Tensor, distances: Tensor) -> Tensor:
        query = self.query(tokens).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        key, value = self.key_value(patches).unflatten(-1, (2, HEADS, -1)).permute(2, 0, 3, 1, 4)
        weights = (query @ key.mT * query.shape[-1] ** -0.5 - self.nearness * distances[:, None]).softmax(dim=-1)
        with torch.autocast(tokens.device.type, enabled=False):
            offsets = (weights.float() @ centres[:, None] - places[:, None]).clamp(-3, 3)
        mixed: Tensor = self.out(torch.cat([weights @ value, offsets], dim=-1).transpose(1, 2).flatten(2))
        return mixed
