"""A plan drawn over its picture: keypoints, targets, pushes, what is avoided, and the predicted result."""

import textwrap

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.wire import ObjectResult, PlanResult
from keyplan.perception.drawing import INK, WHITE, Color, area, dot, font, line, with_labels

LONG_SIDE_PX = 960
BAR_PX = 68
MOST_LABELS = 24
"""Beyond this many keypoints, only those of objects that have a target are labelled."""
PUSH, TARGET, PREDICTED, AVOIDED = (37, 99, 235), (217, 70, 239), (16, 185, 129), (239, 68, 68)
MUTED = (176, 186, 201)


class Painter:
    def __init__(self, rgb: Rgb, upload_size: tuple[int, int]) -> None:
        size = np.maximum(np.array(upload_size) * LONG_SIDE_PX / max(upload_size), 64).round().astype(int)
        shrinking = size[0] < rgb.shape[1]
        self.canvas: Rgb = cv2.resize(
            rgb, size.tolist(), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
        )
        self._scale = size / upload_size

    def at(self, pixels: ArrayLike) -> Floats:
        return np.asarray((np.asarray(pixels, float) + 0.5) * self._scale - 0.5)

    def wash(self, things: list[ObjectResult], color: Color) -> None:
        """Shapes in a translucent fill with a solid edge."""
        tinted = self.canvas.copy()
        for thing in things:
            uv = self.at(thing.point_pixels)
            if thing.kind == "rope":
                line(tinted, uv, color, 13)
            elif thing.kind != "granular":
                area(tinted, uv, color)
        self.canvas = cv2.addWeighted(tinted, 0.33, self.canvas, 0.67, 0)
        for thing in things:
            if thing.kind == "granular":
                for uv in self.at(thing.point_pixels):
                    dot(self.canvas, uv, 3.2, color)
            else:
                line(self.canvas, self.at(thing.point_pixels), color, 2, closed=thing.kind != "rope")

    def target(self, start: Floats, end: Floats) -> None:
        length = float(np.linalg.norm(end - start))
        for along in np.arange(9, length - 11, 8):
            dot(self.canvas, start + (end - start) * along / length, 1.5, TARGET)
        for color, width in ((WHITE, 4), (TARGET, 2)):
            dot(self.canvas, end, 8, color, width)

    def push(self, start: Floats, end: Floats, half_width: float) -> None:
        along = (end - start) / max(float(np.linalg.norm(end - start)), 1e-6)
        across = along[::-1] * [-1, 1]
        head = np.array([end, end - 16 * along + 7 * across, end - 16 * along - 7 * across])
        for color, width in ((WHITE, 6), (PUSH, 3)):
            line(self.canvas, [start, end - 12 * along], color, width)
            line(self.canvas, [start - half_width * across, start + half_width * across], color, width)
            line(self.canvas, head, color, width - 2, closed=True)
        area(self.canvas, head, PUSH)


def preview(rgb: Rgb, upload_size: tuple[int, int], result: PlanResult, caption: str = "") -> Image.Image:
    """`rgb` is the upload at any size. The caption and a key stand in a bar below it."""
    painter = Painter(rgb, upload_size)
    now = {thing.id: thing for thing in result.objects}
    shifted = [thing for thing in result.predicted if thing.id in now and _has_moved(painter, now[thing.id], thing)]
    painter.wash([thing for thing in result.objects if thing.id in result.avoided], AVOIDED)
    painter.wash(shifted, PREDICTED)
    for target in result.targets:
        painter.target(painter.at(target.from_pixel), painter.at(target.to_pixel))
    starts = []
    for push in result.pushes:
        start, end = painter.at([push.start_pixel, push.end_pixel])
        metres = float(np.linalg.norm(np.subtract(push.end, push.start))) if push.start and push.end else 0
        per_metre = float(np.linalg.norm(end - start)) / metres if metres else 400
        painter.push(start, end, result.tool.half_width * per_metre)
        starts.append(start)
    for start in starts:
        dot(painter.canvas, start, 12, WHITE)
        dot(painter.canvas, start, 10.5, PUSH)
    picture = _with_keypoints(painter, result, starts)
    for number, start in enumerate(starts, 1):
        ImageDraw.Draw(picture).text((start[0] + 0.5, start[1] + 0.5), str(number), WHITE, font(14), "mm")
    key = [("keypoint", WHITE, result.keypoints), ("target", TARGET, result.targets), ("push", PUSH, result.pushes)]
    key += [("predicted", PREDICTED, shifted), ("avoided", AVOIDED, result.avoided)]
    return with_bar(picture, caption, [(word, color) for word, color, shown in key if shown])


def _has_moved(painter: Painter, before: ObjectResult, after: ObjectResult) -> bool:
    a, b = painter.at(before.point_pixels), painter.at(after.point_pixels)
    return a.shape != b.shape or bool(np.abs(a - b).max() > 3)


def _with_keypoints(painter: Painter, result: PlanResult, starts: list[Floats]) -> Image.Image:
    wanted = {target.object for target in result.targets}
    labels = []
    for point in result.keypoints:
        uv = painter.at(point.pixel)
        dot(painter.canvas, uv, 4.5, INK)
        dot(painter.canvas, uv, 3, WHITE)
        if len(result.keypoints) <= MOST_LABELS or point.object in wanted:
            labels.append((point.label, uv, INK, WHITE))
    badges = [*starts, *(painter.at(target.to_pixel) for target in result.targets)]
    return with_labels(painter.canvas, labels, 13, [(u - 11, v - 11, u + 11, v + 11) for u, v in badges])


def with_bar(picture: Image.Image, caption: str, key: list[tuple[str, Color]]) -> Image.Image:
    sheet = Image.new("RGB", (picture.width, picture.height + BAR_PX), INK)
    sheet.paste(picture)
    pen, left = ImageDraw.Draw(sheet), 18.0
    text = textwrap.wrap(" ".join(caption.split()), max(picture.width // 10, 8), max_lines=1, placeholder="...")
    pen.text((left, picture.height + 23), "".join(text), WHITE, font(19), "lm")
    for word, color in key:
        pen.circle((left + 5, picture.height + 50), 5, color)
        pen.text((left + 16, picture.height + 50), word, MUTED, font(14), "lm")
        left += font(14).getlength(word) + 38
    return sheet
