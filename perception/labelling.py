"""The picture that a VLM is shown: the table from straight above, to scale, with its keypoints labelled."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.perception.drawing import INK, WHITE, Color, dot, font, line, with_labels

LONG_SIDE_PX = 768
CROWDED_SIDE_PX = 1280
CROWD = 30
MARGIN_M = 0.02
TEXT_PX = 17
YELLOW, UNSEEN = (255, 221, 51), (120, 120, 120)


class Overhead:
    """A map of the workspace whose right and up are the picture's."""

    def __init__(self, scene: Scene, long_side: int) -> None:
        self._view, self._axes = scene.view, scene.view.axes * [[1], [-1]]
        corners = scene.view.workspace.corners @ self._axes.T
        self._low, span = corners.min(axis=0) - MARGIN_M, np.ptp(corners, axis=0) + 2 * MARGIN_M
        self.per_metre = long_side / span.max()
        self.size: tuple[int, int] = tuple(np.maximum(span * self.per_metre, 160).round().astype(int).tolist())

    def pixel(self, xy: Floats, height: float = 0.0) -> Floats:
        """Where a point above the table appears, since the camera's parallax stays in the map."""
        shown = self._view.to_table(self._view.to_pixel(xy, height))
        return np.asarray((shown @ self._axes.T - self._low) * self.per_metre)

    def render(self, rgb: Rgb) -> Rgb:
        width, height = self.size
        grid = np.stack(np.meshgrid(*((np.arange(n // 4) + 0.5) * n / (n // 4) - 0.5 for n in self.size)), axis=-1)
        uv = self._view.to_pixel((grid / self.per_metre + self._low) @ self._axes).astype(np.float32)
        return np.asarray(cv2.remap(rgb, cv2.resize(uv, (width, height)), None, cv2.INTER_CUBIC, borderValue=UNSEEN))


def labelled_picture(frame: Frame, scene: Scene) -> Image.Image:
    """Each object's first keypoint also carries the object's id; `C` and a 10 cm bar are drawn too.

    Labels keep off stickers and letters, which may have to be read.
    """
    overhead = Overhead(scene, CROWDED_SIDE_PX if len(scene.keypoints) > CROWD else LONG_SIDE_PX)
    canvas, centre = overhead.render(frame.rgb), overhead.pixel(scene.view.centre)
    line(canvas, overhead.pixel(scene.view.workspace.corners), INK, 1, closed=True)
    for color, width in ((INK, 4), (WHITE, 2)):
        for arm in np.eye(2) * 7:
            line(canvas, [centre - arm, centre + arm], color, width)
    labels: list[tuple[str, Floats, Color, Color]] = [("C", centre, INK, WHITE)]
    named = set[str]()
    for point in scene.keypoints:
        uv = overhead.pixel(point.position, scene[point.object].height / 2)
        flat = scene[point.object].kind == "mark"
        dot(canvas, uv, 2.5 if flat else 5, INK)
        dot(canvas, uv, 1.5 if flat else 3.5, YELLOW)
        labels.append((point.label if point.object in named else f"{point.label} ({point.object})", uv, YELLOW, INK))
        named.add(point.object)
    length, bottom = 0.1 * overhead.per_metre, overhead.size[1] - 6
    legend = (6, bottom - 26, length + 82, bottom)
    legible = [overhead.pixel(t.points) for t in scene.objects if t.kind == "mark" and t.interior is None]
    picture = with_labels(canvas, labels, TEXT_PX, [legend, *((*uv.min(axis=0), *uv.max(axis=0)) for uv in legible)])
    pen = ImageDraw.Draw(picture)
    pen.rectangle(legend, WHITE)
    pen.rectangle((14, bottom - 16, 14 + length, bottom - 11), INK)
    pen.text((22 + length, bottom - 13), "10 cm", INK, font(TEXT_PX), "lm")
    return picture
