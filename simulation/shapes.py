"""Outlines, centre lines and grain centres about the origin, in the conventions of `SceneObject.points`."""

import numpy as np
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats
from keyplan.core.polygons import centroid
from keyplan.simulation.layout import ROPE_STEP


def rectangle(width: float, height: float) -> Floats:
    x, y = width / 2, height / 2
    return np.array([[-x, -y], [x, -y], [x, y], [-x, y]])


def regular(sides: int, diameter: float) -> Floats:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.stack([np.cos(angles) * diameter / 2, np.sin(angles) * diameter / 2], axis=1)


def convex(sides: int, diameter: float, rng: np.random.Generator) -> Floats:
    """An irregular convex polygon: uneven points of an ellipse."""
    angles = (np.arange(sides) + rng.uniform(-0.22, 0.22, sides)) * 2 * np.pi / sides
    polygon: Floats = np.stack([np.cos(angles), rng.uniform(0.6, 1) * np.sin(angles)], axis=1) * diameter / 2
    return polygon - centroid(polygon)


def plus(size: float, arm: float) -> Floats:
    quarter = np.array([[size, -arm], [size, arm], [arm, arm]]) / 2
    return np.concatenate([quarter, quarter[:, ::-1] * [-1, 1], -quarter, quarter[:, ::-1] * [1, -1]])


def tee(width: float, length: float, bar: float, stem: float) -> Floats:
    """An upright T, `width` across and `length` tall, whose bar and stem are `bar` and `stem` thick."""
    right = np.array([[stem / 2, 0], [stem / 2, length - bar], [width / 2, length - bar], [width / 2, length]])
    polygon: Floats = np.roll(np.concatenate([right, right[::-1] * [-1, 1]]), 1, axis=0)
    return polygon - centroid(polygon)


def convex_parts(polygon: Floats, is_tee: bool) -> list[Floats]:
    """A rigid piece as convex polygons: itself, or a T's stem and bar."""
    return [polygon[[0, 1, 2, 7]], polygon[3:7]] if is_tee else [polygon]


def curve(length: float, bend: float, rng: np.random.Generator) -> Floats:
    """A smooth centre line whose heading wanders by about `bend` radians."""
    steps = max(round(length / ROPE_STEP), 2)
    along = (np.arange(steps) + 0.5) / steps
    waves = np.arange(1, 3 + int(length / 0.2))
    heading = bend * (rng.normal(size=len(waves)) / waves) @ np.cos(np.pi * np.outer(waves, along))
    moves = np.stack([np.cos(heading), np.sin(heading)], axis=1) * length / steps
    points = np.concatenate([np.zeros((1, 2)), moves.cumsum(axis=0)])
    centred: Floats = points - points.mean(axis=0)
    return centred


def crosses_itself(line: Floats, gap: float) -> bool:
    """Whether two parts of a centre line that are far apart along it come within `gap`."""
    index = np.arange(len(line))
    distant = np.abs(index[:, None] - index) * ROPE_STEP > 1.6 * gap + ROPE_STEP
    return bool((np.linalg.norm(line[:, None] - line, axis=2)[distant] < gap).any())


def heap(count: int, radius: float, rng: np.random.Generator, looseness: float = 1.12, aspect: float = 1.0) -> Floats:
    """Grain centres in one roundish layer, about `looseness` diameters from their neighbours."""
    reach = int(np.sqrt(count * max(aspect, 1 / aspect))) + 2
    row, column = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    sites = np.stack([column + row % 2 / 2, row * np.sqrt(3) / 2], axis=1)
    rank = np.hypot(sites[:, 0] / aspect, sites[:, 1]) + rng.normal(0, 0.45, len(sites))
    return _spread(
        sites[np.argsort(rank)[:count]] * 2 * radius * looseness + rng.normal(0, radius / 2, (count, 2)), radius
    )


def scatter(count: int, radius: float, size: tuple[float, float], rng: np.random.Generator) -> Floats:
    """Grain centres strewn over a rectangle, which they overflow if it is too small for them."""
    return _spread(rng.uniform(-0.5, 0.5, (count, 2)) * size, radius)


def _spread(centres: Floats, radius: float) -> Floats:
    """Move overlapping discs apart."""
    for _ in range(300):
        first, second = KDTree(centres).query_pairs(2 * radius, output_type="ndarray").T
        if not len(first):
            break
        between = centres[first] - centres[second]
        shift = between * (2.1 * radius / np.linalg.norm(between, axis=1, keepdims=True) - 1) * 0.6
        np.add.at(centres, first, shift)
        np.add.at(centres, second, -shift)
    return centres
