"""Segment Anything: SAM 2.1 tiny at 512 pixels, or a user's own `segment-anything` checkpoint."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import torch

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.core.errors import KeyplanError
from keyplan.perception import hub
from keyplan.perception.models import device, precision

SIDE = 512
MEAN, DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
VARIANTS = {768: "vit_b", 1024: "vit_l", 1280: "vit_h"}

Prompter = Callable[[Floats], Mask]
"""From a point, (1, 2), or a box's two corners, (2, 2), to the mask of the thing there."""


class Segmenter(Protocol):
    def study(self, rgb: Rgb) -> Prompter:
        """Encodes a picture, which is the slow part."""


class Sam2:
    def __init__(self) -> None:
        from transformers import Sam2Config, Sam2Model
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        folder = hub.model_folder(*hub.SAM)
        config = Sam2Config.from_pretrained(folder)
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
        self._model = Sam2Model.from_pretrained(folder, config=config).eval().to(device())

    def study(self, rgb: Rgb) -> Prompter:
        pixels = (cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA) - MEAN) / DEVIATION
        with torch.inference_mode(), torch.autocast(device().type, torch.bfloat16, precision() == torch.bfloat16):
            features = self._model.get_image_embeddings(torch.from_numpy(pixels).permute(2, 0, 1)[None].to(device()))
        features, size = [level.float() for level in features], rgb.shape[1::-1]

        @torch.inference_mode()
        def prompt(uv: Floats) -> Mask:
            places = torch.tensor(uv * SIDE / size, dtype=torch.float32, device=device())
            hint = {"input_points": places[None, None]} if len(uv) == 1 else {"input_boxes": places.view(1, 1, 4)}
            answer = self._model(image_embeddings=features, multimask_output=len(uv) == 1, **hint)
            logits = answer.pred_masks[0, 0, answer.iou_scores.argmax()]
            return np.asarray(cv2.resize(logits.cpu().numpy(), size) > 0)

        return prompt


class OwnSam:
    """One of the three official checkpoints; which one is read from the file."""

    def __init__(self, checkpoint: Path) -> None:
        from segment_anything import sam_model_registry

        try:
            weights = torch.load(checkpoint, map_location="cpu", weights_only=True)
            self._model = sam_model_registry[VARIANTS[weights["image_encoder.pos_embed"].shape[-1]]]()
            self._model.load_state_dict(weights)
        except Exception as error:
            raise KeyplanError(
                "model_unavailable",
                f"KEYPLAN_SAM_CHECKPOINT is {checkpoint}, which is no readable segment-anything checkpoint "
                f"({type(error).__name__}). Name a file such as sam_vit_b_01ec64.pth, or unset it to use SAM 2.1.",
            ) from error
        self._model.eval().to(device())

    def study(self, rgb: Rgb) -> Prompter:
        from segment_anything import SamPredictor

        predictor = SamPredictor(self._model)
        predictor.set_image(rgb)

        def prompt(uv: Floats) -> Mask:
            hint = {"point_coords": uv, "point_labels": np.ones(1)} if len(uv) == 1 else {"box": uv.ravel()}
            found, scores, _ = predictor.predict(multimask_output=len(uv) == 1, **hint)
            return np.asarray(found[scores.argmax()])

        return prompt


def load_segmenter() -> Segmenter:
    return _segmenter(os.environ.get("KEYPLAN_SAM_CHECKPOINT"))


@functools.cache
def _segmenter(checkpoint: str | None) -> Segmenter:
    return OwnSam(Path(checkpoint).expanduser()) if checkpoint else Sam2()
