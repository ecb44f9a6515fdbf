"""DINOv2, frozen: a feature for every patch of a picture."""

import functools
from collections.abc import Sequence

import cv2
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.perception import hub
from keyplan.perception.models import device, precision
from keyplan.perception.sam import DEVIATION, MEAN
from keyplan.perception.tower import Affine, Layer, patches_of

PATCH, WIDTH = 14, 384
LAYERS, EARLY_LAYER = 12, 6
EPSILON = 1e-6


class Backbone:
    def __init__(self) -> None:
        self._weights = load_file(hub.model_folder(*hub.DINO) / hub.DINO[1][0])
        self._layers = [self._layer(f"encoder.layer.{n}") for n in range(LAYERS)]
        weight, bias = self._affine("embeddings.patch_embeddings.projection")
        self._projection, self._norm = (weight.flatten(1), bias), self._affine("layernorm")
        places = self._weights["embeddings.position_embeddings"][0]
        self._summary = _ready(self._weights["embeddings.cls_token"][0] + places[:1])
        grid = places[1:].view(round(len(places) ** 0.5), -1, WIDTH).clone()
        self._places = functools.lru_cache(64)(functools.partial(_resized, grid))
        self._weights.clear()

    def _affine(self, *names: str, gain: str | None = None) -> Affine:
        """Those of several names are stacked, and a layer scale is folded in."""
        weight, bias = (torch.cat([self._weights[f"{name}.{end}"] for name in names]) for end in ("weight", "bias"))
        if gain:
            weight, bias = weight * self._weights[gain][:, None], bias * self._weights[gain]
        return _ready(weight), _ready(bias)

    def _layer(self, name: str) -> Layer:
        return Layer(
            self._affine(f"{name}.norm1"),
            self._affine(*(f"{name}.attention.attention.{role}" for role in ("query", "key", "value"))),
            self._affine(f"{name}.attention.output.dense", gain=f"{name}.layer_scale1.lambda1"),
            self._affine(f"{name}.norm2"),
            self._affine(f"{name}.mlp.fc1"),
            self._affine(f"{name}.mlp.fc2", gain=f"{name}.layer_scale2.lambda1"),
            functional.gelu,
            EPSILON,
        )

    def _tokens(self, rgb: Rgb, kept: Mask) -> Tensor:
        rows, columns = kept.shape
        how = cv2.INTER_AREA if columns * PATCH < rgb.shape[1] else cv2.INTER_CUBIC
        fitted = cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=how)
        pixels = patches_of(fitted, PATCH, kept, MEAN, DEVIATION)
        patches = functional.linear(_ready(torch.from_numpy(pixels)), *self._projection)
        return torch.cat([self._summary, patches + self._places(rows, columns)[torch.from_numpy(kept)]])

    @torch.inference_mode()
    def encode(self, pictures: Sequence[Rgb], kept: Sequence[Mask]) -> list[Floats]:
        """Each picture is cut into a grid like its `kept`, and only the patches that this marks are looked at.

        For each, a row that sums it up and a row for each such patch: the last layer's features, then an earlier one's.
        """
        tokens = torch.cat([self._tokens(*pair) for pair in zip(pictures, kept, strict=True)])
        counts = [int(one.sum()) + 1 for one in kept]
        for n, layer in enumerate(self._layers, 1):
            tokens = layer(tokens, counts)
            if n == EARLY_LAYER:
                early = functional.layer_norm(tokens, [WIDTH])
        last = functional.layer_norm(tokens, [WIDTH], *self._norm, EPSILON) / 2
        return [rows.numpy() for rows in torch.split(torch.cat([last, early], dim=1).float().cpu(), counts)]


def _resized(grid: Tensor, rows: int, columns: int) -> Tensor:
    planes = functional.interpolate(grid.permute(2, 0, 1)[None], (rows, columns), mode="bicubic")
    return _ready(planes[0].permute(1, 2, 0))


def _ready(values: Tensor) -> Tensor:
    return values.to(device(), precision())


@functools.cache
def load_backbone() -> Backbone:
    return Backbone()
