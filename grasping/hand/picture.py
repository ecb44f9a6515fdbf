"""The hand on the thing from three sides, with the forbidden part in red. Drawn in parallel projection, with no GL."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from keyplan.core.arrays import Floats, Ints, Mask, Rgb
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.spread import principal_axes
from keyplan.grasping.hand.wish import Held, Wish
from keyplan.perception.preview import AVOIDED, PREDICTED, with_bar
from keyplan.simulation.tools.raster import rasterise

LARGE_PX = 640
BACKDROP_M = 0.005
PLAIN, WANTED, FORBIDDEN, UNSEEN, HAND, SHADOW, AROUND, GROUND = range(8)
_PALE, _BLUE = (222, 224, 229), (96, 150, 240)
_COLORS = np.array(
    [(186, 190, 198), PREDICTED, AVOIDED, _PALE, _BLUE, (205, 209, 216), (234, 224, 204), (248, 249, 251)], np.float32
)
_LIGHT = np.array([-0.35, -0.5, -0.79], np.float32)
_FAR = np.float32(2**20)
"""Depths are pixels, made large so that the rasteriser's perspective vanishes; this one is the background's."""
_NEAR = _FAR / 2


@dataclass(frozen=True)
class _Stage:
    """About the hand and the thing's common centre. `radius` closes the gaps between points."""

    points: Floats
    labels: Ints
    radius: float
    vertices: Floats
    faces: Ints
    normals: Floats
    backdrop: Floats
    backdrop_labels: Ints
    """Shadows on the table, and other things. They are drawn flat and behind, so that they hide nothing."""

    def drawn(self, view: Floats, side: int) -> Rgb:
        """The rows of `view` are the picture's right, down and forward."""
        framed = np.vstack([self.points, self.vertices]) @ view.T
        low, high = framed.min(axis=0), framed.max(axis=0)
        scale = 0.9 * side / (high - low)[:2].max()
        shift = [side / 2, side / 2, 0] - (low + high) / 2 * scale
        points, vertices, backdrop = (
            cloud @ view.T * scale + shift for cloud in (self.points, self.vertices, self.backdrop)
        )
        depth, labels = _splatted(points, self.labels, max(round(self.radius * scale), 1), side)
        light = _lit(depth, labels != GROUND, max(self.radius * scale, 1.0))
        depth += _NEAR
        seen, _ = rasterise(vertices[:, :2].copy(), vertices[:, 2] + _NEAR, self.faces, depth)
        hand = seen >= 0
        labels[hand], light[hand] = HAND, np.abs(self.normals @ (_LIGHT @ view))[seen[hand]]
        step = np.maximum(depth - cv2.erode(depth, None), 0) / (0.012 * scale)
        shade = (0.5 + 0.55 * light) * (labels != GROUND) + (labels == GROUND)
        shade *= 1 - 0.45 * cv2.GaussianBlur(np.minimum(step * step, 1), (3, 3), 0.6)
        if len(backdrop):
            behind = _splatted(backdrop, self.backdrop_labels, int(BACKDROP_M * scale) + 1, side)[1]
            labels = np.where(labels == GROUND, behind, labels)
        return np.asarray(cv2.convertScaleAbs(_COLORS[labels] * shade[..., None].astype(np.float32)), np.uint8)


