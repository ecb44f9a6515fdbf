"""A region: some pixels of the picture, kept with the small box that holds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from keyplan.core.arrays import Floats, Mask
from keyplan.perception import masks

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Region:
    left: int
    top: int
    mask: Mask

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.mask.shape[0]), slice(self.left, self.left + self.mask.shape[1])

    @property
    def corner(self) -> Floats:
        return np.array([self.left, self.top], float)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def uv(self) -> Floats:
        return masks.pixels(self.mask) + self.corner

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.uv.mean(axis=0))

    @cached_property
    def inside(self) -> Floats:
        return masks.depth_inside(self.mask)

    @cached_property
    def thickness(self) -> float:
        """The diameter of the largest circle that fits, in pixels."""
        return float(2 * self.inside.max() - 0.5)

    @cached_property
    def core(self) -> Mask:
        """Without the rim, whose colours are mixed with the surroundings."""
        return np.asarray(self.inside >= min(2.0, self.inside.max() * 0.7))

    def values(self, picture: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(picture[self.box][self.mask])

    def typical(self, picture: Floats) -> float:
        """The median over its core."""
        values = picture[self.box][self.core]
        return float(np.partition(values, len(values) // 2)[len(values) // 2])

    def keeping(self, mask: Mask) -> "Region":
        """Other pixels of the same box."""
        return Region(self.left, self.top, mask)

    def on(self, other: "Region") -> Mask:
        """This region's mask, drawn in another's box."""
        canvas = np.zeros_like(other.mask)
        low = np.maximum(self.corner, other.corner)
        high = np.minimum(self.corner + self.mask.shape[::-1], other.corner + other.mask.shape[::-1])
        if (low < high).all():
            (u0, v0), (u1, v1) = (np.array([low, high]) - other.corner).astype(int)
            (x0, y0), (x1, y1) = (np.array([low, high]) - self.corner).astype(int)
            canvas[v0:v1, u0:u1] = self.mask[y0:y1, x0:x1]
        return canvas

    def padded(self, margin: int, shape: tuple[int, ...]) -> "Region":
        """In a larger box, as far as a picture of `shape` allows."""
        rows, columns = self.box
        top, left = max(self.top - margin, 0), max(self.left - margin, 0)
        size = min(rows.stop + margin, shape[0]) - top, min(columns.stop + margin, shape[1]) - left
        room = Region(left, top, np.zeros(size, bool))
        return room.keeping(self.on(room))

    def near(self, other: "Region", gap: int) -> bool:
        """Whether the two come within `gap` pixels of each other."""
        (height, width), across, down = self.mask.shape, other.left - self.left, other.top - self.top
        if not (-other.mask.shape[1] - gap < across < width + gap and -other.mask.shape[0] - gap < down < height + gap):
            return False
        small, large = sorted((self, other), key=lambda region: region.mask.size)
        wider = Region(small.left - gap, small.top - gap, masks.grow(masks.padded(small.mask, gap), gap))
        return bool((large.on(wider) & wider.mask).any())

    def parts(self, smallest: float = 1) -> list["Region"]:
        """Its connected parts of at least `smallest` pixels, each in a tight box."""
        picture = np.ascontiguousarray(self.mask).view(np.uint8)
        rings, tree = cv2.findContours(picture, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        labels, found = cv2.connectedComponents(picture)[1] if rings else picture, []
        for n, ring in enumerate(rings):
            u, v, width, height = cv2.boundingRect(ring)
            if tree[0, n, 3] < 0 and width * height >= smallest:
                mask = labels[v : v + height, u : u + width] == labels[ring[0, 0, 1], ring[0, 0, 0]]
                found.append(Region(self.left + u, self.top + v, mask))
        return [part for part in reversed(found) if part.area >= smallest]


def parts_of(mask: Mask, smallest: float = 1) -> list[Region]:
    return Region(0, 0, mask).parts(smallest)


def drawn(regions: Sequence[Region], shape: tuple[int, ...], left: int = 0, top: int = 0) -> Mask:
    canvas = np.zeros(shape[:2], bool)
    for region in regions:
        canvas[Region(region.left - left, region.top - top, region.mask).box] |= region.mask
    return canvas


def united(regions: Sequence[Region]) -> Region:
    left, top = min(region.left for region in regions), min(region.top for region in regions)
    bottom, right = (max(region.box[axis].stop for region in regions) for axis in (0, 1))
    return Region(left, top, drawn(regions, (bottom - top, right - left), left, top))


def grouped(items: Sequence[T], linked: Callable[[T, T], bool]) -> list[list[T]]:
    """The sets that links connect, each in the order given."""
    names = list(range(len(items)))
    for a in range(len(items)):
        for b in range(a):
            if names[a] != names[b] and linked(items[b], items[a]):
                names = [names[b] if name == names[a] else name for name in names]
    return [[item for item, own in zip(items, names, strict=True) if own == name] for name in dict.fromkeys(names)]
