"""Areas of the table, and the goal language's places and regions as points and areas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from keyplan.core.arrays import Floats
from keyplan.core.polygons import centroid, polyline_distance, resample, signed_distance
from keyplan.core.scene import Scene, SceneObject
from keyplan.planners.goal import Circle, Place, Region


@dataclass(frozen=True)
class Area:
    """All within `radius` of a point, of a polyline or, if `filled`, of a polygon."""

    points: Floats
    radius: float = 0.0
    filled: bool = False

    @property
    def is_path(self) -> bool:
        return len(self.points) > 1 and not self.filled

    def distance(self, places: Floats) -> Floats:
        """From (..., 2) places to the boundary; negative inside."""
        if len(self.points) == 1:
            (x, y), dx, dy = self.points[0], places[..., 0], places[..., 1]
            from_centre: Floats = np.sqrt((dx - x) ** 2 + (dy - y) ** 2)
            return from_centre - self.radius
        return (signed_distance if self.filled else polyline_distance)(places, self.points) - self.radius

    def gradient(self, places: Floats) -> Floats:
        slope = (self.distance(places[:, None] + 1e-5 * np.eye(2)) - self.distance(places)[:, None]) + 1e-12
        unit: Floats = slope / np.linalg.norm(slope, axis=1, keepdims=True)
        return unit

    def nearest_on_path(self, places: Floats) -> Floats:
        stations = resample(self.points, 64)
        nearest: Floats = stations[np.linalg.norm(places[:, None] - stations, axis=2).argmin(axis=1)]
        return nearest

    @cached_property
    def heart(self) -> tuple[Floats, float]:
        """The point deepest inside, taking the middle one of those about as deep, and its depth."""
        if not self.filled:
            return self.points.mean(axis=0), self.radius
        (x0, y0), (x1, y1) = self.points.min(axis=0), self.points.max(axis=0)
        grid = np.stack(np.meshgrid(np.linspace(x0, x1, 15), np.linspace(y0, y1, 15)), axis=-1).reshape(-1, 2)
        grid = np.vstack([centroid(self.points), grid])
        depths = -self.distance(grid)
        best = int(np.argmax(depths - 0.1 * np.linalg.norm(grid - grid[0], axis=1)))
        return grid[best], float(depths[best])


def locate(place: Place, scene: Scene) -> Floats:
    anchors = {point.label: point.position for point in scene.keypoints}
    if place.anchor == "C":
        anchor = scene.view.centre
    else:
        anchor = anchors[place.anchor] if place.anchor in anchors else scene[place.anchor].position
    located: Floats = anchor + np.array(place.offset)
    return located


def outline_of(thing: SceneObject) -> Floats:
    """A polygon round an object; for a rope or a pile, its hull."""
    if thing.is_polygon:
        return thing.points
    corners = (thing.points[:, None] + max(thing.radius, 1e-3) * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])).reshape(
        -1, 2
    )
    hull: Floats = corners[ConvexHull(corners).vertices]
    return hull


def region_outline(region: Region, scene: Scene) -> Floats:
    """A polygon that holds all of a region, a drawn outline's own tape included."""
    if isinstance(region, str):
        return outline_of(scene[region])
    centre = locate(region.centre, scene)
    if isinstance(region, Circle):
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ring: Floats = centre + region.radius / np.cos(np.pi / 16) * np.column_stack([np.cos(angles), np.sin(angles)])
        return ring
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [region.width / 2, region.height / 2]
    box: Floats = centre + corners @ scene.view.axes
    return box


def region_interior(region: Region, scene: Scene) -> Area:
    if isinstance(region, Circle):
        return Area(locate(region.centre, scene)[None], region.radius)
    drawn = scene[region].interior if isinstance(region, str) else None
    return Area(region_outline(region, scene) if drawn is None else drawn, filled=True)
