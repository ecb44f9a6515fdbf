"""The frozen features of one thing: of the whole, and of sites spread over it. They take the place of RG-M pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.grasping.backbone import WIDTH, load_backbone
from keyplan.perception import masks
from keyplan.perception.clip import load_clip

PATCHES = 100
BINS = 16
SITES = 400
WHOLE_WIDTH, SITE_WIDTH = 2 * WIDTH, WIDTH + 2 * BINS + 4


@dataclass(frozen=True)
class Appearance:
    clip: Floats
    whole: Floats
    uv: Floats
    """The sites' pixels, (N, 2)."""
    sites: Floats


def describe(rgb: Rgb, mask: Mask, uv: Floats | None = None) -> Appearance:
    """The thing is cut out and turned level first, so that neither the table nor its heading matters."""
    pixels = masks.pixels(mask)
    uv = pixels[np.linspace(0, len(pixels) - 1, min(SITES, len(pixels))).astype(int)] if uv is None else uv
    axes = np.linalg.eigh(np.cov(pixels.T))[1][:, ::-1]
    axes = axes * [1, np.linalg.det(axes)]
    length, breadth = np.ptp(pixels @ axes, axis=0) + 1
    slender = length > 1.7 * breadth
    crop, inside, to_crop = _cut_out(rgb, mask, pixels, axes if slender else np.eye(2), 3.0)
    summary, grid, _ = load_backbone().encode(crop, PATCHES)
    cover = cv2.resize(inside, grid.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None]
    mean = (grid * cover).sum(axis=(0, 1)) / cover.sum()
    at = ((uv @ to_crop[:, :2].T + to_crop[:, 2] + 0.5) * grid.shape[1::-1] / crop.shape[1::-1] - 0.5)[:, None]
    cells = np.indices(grid.shape[:2])[::-1].reshape(2, -1).T
    weights = np.clip(1 - np.abs(at - cells), 1e-6, 1).prod(axis=-1)
    local = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32) @ grid.reshape(-1, WIDTH)
    diagonal = axes @ np.array([[1, 1], [-1, 1]]) / np.sqrt(2) if slender else np.eye(2)
    clip = load_clip().images([_cut_out(rgb, mask, pixels, diagonal, 1.0)[0]])[0]
    sites = np.column_stack([local - mean / 2, _shape(mask, pixels, axes, uv)]).astype(np.float32)
    return Appearance(clip, np.concatenate([summary, mean]), uv, sites)


def _cut_out(rgb: Rgb, mask: Mask, pixels: Floats, axes: Floats, aspect: float) -> tuple[Rgb, Floats, Floats]:
    """The thing along `axes` on the plain colour of its surroundings; its mask; and the 2x3 map from the picture."""
    low, high = (pixels @ axes).min(axis=0), (pixels @ axes).max(axis=0)
    size = np.maximum(high - low, (high - low).max() / aspect) + 0.14 * (high - low).max() + 4
    zoom = float(np.clip(224 / size.max(), 1, 3))
    warp = np.column_stack([axes.T, (size - low - high) / 2]) * zoom
    shape = (size * zoom).round().astype(int).tolist()
    crop = cv2.warpAffine(rgb, warp, shape, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(mask.astype(np.float32), warp, shape)
    ground = np.median(crop[::3, ::3][inside[::3, ::3] < 0.5], axis=0)
    alpha = np.minimum(2.5 * cv2.GaussianBlur(inside, (0, 0), max(shape) / 90), 1)[..., None]
    return (alpha * crop + (1 - alpha) * ground).astype(np.uint8), inside, warp


def _shape(mask: Mask, pixels: Floats, axes: Floats, uv: Floats) -> Floats:
    """For each site: how far out and how deep it lies, and the thing's widths and fill from the site's end onward."""
    along, across = (pixels @ axes).T
    start, length = along.min(), np.ptp(along) + 1
    bins = ((along - start) / length * BINS).astype(int)
    widths = np.array([np.ptp(across[bins == n]) + 1 if (bins == n).any() else 0 for n in range(BINS)])
    profile = np.stack([widths, np.bincount(bins, minlength=BINS) * BINS / length]) / widths.max()
    place = (uv @ axes[:, 0] - start) / length
    profiles = np.where((place > 0.5)[:, None], profile[:, ::-1].ravel(), profile.ravel())
    depths = masks.depth_inside(mask)
    depth = depths[uv[:, 1].astype(int), uv[:, 0].astype(int)] / depths.max()
    width = profile[0, np.clip(place * BINS, 0, BINS - 1).astype(int)]
    slimness = np.full(len(uv), widths.max() / length)
    return np.asarray(4 * (np.column_stack([np.abs(2 * place - 1), depth, width, slimness, profiles]) - 0.5))