def _splatted(points: Floats, labels: Ints, radius: int, side: int) -> tuple[Floats, Ints]:
    """Each point as a disc, the nearest in front. A label rides in the last bits of its depth."""
    u, v = points[:, :2].round().astype(int).T
    inside = (np.minimum(u, v) >= 0) & (np.maximum(u, v) < side)
    keys = np.full((side, side), _FAR * 8 + GROUND, np.float32)
    np.minimum.at(keys, (v[inside], u[inside]), (np.round(points[:, 2] * 4) * 8 + labels)[inside].astype(np.float32))
    grow, shrink = (cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * r + 1,) * 2) for r in (radius, radius * 2 // 3))
    whole = cv2.dilate(cv2.erode(keys, grow), shrink).astype(np.int32)
    return (whole >> 3).astype(np.float32) / 4, whole & 7


def _lit(depth: Floats, solid: Mask, blur: float) -> Floats:
    """From the slopes of the depth picture, smoothed over a few points."""
    weight = solid.astype(np.float32)
    smooth = cv2.GaussianBlur(depth * weight, (0, 0), blur) / (cv2.GaussianBlur(weight, (0, 0), blur) + 1e-6)
    du, dv = (cv2.Sobel(smooth, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    return np.asarray(np.maximum(du * _LIGHT[0] + dv * _LIGHT[1] - _LIGHT[2], 0) / np.sqrt(du * du + dv * dv + 1))


def _views(shape: Shape, palm: Floats) -> list[Floats]:
    """Over a table, from above it. Otherwise round the thing's length, starting broadside and facing the palm."""
    length, width, thickness = principal_axes(shape.points)
    thickness = thickness * (np.sign(thickness @ (palm - shape.points.mean(axis=0))) or 1)
    if shape.table is None:
        turns = np.radians([20, 140, 260])
        forwards = [np.cos(turn) * thickness + np.sin(turn) * width for turn in turns]
        return [np.array([length, np.cross(forward, length), forward]) for forward in forwards]
    up = shape.table[:3]
    flat = max((length, width), key=lambda axis: np.linalg.norm(np.cross(axis, up)) + 0.5 * (axis is length))
    across = np.cross(up, flat) / np.linalg.norm(np.cross(up, flat))
    views = []
    for turn, dip in np.radians([[0, 30], [180, 30], [70, 65]]):
        level = np.cos(turn) * across + np.sin(turn) * np.cross(up, across)
        forward, right = np.cos(dip) * level - np.sin(dip) * up, np.cross(level, up)
        views.append(np.array([right, np.cross(forward, right), forward]))
    return views


def _backdrop(shape: Shape, hand: Floats) -> tuple[Floats, Ints]:
    shadows = np.empty((0, 3))
    if shape.table is not None:
        above = np.vstack([shape.points, hand])
        shadows = above - np.outer(above @ shape.table[:3] + shape.table[3], shape.table[:3])
    return np.vstack([shadows, shape.others]), np.repeat([SHADOW, AROUND], [len(shadows), len(shape.others)])


def hand_picture(shape: Shape, held: Held, mesh: tuple[Floats, Ints], wish: Wish, caption: str) -> Image.Image:
    """`mesh` is the posed hand's."""
    wanted, forbidden = wish.wanted and wish.wanted.word, [part.word for part in wish.forbidden]
    centre, own = shape.points.mean(axis=0), np.where(held.forbidden, FORBIDDEN, held.wanted * bool(wanted) * WANTED)
    labels = np.concatenate([own, np.full(len(shape.hidden), UNSEEN)])
    points, vertices = np.vstack([shape.points, shape.hidden]) - centre, mesh[0] - centre
    tree = KDTree(shape.points, balanced_tree=False, compact_nodes=False)
    radius = float(np.median(tree.query(shape.points[:: len(own) // 100 + 1], [7])[0]))
    a, b, c = (vertices[corner] for corner in mesh[1].T)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-18
    backdrop, backdrop_labels = _backdrop(shape, mesh[0])
    stage = _Stage(points, labels, radius, vertices, mesh[1], normals, backdrop - centre, backdrop_labels)
    first, *others = _views(shape, held.pose[:3, 3])
    canvas = np.hstack([stage.drawn(first, LARGE_PX), np.vstack([stage.drawn(v, LARGE_PX // 2) for v in others])])
    canvas[:, LARGE_PX] = canvas[LARGE_PX // 2, LARGE_PX:] = (214, 218, 225)
    key = {f"hold: {wanted}": PREDICTED} if wanted else {}
    key |= {f"keep off: {', '.join(forbidden)}": AVOIDED} if forbidden else {}
    key |= {"unseen side": _PALE} if len(shape.hidden) else {}
    return with_bar(Image.fromarray(canvas), caption, list(key.items()))
