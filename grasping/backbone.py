"""DINOv2, frozen: a feature for every patch of a picture."""

import functools

import cv2
import numpy as np
import torch

from keyplan.core.arrays import Floats, Rgb
from keyplan.perception.hub import model_folder
from keyplan.perception.models import device, precision
from keyplan.perception.sam import DEVIATION, MEAN

DINO = "facebook/dinov2-small", ("config.json", "model.safetensors")
PATCH, WIDTH = 14, 384
SCENE_PATCHES = 700
EARLY_LAYER = 6
SUBPATCH = 4
"""A patch says which of its 4 x 4 cells hold a thing."""


class Backbone:
    def __init__(self) -> None:
        from transformers import Dinov2Model
        from transformers.utils import logging

        logging.disable_progress_bar()
        self._model = Dinov2Model.from_pretrained(model_folder(*DINO)).eval().to(device(), precision())

    @torch.inference_mode()
    def encode(self, rgb: Rgb, patches: int) -> tuple[Floats, Floats, Floats]:
        """The picture, resized to about that many patches: its summary, and its last and its earlier patch features."""
        size = np.array(rgb.shape[1::-1])
        columns, rows = np.clip((size * np.sqrt(patches / size.prod())).round(), 2, patches // 2).astype(int)
        how = cv2.INTER_AREA if columns * PATCH < size[0] else cv2.INTER_CUBIC
        pixels = (cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=how) - MEAN) / DEVIATION
        batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device(), precision())
        answer = self._model(batch, output_hidden_states=True)
        early = torch.nn.functional.layer_norm(answer.hidden_states[EARLY_LAYER], [WIDTH]) * 2
        last, early = (tokens[0].float().cpu().numpy() / 2 for tokens in (answer.last_hidden_state, early))
        return last[0], last[1:].reshape(rows, columns, WIDTH), early[1:].reshape(rows, columns, WIDTH)

    def scene(self, rgb: Rgb) -> Floats:
        """How each patch differs from the picture's border, which is mostly table: (rows, columns, 2 * WIDTH)."""
        grid = np.concatenate(self.encode(rgb, SCENE_PATCHES)[1:], axis=-1)
        return np.asarray(grid - np.median(np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]]), axis=0))


@functools.cache
def load_backbone() -> Backbone:
    return Backbone()
