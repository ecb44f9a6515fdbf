"""The perception benchmark, line by line."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from keyplan.benchmarks.perception import photos, simulated
from keyplan.benchmarks.perception.score import Tally
from keyplan.perception.perceiver import Perceiver
from keyplan.simulation.clutter import cluttered_layout
from keyplan.simulation.render import Renderer
from keyplan.simulation.tasks import PAPER_TASKS

FIRST_SEED = 5000
"""Thresholds were set on seeds below 1000."""
PUSHES = 6


def report(folder: Path | None, scenes: int, trials: int) -> Iterator[str]:
    originals = [photos.load_photo(folder, name) for name in photos.LABELS] if folder else []
    perceiver = Perceiver()
    if originals:
        yield from _on_photos(perceiver, originals)
    for name in ("RGB-D", "colour alone") if scenes else ():
        seeds = range(FIRST_SEED, FIRST_SEED + scenes)
        yield f"Cluttered scenes, {name}: {simulated.find_in_clutter(perceiver, simulated.SENSORS[name], seeds)}"
    tasks = [(task, FIRST_SEED + n) for task in PAPER_TASKS for n in range(trials)]
    for name, sensor in simulated.SENSORS.items() if tasks else ():
        yield from _tracking(name, simulated.follow_pushes(perceiver, sensor, tasks, PUSHES))
    picture = next((photo.picture for photo in originals if photo.picture.size == (640, 480)), None) or _rendered()
    small, large = simulated.seconds_by_size(perceiver, picture, [(640, 480), (4000, 3000)])
    yield f"JPEG to scene: VGA {small:.2f} s, 12 megapixels {large:.2f} s, {large / small:.2f} times as long"


def _rendered() -> Image.Image:
    layout = cluttered_layout(FIRST_SEED)
    return Image.fromarray(Renderer.random(layout, FIRST_SEED).render(layout.items).rgb)


def _on_photos(perceiver: Perceiver, originals: list[photos.Photo]) -> Iterator[str]:
    for name, spoil in photos.SPOILS.items():
        total, seconds = Tally(), []
        for photo in (spoiled for original in originals for spoiled in spoil(original)):
            frame, start = photo.frame(), time.perf_counter()
            total += photos.tally(photo, perceiver.perceive(frame))
            seconds.append(time.perf_counter() - start)
        yield f"Photos, {name}: {total}; {np.median(seconds):.2f} s median, {max(seconds):.2f} s worst"


def _tracking(name: str, followed: simulated.Followed) -> Iterator[str]:
    median, slow = np.percentile(followed.seconds, (50, 95)) * 1000
    yield (
        f"Tracking, {name}: {len(followed.seconds)} frames, {followed.false_alarms} false alarms, "
        f"{median:.0f} ms median, {slow:.0f} ms at p95"
    )
    for kind, errors in sorted(followed.errors.items()):
        within = np.mean(np.array(errors) <= simulated.TOLERANCE_M[kind])
        yield f"  {kind}: {np.median(errors) * 1000:.1f} mm median, {within:.1%} within tolerance"
