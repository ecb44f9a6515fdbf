"""Pictures of stored steps. They are drawn only when asked for, so that no robot waits for them."""

import io

import numpy as np
from PIL import Image

from keyplan.core.arrays import Rgb
from keyplan.core.errors import InputError
from keyplan.core.lens import camera_view, upright
from keyplan.core.pictures import read_picture
from keyplan.core.wire import StepRecord, Task
from keyplan.service.imports import importing
from keyplan.service.store.records import Records

ANIMATION_SIDE = 640
MAX_ANIMATION_FRAMES = 100
FRAME_MS, LAST_FRAME_MS = 1100, 3000


def encode(picture: Image.Image, file_format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, file_format, **options)
    return buffer.getvalue()


def _displayed(image: bytes) -> tuple[Rgb, tuple[int, int]]:
    """The working picture, and the upload's size as displayed."""
    picture = read_picture(image)
    return upright(picture.rgb, picture.orientation), camera_view(picture, None).upload_size


def stored_picture(image: bytes) -> tuple[bytes, tuple[int, int]]:
    rgb, upload_size = _displayed(image)
    return encode(Image.fromarray(rgb), "JPEG", quality=92), upload_size


def _caption(request: Task, step: StepRecord) -> str:
    ending = {"planning": "planning", "push": f"push {step.step + 1}", "succeeded": "done", "failed": "failed"}
    goal = request.instruction or ("Given targets" if request.targets else "Exploring")
    return f"{goal} ({ending[step.status]})"


def _draw(records: Records, episode_id: str, request: Task, step: StepRecord) -> Image.Image:
    with importing():
        from keyplan.perception.preview import preview

    rgb, upload_size = _displayed(records.file("episode", episode_id, step.step, "image"))
    return preview(rgb, upload_size, step.result, _caption(request, step)) if step.result else Image.fromarray(rgb)


def step_preview(records: Records, episode_id: str, n: int) -> bytes:
    request = records.request("episode", episode_id)
    return encode(_draw(records, episode_id, request, records.step(episode_id, n)), "PNG")


def _indexed(frame: Image.Image) -> Image.Image:
    """A palette chosen by area alone loses the small objects' colours, and one chosen by spread bands the table."""
    shares = ((Image.Quantize.MEDIANCUT, 48), (Image.Quantize.MAXCOVERAGE, 208))
    palette = Image.new("P", (1, 1))
    palette.putpalette([value for method, n in shares for value in frame.quantize(n, method).getpalette() or ()])
    return frame.quantize(palette=palette, dither=Image.Dither.NONE)


def animation(records: Records, episode_id: str) -> bytes:
    """A GIF. A very long episode is thinned evenly, keeping its first and last steps."""
    episode = records.episode(episode_id)
    if not episode.steps:
        raise InputError("not_found", "This episode has no steps yet, and so no animation.", 404)
    frames: list[Image.Image] = []
    for n in np.unique(np.linspace(0, len(episode.steps) - 1, MAX_ANIMATION_FRAMES).round().astype(int)):
        frame = _draw(records, episode_id, episode.request, episode.steps[n])
        frame.thumbnail((ANIMATION_SIDE, ANIMATION_SIDE))
        frames.append(_indexed(frame.resize(frames[0].size) if frames else frame))
    durations = [FRAME_MS] * (len(frames) - 1) + [LAST_FRAME_MS]
    return encode(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
