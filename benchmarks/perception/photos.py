"""Recall and precision on real photos, as taken and spoiled. The expected objects are model-labelled."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from keyplan.benchmarks.perception.score import Tally, pair_up
from keyplan.core.arrays import Floats
from keyplan.core.decode import make_frame, parse_setup
from keyplan.core.errors import InputError
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene, SceneObject
from keyplan.core.setup import Setup, Workspace
from keyplan.perception import colors

LABELS: dict[str, Any] = json.loads((files(__package__) / "labels.json").read_text())
"""For each photo, its objects as [kind, colour word, u, v, tolerance in pixels]; with `fixtures`, further obstacles."""


@dataclass(frozen=True)
class Photo:
    """`labels` holds each object's u, v and tolerance, in this picture's pixels."""

    name: str
    picture: Image.Image
    depth: Image.Image | None
    setup: Setup
    labels: Floats

    def frame(self) -> Frame:
        depth = None if self.depth is None else np.asarray(self.depth) * self.setup.depth_scale
        return make_frame(np.asarray(self.picture), depth, self.setup)

    def warped(self, size: tuple[int, int], scale: Floats, shift: Floats) -> "Photo":
        """The same world, with pixels' edges moved to `edge * scale + shift`. One negative scale mirrors the world."""
        box = np.sort((np.array([[0, 0], size]) - shift) / scale, axis=0).ravel().tolist()

        def warp(picture: Image.Image, resample: Image.Resampling) -> Image.Image:
            pixels = np.asarray(picture.resize(size, resample, box))
            return Image.fromarray(pixels[:: int(np.sign(scale[1])), :: int(np.sign(scale[0]))])

        depth = None if self.depth is None else warp(self.depth, Image.Resampling.NEAREST)
        labels = np.column_stack([(self.labels[:, :2] + 0.5) * scale + shift - 0.5, self.labels[:, 2] * abs(scale[0])])
        setup = _warped_setup(self.setup, size, scale, shift, size[0] / abs(scale[0]) / self.picture.width)
        return Photo(self.name, warp(self.picture, Image.Resampling.BICUBIC), depth, setup, labels)


def _warped_setup(setup: Setup, size: tuple[int, int], scale: Floats, shift: Floats, kept: float) -> Setup:
    camera, workspace = setup.camera, setup.workspace
    if camera is None or workspace is None:
        return Setup(image_width_m=setup.image_width_m and setup.image_width_m * kept)
    mirror = float(np.prod(np.sign(scale)))
    cx, cy = (np.array([camera.cx, camera.cy]) + 0.5) * scale + shift - 0.5
    distortion = np.pad(camera.distortion, (0, 8 - len(camera.distortion))) * [1, 1, *np.sign(scale[::-1]), 1, 1, 1, 1]
    pose = np.diag([mirror, 1, 1, 1]) @ np.array(camera.camera_to_world) @ np.diag([*np.sign(scale), 1, 1])
    lens = {"width": size[0], "height": size[1], "fx": camera.fx * abs(scale[0]), "fy": camera.fy * abs(scale[1])}
    lens |= {"cx": cx, "cy": cy, "distortion": distortion.tolist(), "camera_to_world": pose.tolist()}
    low, high = sorted(mirror * x for x in workspace.x)
    return Setup(camera=camera.model_copy(update=lens), workspace=Workspace(x=(low, high), y=workspace.y))


def load_photo(folder: Path, name: str) -> Photo:
    path = folder / name
    if not path.is_file():
        raise InputError("missing_photo", f"There is no {name} in {folder}; name the folder that holds the photos.")
    calibration, depth = path.with_suffix(".json"), path.with_name(f"{path.stem}-depth.png")
    scale = Setup(image_width_m=LABELS[name]["image_width_m"])
    return Photo(
        name,
        Image.open(path).convert("RGB"),
        Image.open(depth).convert("F") if depth.exists() else None,
        parse_setup(calibration.read_bytes()) if calibration.exists() else scale,
        np.array([label[2:] for label in LABELS[name]["objects"]], float),
    )


def flipped(photo: Photo, across: int, down: int) -> Photo:
    signs = np.array([across, down], float)
    return photo.warped(photo.picture.size, signs, np.array(photo.picture.size) * (signs < 0))


def cropped(photo: Photo, left: float, top: float, right: float, bottom: float) -> Photo:
    full = np.array(photo.picture.size)
    corner = (full * [left, top]).round()
    width, height = ((full * [1 - right, 1 - bottom]).round() - corner).astype(int).tolist()
    return photo.warped((width, height), np.ones(2), -corner)


def rescaled(photo: Photo, factor: float) -> Photo:
    width, height = (round(side * factor) for side in photo.picture.size)
    return photo.warped((width, height), np.array([width, height]) / photo.picture.size * (1 + 1e-9), np.zeros(2))


def compressed(photo: Photo, quality: int) -> Photo:
    photo.picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return replace(photo, picture=Image.open(file))


def cast(photo: Photo, *gains: float) -> Photo:
    return replace(photo, picture=Image.fromarray(np.clip(np.asarray(photo.picture) * gains, 0, 255).astype(np.uint8)))


SPOILS: dict[str, Callable[[Photo], list[Photo]]] = {
    "as taken": lambda photo: [photo],
    "flips": lambda photo: [flipped(photo, *signs) for signs in ((-1, 1), (1, -1), (-1, -1))],
    "crops": lambda photo: [cropped(photo, 0.07, 0.07, 0, 0), cropped(photo, 0.03, 0, 0.08, 0.06)],
    "rescaling": lambda photo: [rescaled(photo, factor) for factor in (0.5, 0.75, 2.5)],
    "JPEG loss": lambda photo: [compressed(photo, quality) for quality in (70, 35)],
    "colour casts": lambda photo: [
        cast(photo, *gains) for gains in ((1.12, 1, 0.8), (0.82, 0.97, 1.12), (0.9, 1.05, 0.9), (0.6, 0.6, 0.6))
    ],
}


def _miss(scene: Scene, thing: SceneObject, kind: str, color: str, label: Floats) -> float:
    if thing.kind != kind or colors.match(color, thing.rgb) < 0.3:
        return np.inf
    place = thing.points[len(thing.points) // 2] if kind == "rope" else thing.position
    seen = scene.view.to_upload(scene.view.to_pixel(place, thing.height / 2))
    return float(np.linalg.norm(seen - label[:2]) / label[2])


def tally(photo: Photo, scene: Scene) -> Tally:
    """An object counts where its kind is right, the labelled colour word fits it, and it is in its place."""
    known = LABELS[photo.name]
    misses = [
        [_miss(scene, thing, kind, color, label) for thing in scene.objects]
        for (kind, color, *_), label in zip(known["objects"], photo.labels, strict=True)
    ]
    pairs = pair_up(np.array(misses))
    others = [thing for n, thing in enumerate(scene.objects) if n not in pairs.values()]
    false = [thing for thing in others if not (known["fixtures"] and thing.kind == "obstacle")]
    return Tally(len(pairs), len(misses), len(pairs) + len(false))
