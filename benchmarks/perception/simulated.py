"""Finding and tracking objects in rendered scenes, scored against the simulator's true state."""

import io
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.spatial import cKDTree

from keyplan.benchmarks.perception.cartoon import cartoon
from keyplan.benchmarks.perception.score import Tally, pair_up
from keyplan.core.arrays import Floats
from keyplan.core.decode import decode_frame, make_frame
from keyplan.core.frame import Frame
from keyplan.core.polygons import resample
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Setup
from keyplan.perception.perceiver import Perceiver
from keyplan.simulation import contact
from keyplan.simulation.clutter import cluttered_layout
from keyplan.simulation.layout import Item, Layout
from keyplan.simulation.render import Renderer
from keyplan.simulation.tasks import task_layout
from keyplan.simulation.world import World

TOLERANCE_M = {"cube": 0.01, "t_block": 0.01, "mark": 0.015, "rope": 0.025, "granular": 0.015, "obstacle": 0.04}
PREDICTION_ERROR = 0.2
"""The prior is the truth, off by about this share of the way that the object moved."""


@dataclass(frozen=True)
class Sensor:
    depth: bool = True
    cartoon: bool = False

    def frame(self, renderer: Renderer, items: Sequence[Item]) -> Frame:
        shot = None if self.cartoon else renderer.render(items)
        rgb, depth = (shot.rgb, shot.depth) if shot else cartoon(renderer.view, items)
        return make_frame(rgb, depth if self.depth else None, renderer.setup)


SENSORS = {
    "RGB-D": Sensor(),
    "colour alone": Sensor(depth=False),
    "flat colours, with depth": Sensor(cartoon=True),
    "flat colours alone": Sensor(depth=False, cartoon=True),
}


def error(true: SceneObject, seen: SceneObject) -> float:
    """Metres: at the worst grain, the worst point of a rope or corner of a T, or else the centre."""
    if true.kind != seen.kind:
        return np.inf
    if true.kind == "granular":
        return float(max(cKDTree(a.points).query(b.points)[0].max() for a, b in ((true, seen), (seen, true))))
    if true.kind == "rope":
        line = resample(true.points, len(seen.points))
        return float(min(np.linalg.norm(line[::way] - seen.points, axis=1).max() for way in (1, -1)))
    if true.kind == "t_block":
        return float(np.linalg.norm(true.points - seen.points, axis=1).max())
    return float(np.linalg.norm(true.position - seen.position))


def matches(true: Sequence[SceneObject], seen: Sequence[SceneObject]) -> dict[int, int]:
    misses = [[error(item, thing) / TOLERANCE_M[item.kind] for thing in seen] for item in true]
    return pair_up(np.array(misses).reshape(len(true), len(seen)))


def find_in_clutter(perceiver: Perceiver, sensor: Sensor, seeds: range) -> Tally:
    """Every fourth view is oblique. Things that are wholly hidden count as missed."""
    total = Tally()
    for seed in seeds:
        layout = cluttered_layout(seed)
        scene = perceiver.perceive(sensor.frame(Renderer.random(layout, seed, oblique=seed % 4 == 3), layout.items))
        total += Tally(len(matches(layout.items, scene.objects)), len(layout.items), len(scene.objects))
    return total


def pushed(layout: Layout, pushes: int, rng: np.random.Generator) -> Iterator[Sequence[Item]]:
    """The table after each of some random pushes, which crowd things on to a mark where there is one."""
    world = World(layout)
    for _ in range(50 * pushes):
        things = world.objects()
        movable = [thing for thing in things if thing.movable]
        thing = movable[rng.integers(len(movable))]
        at = thing.position if thing.is_polygon else thing.points[rng.integers(len(thing.points))]
        marks = [mark.position for mark in things if mark.kind == "mark" and thing.kind != "rope"]
        way = (marks[0] - at if marks else np.zeros(2)) + rng.normal(0, 0.01 if marks else 0.04, 2)
        length = float(np.linalg.norm(way))
        start = at - way / length * rng.uniform(0.03, 0.09)
        tool = contact.tool_at(layout.tool, start, way / length)
        if pushes and all(contact.gap(tool, other) > 0.002 for other in things if other.kind != "mark"):
            world.push(start, at + way / length * (min(length, 0.2) - 0.015))
            pushes -= 1
            yield world.objects()


def prior(thing: SceneObject, before: Item, after: Item, rng: np.random.Generator) -> Floats:
    """What a fair dynamics model might predict for a perceived object."""
    noise = rng.normal(0, PREDICTION_ERROR * np.linalg.norm(after.points - before.points, axis=1).mean() / 2**0.5, 2)
    if thing.kind == "rope":
        start, end = np.linalg.norm(before.points[[0, -1]] - thing.points[0], axis=1)
        return resample(after.points, len(thing.points))[:: 1 if start < end else -1] + noise
    shifted = after.points if thing.kind == "granular" else thing.points + after.position - before.position
    return np.asarray(shifted + noise)


@dataclass(frozen=True)
class Followed:
    errors: dict[str, list[float]]
    """By kind; infinite for an object that was lost or never found."""
    false_alarms: int
    seconds: list[float]


def follow_pushes(perceiver: Perceiver, sensor: Sensor, trials: Sequence[tuple[str, int]], pushes: int) -> Followed:
    """Tracks each task and seed until something leaves the workspace. An object that takes another's id is an error."""
    errors: dict[str, list[float]] = {}
    alarms, seconds = 0, []
    for task, seed in trials:
        layout, rng = task_layout(task, seed), np.random.default_rng(seed)
        renderer, before = Renderer.random(layout, seed), list(layout.items)
        scene = perceiver.perceive(sensor.frame(renderer, before))
        ids = {n: scene.objects[found].id for n, found in matches(before, scene.objects).items()}
        for after in pushed(layout, pushes, rng):
            if not all(contact.within(item, layout.workspace, 0) for item in after):
                break
            known = {thing.id: thing for thing in scene.objects if thing.movable}
            predicted = {i: prior(known[i], before[n], after[n], rng) for n, i in ids.items() if i in known}
            frame, start = sensor.frame(renderer, after), time.perf_counter()
            tracked = perceiver.track(frame, scene, predicted)
            seconds.append(time.perf_counter() - start)
            scene, before, alarms = tracked.scene, list(after), alarms + tracked.changed
            now = {thing.id: thing for thing in scene.objects}
            for n, item in enumerate(after):
                errors.setdefault(item.kind, []).append(error(item, now[ids[n]]) if ids.get(n) in now else np.inf)
    return Followed(errors, alarms, seconds)


def seconds_by_size(perceiver: Perceiver, picture: Image.Image, sizes: Sequence[tuple[int, int]]) -> list[float]:
    """The median time from a JPEG's bytes to a scene, for one 4:3 picture at several sizes."""
    medians = []
    for size in sizes:
        picture.resize(size, Image.Resampling.BICUBIC).save(file := io.BytesIO(), "JPEG", quality=90)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            perceiver.perceive(decode_frame(file.getvalue(), None, Setup()))
            times.append(time.perf_counter() - start)
        medians.append(statistics.median(times))
    return medians
