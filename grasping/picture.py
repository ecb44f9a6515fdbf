"""A grasp's picture: the things with their names, the best grasp in bold, and the runners-up."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.grasps import Grasp
from keyplan.core.polygons import rotation
from keyplan.core.wire import ThingResult
from keyplan.perception.drawing import INK, WHITE, dot, line, with_labels
from keyplan.perception.preview import AVOIDED, PREDICTED, PUSH, Painter, with_bar

RUNNERS_UP = 2


def corners(grasp: Grasp) -> Floats:
    """Round the rectangle, so that corners 0 and 1 are one jaw and corners 2 and 3 the other."""
    signs = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
    return np.asarray(grasp.pixel + signs * [grasp.opening_pixels / 2, grasp.jaw_pixels / 2] @ rotation(grasp.angle))


def grasp_picture(
    rgb: Rgb,
    upload_size: tuple[int, int],
    things: Sequence[ThingResult],
    grasps: Sequence[Grasp] = (),
    avoided: Sequence[str] = (),
    caption: str = "",
) -> Image.Image:
    painter = Painter(rgb, upload_size)
    painter.wash([thing for thing in things if thing.id in avoided], AVOIDED)
    for thing in things:
        line(painter.canvas, painter.at(thing.point_pixels), WHITE, 1, closed=True)
    boxes = []
    for rank, grasp in reversed(list(enumerate(grasps[: RUNNERS_UP + 1]))):
        uv, color, bold = painter.at(corners(grasp)), PUSH if rank else PREDICTED, 1 if rank else 2
        line(painter.canvas, uv, color, bold, closed=True)
        for jaw in (uv[:2], uv[2:]):
            line(painter.canvas, jaw, WHITE, 3 * bold + 2)
            line(painter.canvas, jaw, color, 3 * bold)
        dot(painter.canvas, uv.mean(axis=0), 2 * bold, color)
        boxes.append((*uv.min(axis=0).tolist(), *uv.max(axis=0).tolist()))
    labels = [(f"{thing.id} {thing.name}", painter.at(thing.pixel), INK, WHITE) for thing in things]
    key = [(f"best grasp: {grasp.part}", PREDICTED) for grasp in grasps[:1]]
    key += [("next best", PUSH)] * (len(grasps) > 1) + [("avoided", AVOIDED)] * bool(avoided)
    return with_bar(with_labels(painter.canvas, labels, 14, boxes), caption, key)
