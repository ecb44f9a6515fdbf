"""The hand's networks, as shipped or as the user last trained them, and what they make of one shape."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.clouds import FLIPS, Cloud, cloud_of
from keyplan.grasping.hand.generator import Generator
from keyplan.grasping.hand.layers import reduced_precision
from keyplan.grasping.hand.segmenter import Patches, Segmenter
from keyplan.grasping.hand.texts import Texts
from keyplan.perception.models import device, precision

SHIPPED = Path(__file__).with_name("weights")


def own_folder(data_dir: Path) -> Path:
    return data_dir / "hand"


def as_tensor(array: Floats) -> Tensor:
    return torch.as_tensor(array, dtype=torch.float32, device=device())


@dataclass(frozen=True)
class Encoded:
    """A shape, in each of the four ways that its principal axes may point."""

    clouds: list[Cloud]
    tables: Tensor
    patches: Patches


class Models:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.texts = Texts.load(folder).to(device())
        self.segmenter = Segmenter.load(folder).to(device())
        self.generator = Generator.load(folder).to(device(), precision())

    def encode(self, points: Floats, table: Floats | None, kind: str | None) -> Encoded:
        cloud = cloud_of(points)
        clouds = [cloud.flipped(flip) for flip in FLIPS]
        tables = as_tensor(np.array([cloud.plane(table) for cloud in clouds]))
        spread = as_tensor(np.array([cloud.points for cloud in clouds]))
        return Encoded(clouds, tables, self.segmenter.encode(spread, tables, self.texts.noun(kind)[None]))

    def chances(self, encoded: Encoded, points: Floats) -> Floats:
        """That each point is in each of PARTS: the mean over the four ways."""
        asked = as_tensor(np.array([cloud.local(points) for cloud in encoded.clouds]))
        logits: Tensor = self.segmenter(encoded.patches, asked, self.texts.parts)
        return logits.sigmoid().mean(dim=0).cpu().numpy()

    def velocity(self, encoded: Encoded, way: int, state: Floats, time: float, text: Tensor) -> Floats:
        """Of (N, VALUES) states, each with its row of `text`."""
        states, only = as_tensor(state)[None], slice(way, way + 1)
        patches = Patches(encoded.patches.centres[only], encoded.patches.features[only])
        times = torch.full_like(states[..., :1], time)
        with reduced_precision():
            velocity: Tensor = self.generator(states, times, text[None], patches, encoded.tables[only])
        return velocity[0].cpu().numpy()
