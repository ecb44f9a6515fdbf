"""Which pixels show a thing. DINOv2 says roughly where things are, and a small U-Net finds their edges."""

import functools
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.frame import Frame
from keyplan.grasping.backbone import WIDTH, load_backbone
from keyplan.perception.models import device, precision

SHIPPED = Path(__file__).parent / "weights" / "outliner.safetensors"
PATCH_PX = 32
"""The side of the square of the picture that one of DINOv2's patches stands for."""
CELLS, HINTS = 4, 8
"""A patch gives so many hints for each of its 4 x 4 cells. The first is the logit that the cell holds a thing."""
TALL_M = 0.02
"""Heights count up to this."""
_LOGARITHMS = 2 * np.log(np.arange(256, dtype=np.float32) + 24)


def _block(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(planes: Tensor) -> Tensor:
    return functional.interpolate(planes, scale_factor=2.0)


class Outliner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(2 * WIDTH, 192), nn.GELU(), nn.Linear(192, HINTS * CELLS**2)
        )
        self.halves = _block(14, 16)
        self.quarters = nn.Sequential(_block(16, 32, stride=2), _block(32, 32))
        self.eighths = _block(32, 48 - HINTS, stride=2)
        self.wide = nn.Sequential(_block(48, 48), _block(48, 48, dilation=2), nn.Conv2d(48, 32, 1))
        self.middle, self.narrowed, self.seams = _block(32, 32), nn.Conv2d(32, 16, 1), nn.Conv2d(32, 1, 1)
        self.fine = nn.Sequential(_block(16, 16), nn.Conv2d(16, 4, 1))

    def hints(self, patches: Tensor) -> Tensor:
        """From (B, rows, columns, features) to planes an eighth of the picture's size."""
        return functional.pixel_shuffle(self.head(patches).permute(0, 3, 1, 2), CELLS)

    def forward(self, colours: Tensor, relief: Tensor, hints: Tensor) -> tuple[Tensor, Tensor]:
        """Logits: that a pixel shows a thing, and at a quarter of the size, that two things meet there."""
        planes = torch.cat([functional.pixel_unshuffle(colours, 2), relief], dim=1)
        halves = self.halves(planes.contiguous(memory_format=torch.channels_last))
        quarters = self.quarters(halves)
        both = torch.cat([self.eighths(quarters), (hints / 4).tanh() * 3], dim=1)
        middle = self.middle(quarters + _doubled(self.wide(both.contiguous(memory_format=torch.channels_last))))
        edges = functional.pixel_shuffle(self.fine(halves + _doubled(self.narrowed(middle))), 2)
        rough = functional.interpolate(hints[:, :1].float().contiguous(), scale_factor=8.0, mode="bilinear")
        return (2 * edges + rough / 2)[:, 0], self.seams(middle)[:, 0].float() - 4

    @torch.inference_mode()
    def look(self, frame: Frame) -> tuple[Floats, Floats]:
        """For each pixel, the probability that it shows a thing, and that two things meet there."""
        size = np.maximum(np.round(np.divide(frame.view.size, PATCH_PX)), 2).astype(int) * PATCH_PX
        rgb, heights = cv2.resize(frame.rgb, size.tolist()), heights_in(frame, (size // 2).tolist())
        inputs = patch_features(rgb), contrast(rgb, np.median(rgb[::8, ::8], axis=(0, 1))), relief_of(heights)
        patches, colours, relief = (torch.from_numpy(one)[None].to(device(), precision()) for one in inputs)
        logits = self(colours.permute(0, 3, 1, 2), relief.permute(0, 3, 1, 2), self.hints(patches))
        cover, seams = (cv2.resize(one[0].sigmoid().cpu().numpy(), frame.view.size) for one in logits)
        return cover, seams

    def save(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        weights = {name: one.half() if one.dim() > 1 else one for name, one in self.state_dict().items()}
        save_file({name: one.contiguous() for name, one in weights.items()}, path)
        return path

    @classmethod
    def load(cls, path: Path) -> Self:
        model = cls()
        model.load_state_dict(load_file(path))
        return model.eval().requires_grad_(False).to(device(), precision())


def patch_features(rgb: Rgb) -> Floats:
    """How each patch differs from the picture's border, which is mostly table: (rows, columns, 2 * WIDTH)."""
    shape = rgb.shape[0] // PATCH_PX, rgb.shape[1] // PATCH_PX
    grid = load_backbone().encode([rgb], [np.ones(shape, bool)])[0][1:].reshape(*shape, -1)
    return np.asarray(grid - np.median(np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]]), axis=0))


def contrast(rgb: Rgb, ground: Floats) -> Floats:
    """Against the table's colour, as logarithms, so that a shadow lowers all three channels alike."""
    return np.asarray(cv2.subtract(cv2.LUT(rgb, _LOGARITHMS), (*_LOGARITHMS[ground.astype(int)].tolist(), 0)))


def heights_in(frame: Frame, size: list[int]) -> Floats:
    """Metres above the table, in a picture of that size; NaN where there is no reading."""
    if frame.depth is None:
        return np.full(size[::-1], np.nan, np.float32)
    view, coarse = frame.view, np.array(size) // 4
    uv = (np.indices(coarse[::-1])[::-1].transpose(1, 2, 0) + 0.5) * view.size / coarse - 0.5
    descent = (view.rays(uv) @ [*view.plane[:2], -1]).astype(np.float32)
    descent = cv2.resize(np.pad(descent, 1, "reflect", reflect_type="odd"), np.add(size, 8).tolist())[4:-4, 4:-4]
    depth = cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(view.height_of(view.eye) - depth * descent, np.float32)


def relief_of(heights: Floats) -> Floats:
    """Heights as the network reads them, and whether each is known."""
    return np.stack([np.nan_to_num(np.clip(heights / TALL_M, -0.5, 1) * 2), np.isfinite(heights)], axis=-1)


@functools.cache
def load_outliner() -> Outliner:
    return Outliner.load(SHIPPED)
