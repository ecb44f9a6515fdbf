"""The frozen features of one thing: of the whole, and of sites spread over it. They take the place of RG-M pictures."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.grasping.backbone import WIDTH, load_backbone
from keyplan.perception import clip, masks

PATCHES, CROP_PX = 100, 224
BINS = 16
SITES = 400
WHOLE_WIDTH, SITE_WIDTH = 2 * WIDTH, WIDTH + 2 * BINS + 4
_ASIDE = ThreadPoolExecutor(1, "clip")
"""Passes as small as these cannot each use two cores, so CLIP runs beside DINOv2."""


@dataclass(frozen=True)
class Appearance:
    clip: Floats
    whole: Floats
    uv: Floats
    """The sites' pixels, (N, 2)."""
    sites: Floats


@dataclass(frozen=True)
class _Crop:
    """A thing on the plain colour of its surroundings; its mask; and the 2x3 map from the picture."""

    rgb: Rgb
    inside: Floats
    warp: Floats

    def cover(self, shape: Sequence[int]) -> Floats:
        """The share of each patch of such a grid that the thing fills."""
        return np.asarray(cv2.resize(self.inside, (shape[1], shape[0]), interpolation=cv2.INTER_AREA))


def describe(rgb: Rgb, things: Sequence[Mask], uvs: Sequence[Floats] | None = None) -> list[Appearance]:
    """Each thing is cut out and turned level first, so that neither the table nor its heading matters.

    The models look only at the patches that hold some of it. `uvs` are each thing's sites; by default they cover it.
    """
    if not things:
        return []
    pixels = [masks.pixels(mask) for mask in things]
    uvs = uvs or [own[np.linspace(0, len(own) - 1, min(SITES, len(own))).astype(int)] for own in pixels]
    axes = [_axes(own) for own in pixels]
    levels, squares = zip(*(_crops(rgb, *one) for one in zip(things, pixels, axes, strict=True)), strict=True)
    covers = [crop.cover(_grid(crop.rgb)) for crop in levels]
    shown = [_looked_at(crop.cover([clip.SIDE // clip.PATCH] * 2)) for crop in squares]
    naming = _ASIDE.submit(clip.load_clip().images, [crop.rgb for crop in squares], shown)
    features = load_backbone().encode([crop.rgb for crop in levels], [_looked_at(cover) for cover in covers])
    clips = naming.result()
    seen = []
    for n, uv in enumerate(uvs):
        summary, patches, kept = features[n][0, :WIDTH], features[n][1:, :WIDTH], _looked_at(covers[n])
        mean = covers[n][kept] @ patches / covers[n][kept].sum()
        local = _blend(levels[n], kept, uv) @ patches
        sites = np.column_stack([local - mean / 2, _shape(things[n], pixels[n], axes[n], uv)]).astype(np.float32)
        seen.append(Appearance(clips[n], np.concatenate([summary, mean]), uv, sites))
    return seen


def _looked_at(cover: Floats) -> Mask:
    """The patches that hold some of the thing, and those beside a well filled one, which show where it ends."""
    return np.asarray((cover > 0) | ndimage.binary_dilation(cover > 0.4))


def _axes(pixels: Floats) -> Floats:
    """Columns: along the thing, and across it."""
    axes = np.linalg.eigh(np.cov(pixels.T))[1][:, ::-1]
    return np.asarray(axes * [1, np.linalg.det(axes)])


def _grid(rgb: Rgb) -> list[int]:
    size = np.array(rgb.shape[:2])
    return list(np.clip((size * np.sqrt(PATCHES / size.prod())).round(), 2, PATCHES // 2).astype(int))


def _blend(crop: _Crop, kept: Mask, uv: Floats) -> Floats:
    """For each site, the weights that interpolate between the kept patches."""
    at = (uv @ crop.warp[:, :2].T + crop.warp[:, 2] + 0.5) * kept.shape[::-1] / crop.rgb.shape[1::-1] - 0.5
    across, down = (np.clip(1 - np.abs(at[:, [n]] - masks.pixels(kept)[:, n]), 1e-6, 1) for n in (0, 1))
    weights = (across * down).astype(np.float32)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _crops(rgb: Rgb, mask: Mask, pixels: Floats, axes: Floats) -> tuple[_Crop, _Crop]:
    """For DINOv2 and for CLIP. A slender thing lies level in the first, and along the diagonal of the second."""
    length, breadth = np.ptp(pixels @ axes, axis=0) + 1
    turns = (axes, axes @ np.array([[1, 1], [-1, 1]]) / np.sqrt(2)) if length > 1.7 * breadth else (np.eye(2),) * 2
    return _cut_out(rgb, mask, pixels, turns[0], 3.0), _cut_out(rgb, mask, pixels, turns[1], 1.0)


def _cut_out(rgb: Rgb, mask: Mask, pixels: Floats, axes: Floats, aspect: float) -> _Crop:
    turned = axes.T @ pixels.T
    low, high = turned.min(axis=1), turned.max(axis=1)
    size = np.maximum(high - low, (high - low).max() / aspect) + 0.14 * (high - low).max() + 4
    zoom = float(np.clip(CROP_PX / size.max(), 0.6, 3))
    warp = np.column_stack([axes.T, (size - low - high) / 2]) * zoom
    shape = (size * zoom).round().astype(int).tolist()
    crop = cv2.warpAffine(rgb, warp, shape, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(mask.view(np.uint8) * np.uint8(255), warp, shape) / np.float32(255)
    ground = np.median(crop[::5, ::5][inside[::5, ::5] < 0.5], axis=0).astype(np.uint8)
    alpha = np.minimum(2.5 * cv2.GaussianBlur(inside, (0, 0), max(shape) / 90), 1)
    return _Crop(np.asarray(cv2.blendLinear(crop, np.full_like(crop, ground), alpha, 1 - alpha)), inside, warp)


def _shape(mask: Mask, pixels: Floats, axes: Floats, uv: Floats) -> Floats:
    """For each site: how far out and how deep it lies, and the thing's widths and fill from the site's end onward."""
    along, across = axes.T @ pixels.T
    start, length = along.min(), np.ptp(along) + 1
    bins = ((along - start) / length * BINS).astype(int)
    lows, highs = np.full(BINS, np.inf), np.full(BINS, -np.inf)
    np.minimum.at(lows, bins, across)
    np.maximum.at(highs, bins, across)
    widths = np.maximum(highs - lows + 1, 0)
    profile = np.stack([widths, np.bincount(bins, minlength=BINS) * BINS / length]) / widths.max()
    place = (uv @ axes[:, 0] - start) / length
    profiles = np.where((place > 0.5)[:, None], profile[:, ::-1].ravel(), profile.ravel())
    rows, columns = masks.window(mask)
    depths = masks.depth_inside(mask[rows, columns])
    depth = depths[uv[:, 1].astype(int) - rows.start, uv[:, 0].astype(int) - columns.start] / depths.max()
    width = profile[0, np.clip(place * BINS, 0, BINS - 1).astype(int)]
    slimness = np.full(len(uv), widths.max() / length)
    return np.asarray(4 * (np.column_stack([np.abs(2 * place - 1), depth, width, slimness, profiles]) - 0.5))
