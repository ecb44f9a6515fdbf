"""Smooth lines, and labels that keep clear of each other, in the font that ships inside Pillow. Pixels throughout."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from keyplan.core.arrays import Floats, Rgb

Color = tuple[int, int, int]
Box = tuple[float, float, float, float]
WHITE, INK = (255, 255, 255), (17, 24, 39)
CELL = 4


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _fixed(uv: ArrayLike) -> np.ndarray[tuple[int, ...], np.dtype[np.int32]]:
    return np.asarray(np.clip(np.asarray(uv, float), -2e4, 2e4) * 16).round().astype(np.int32)


def line(canvas: Rgb, uv: ArrayLike, color: Color, width: int, closed: bool = False) -> None:
    cv2.polylines(canvas, [_fixed(uv)], closed, color, width, cv2.LINE_AA, 4)


def area(canvas: Rgb, uv: ArrayLike, color: Color) -> None:
    cv2.fillPoly(canvas, [_fixed(uv)], color, cv2.LINE_AA, 4)


def dot(canvas: Rgb, uv: ArrayLike, radius: float, color: Color, width: int = cv2.FILLED) -> None:
    cv2.circle(canvas, _fixed(uv).tolist(), round(16 * radius), color, width, cv2.LINE_AA, 4)


def png(picture: Image.Image) -> bytes:
    """OpenCV's encoder takes under half the time of Pillow's fastest."""
    return bytes(cv2.imencode(".png", cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR))[1].data)


def place_labels(anchors: Floats, sizes: Floats, bounds: tuple[int, int], taken: Sequence[Box] = ()) -> list[Box]:
    """For each anchor, the nearest box of its size that covers no anchor, no other box and nothing `taken`."""
    used = np.zeros((bounds[1] // CELL, bounds[0] // CELL), np.uint8)

    def reserve(box: Sequence[float]) -> None:
        left, top, right, bottom = (max(int(edge // CELL), 0) for edge in box)
        used[top : bottom + 1, left : right + 1] = 1

    for box in [*taken, *np.hstack([anchors - 9, anchors + 9]).tolist()]:
        reserve(box)
    placed: list[Box] = []
    for (u, v), (width, height) in zip(anchors.tolist(), sizes.tolist(), strict=True):
        window = np.ones((int(height // CELL) + 1, int(width // CELL) + 1), np.uint8)
        blocked = cv2.dilate(used, window, anchor=(0, 0), borderValue=1)
        lefts, tops = np.arange(blocked.shape[1]) * CELL, np.arange(blocked.shape[0])[:, None] * CELL
        across, down = lefts + width / 2 - u - 6, tops + height / 2 - v + 3
        row, column = np.unravel_index(((across / 2) ** 2 + down**2 + 1e9 * blocked).argmin(), blocked.shape)
        left, top = float(column * CELL), float(row * CELL)
        placed.append((left, top, left + width, top + height))
        reserve(placed[-1])
    return placed


def with_labels(
    canvas: Rgb, labels: Sequence[tuple[str, Floats, Color, Color]], size: int, taken: Sequence[Box] = ()
) -> Image.Image:
    """Each label is its text, the pixel that it names, its ground and its ink."""
    anchors = np.array([anchor for _, anchor, _, _ in labels]).reshape(-1, 2)
    sizes = np.array([(font(size).getlength(text) + 0.55 * size, 1.3 * size) for text, *_ in labels]).reshape(-1, 2)
    boxes = place_labels(anchors, sizes, (canvas.shape[1], canvas.shape[0]), taken)
    for (_, anchor, ground, _), box in zip(labels, boxes, strict=True):
        end = np.clip(anchor, box[:2], box[2:])
        line(canvas, [anchor + (end - anchor) * 5 / max(float(np.linalg.norm(end - anchor)), 5), end], ground, 1)
    picture = Image.fromarray(canvas)
    pen = ImageDraw.Draw(picture)
    for (text, _, ground, ink), box in zip(labels, boxes, strict=True):
        pen.rounded_rectangle(box, size // 4, ground)
        pen.text(((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), text, ink, font(size), "mm")
    return picture
