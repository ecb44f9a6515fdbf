"""Random materials, and the grips that many tools share."""

import colorsys

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from keyplan.core.arrays import Floats
from keyplan.simulation.tools.forms import HANDLE, Finish, Mesh, bar, span


class Style:
    """The dice of one tool."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng

    def mm(self, low: float, high: float) -> float:
        """A length between two numbers of millimetres, in metres."""
        return self.between(low, high) / 1000

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def rough(self, values: ArrayLike, spread: float = 0.1) -> Floats:
        return np.asarray(np.multiply(values, self.rng.uniform(1 - spread, 1 + spread, np.shape(values))))

    def steel(self) -> Finish:
        grey = self.between(25, 80) if self.chance(0.25) else self.between(110, 215)
        return Finish(self.rough([grey] * 3, 0.04), self.between(0.3, 1), self.between(0.01, 0.09))

    def wood(self) -> Finish:
        rgb = colorsys.hsv_to_rgb(self.between(0.05, 0.11), self.between(0.3, 0.7), self.between(70, 235))
        return Finish(np.array(rgb), 0.05, self.between(0.03, 0.13))

    def plastic(self) -> Finish:
        if self.chance(0.35):
            return Finish(np.full(3, self.between(12, 50) if self.chance(0.65) else self.between(170, 245)), 0.15)
        hue = self.rng.choice([0, 0, 0.06, 0.14, 0.35, 0.6, self.rng.random()]) + self.between(-0.02, 0.02)
        return Finish(np.array(colorsys.hsv_to_rgb(hue % 1, self.between(0.45, 1), self.between(110, 250))), 0.12)

    def any(self) -> Finish:
        return self.steel() if self.chance(0.2) else self.wood() if self.chance(0.3) else self.plastic()

    def grip(self, length: float, width: float, thickness: float, finish: Finish | None = None) -> list[Mesh]:
        """A handle from x = -length to 0, at times with a sleeve, ribs, rivets or a hole to hang it by."""
        shape = self.rough(np.ones(5), self.between(0, 0.22))
        outline = np.interp(np.linspace(0, 1, 12), np.linspace(0, 1, 5), shape)
        outline[0] *= self.between(0.5, 1)
        boxy, trim = self.between(0, 0.7), self.plastic()
        meshes = [bar(span(-length, 0), width * outline, thickness * outline, finish or self.any(), HANDLE, boxy=boxy)]
        if finish is None and self.chance(0.4):
            inlay = span(-length * self.between(0.7, 0.95), -length * self.between(0.1, 0.5))
            meshes.append(bar(inlay, width * self.rough([0.6] * 4, 0.7), thickness * 1.2, trim, HANDLE, boxy=0.4))
        elif finish is None and self.chance(0.45):
            size, dot = self.between(0.25, 1.1), self.steel() if self.chance(0.5) else trim
            for x in np.linspace(-0.88, -0.2, self.rng.integers(1, 6)) * length:
                meshes.append(bar(span(x, x + 0.005), width * size, thickness * 1.15, dot, HANDLE, boxy=0.4))
        return meshes
