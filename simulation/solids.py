"""Items as the two solids that the renderer can trace, prisms and capsules, and the colours of their surfaces."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import CubicSpline

from keyplan.core.arrays import Floats, Mask
from keyplan.core.polygons import signed_distance
from keyplan.simulation.contact import rope_axis
from keyplan.simulation.layout import Item
from keyplan.simulation.shapes import convex_parts, regular

OCTAGON = regular(8, 2.1)


@dataclass(frozen=True)
class Prism:
    item: Item
    footprint: Floats

    def hull(self, light: Floats | None = None) -> Floats:
        """Points in space whose convex hull holds the solid; with `light`, its shadow on the table."""
        base = np.pad(self.footprint, ((0, 0), (0, 1)))
        rise = np.array([0, 0, 1.0]) if light is None else np.append(-light[:2] / light[2], 0)
        return np.concatenate([base, base + rise * self.item.height])

    def trace(self, eye: Floats, rays: Floats) -> tuple[Floats, Floats, Floats]:
        """For (N, 3) rays: the depth, infinite on a miss; the surface's normal; and its colour."""
        edges = np.roll(self.footprint, -1, axis=0) - self.footprint
        sides = edges[:, ::-1] * [1, -1] / np.linalg.norm(edges, axis=1, keepdims=True)
        normals = np.vstack([np.pad(sides, ((0, 0), (0, 1))), [0, 0, 1]])
        offsets = np.append((sides * self.footprint).sum(axis=1), self.item.height)
        approach = normals @ rays.T + 1e-12
        crossing = (offsets - normals @ eye)[:, None] / approach
        entries = np.where(approach < 0, crossing, -np.inf)
        depth = entries.max(axis=0)
        hit = depth < np.where(approach > 0, crossing, np.inf).min(axis=0)
        return np.where(hit, depth, np.inf), normals[entries.argmax(axis=0)], np.array([self.item.rgb], float)


@dataclass(frozen=True)
class Capsule:
    """A stretch of rope that begins `along` metres from the rope's start, or a grain, whose colour `tint` scales."""

    item: Item
    start: Floats
    end: Floats
    radius: float
    along: float = 0.0
    tint: float = 1.0

    def hull(self, light: Floats | None = None) -> Floats:
        ring = np.concatenate([self.start + self.radius * OCTAGON, self.end + self.radius * OCTAGON])
        return Prism(self.item, ring).hull(light) * [1, 1, 1.05]

    def trace(self, eye: Floats, rays: Floats) -> tuple[Floats, Floats, Floats]:
        """Each ray meets the ball that is centred where it passes the axis closest."""
        length = float(np.hypot(*(self.end - self.start)))
        axis = np.append((self.end - self.start) / length, 0)
        origin = np.append(self.start, self.item.radius) - eye
        square, slant = np.einsum("ij,ij->i", rays, rays), rays @ axis
        reach = np.clip((slant * (rays @ origin) - square * (origin @ axis)) / (square - slant**2), 0, length)
        centres = origin + reach[:, None] * axis
        nearest = np.einsum("ij,ij->i", rays, centres) / square
        miss = nearest[:, None] * rays - centres
        chord = self.radius**2 - np.einsum("ij,ij->i", miss, miss)
        depth = nearest - np.sqrt(np.maximum(chord, 0) / square)
        normals = (depth[:, None] * rays - centres) / self.radius
        across = normals[:, 1] * axis[0] - normals[:, 0] * axis[1]
        return (
            np.where(chord > 0, depth, np.inf),
            normals,
            self._color(self.along + depth * slant - origin @ axis, across),
        )

    def _color(self, along: Floats, across: Floats) -> Floats:
        item = self.item
        color: Floats = np.array([item.rgb]) * self.tint
        if item.pattern == "striped":
            return np.where(((along / self.radius + 1.5 * across) % 5 < 1.6)[:, None], item.second_rgb, color)
        if item.pattern == "twisted":
            color = color * (0.72 + 0.33 * np.abs(np.sin(1.7 * along / self.radius + 2 * across)))[:, None]
        if item.pattern == "speckled":
            color = color * (1 - 0.45 * np.exp(-((across / 0.16) ** 2)))[:, None]
        return color


def solids(item: Item) -> list[Prism] | list[Capsule]:
    if item.is_polygon:
        return [Prism(item, part) for part in convex_parts(item.points, item.kind == "t_block")]
    if item.kind == "rope":
        axis = rope_axis(item)
        knots = np.append(0, np.linalg.norm(np.diff(axis, axis=0), axis=1).cumsum())
        along = np.linspace(0, knots[-1], 2 * len(axis) - 1)
        line = CubicSpline(knots, axis)(along)
        return [Capsule(item, line[n], line[n + 1], item.radius, along[n]) for n in range(len(line) - 1)]
    # The engines' grains do not turn, so a grain's heading is drawn from where it lies.
    beanlike = item.pattern == "speckled"
    headings = np.arange(len(item.points)) * 2.4 + item.points.sum(axis=1) * 60
    halves = np.stack([np.cos(headings), np.sin(headings)], axis=1) * item.radius * (0.25 if beanlike else 0.01)
    tints = 1 + (0.22 if beanlike else 0.05) * np.sin(np.arange(len(item.points)) * 12.9898)
    return [
        Capsule(item, centre - half, centre + half, item.radius * (0.9 if beanlike else 1), tint=tint)
        for centre, half, tint in zip(item.points, halves, tints, strict=True)
    ]


def paint(mark: Item, xy: Floats) -> tuple[Mask, Floats]:
    """Which of (N, 2) places on the table a mark covers, and its colour there."""
    covered = signed_distance(xy, mark.points) < 0
    if mark.interior is not None:
        covered &= signed_distance(xy, mark.interior) > 0
    color = np.full((len(xy), 3), mark.rgb, dtype=float)
    if mark.text and mark.paper:
        color[_inked(mark, xy, margin=0.16)] = mark.second_rgb
    elif mark.text:
        covered &= _inked(mark, xy, margin=0.0)
    return covered, color


def _inked(mark: Item, xy: Floats, margin: float) -> Mask:
    """The text fills the mark's rectangle, but for `margin` of it on each side."""
    page = Image.new("L", (120 * len(mark.text) + 40, 180))
    ImageDraw.Draw(page).text((20, 20), mark.text, 255, ImageFont.load_default(110), stroke_width=3)
    ink = np.pad(np.asarray(page.crop(page.getbbox())) > 127, 1)[::-1]
    share = (xy - mark.points[0]) @ np.linalg.inv(mark.points[[1, 3]] - mark.points[0])
    cell = np.clip((share - margin) / (1 - 2 * margin), 0, 1) * (np.array(ink.shape[::-1]) - 1)
    column, row = cell.round().astype(int).T
    inked: Mask = ink[row, column]
    return inked
