"""The centre line of a long region of even width: a rope, or a strip of tape."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree
from skimage.morphology import skeletonize

from keyplan.core.arrays import Floats, Mask
from keyplan.core.polygons import arc_length, resample
from keyplan.perception import masks
from keyplan.perception.regions import Region

WIDEST_PX = 70
SLENDERNESS = 5.0
"""The least length, in widths."""


@dataclass(frozen=True)
class Strand:
    """In pixels. `line` has steps of about one pixel from tip to tip."""

    line: Floats
    width: float
    coverage: float
    """The share of the region that lies along the line."""


@functools.lru_cache(maxsize=64)
def trace(region: Region) -> Strand | None:
    """None unless one line of even width explains the region."""
    if region.area < 60 or region.thickness > WIDEST_PX or region.area < 1.5 * region.thickness**2:
        return None
    mask = np.pad(masks.filled(masks.bridged(region.mask), region.thickness**2 / 3), 2)
    inside = masks.depth_inside(mask)
    ridge = masks.pixels(skeletonize(mask))
    widths = 2 * _at(inside, ridge) - 1
    width = float(np.median(widths))
    if mask.sum() < (SLENDERNESS - 1.5) * width**2 or np.percentile(widths, 15) < 0.5 * width - 0.5:
        return None
    body = masks.pixels(mask)[:: int(mask.sum()) // 1500 + 1]
    path = _longest_path(ridge)
    strand = _strand(path, mask, body, width)
    if 0.4 < strand.coverage < 0.95:
        walks = [_strand(_walk(inside, line, width), mask, body, width) for line in (path, path[::-1])]
        strand = max([strand, *walks], key=lambda strand: strand.coverage)
    if strand.coverage < 0.88 or arc_length(strand.line) < SLENDERNESS * strand.width:
        return None
    return Strand(strand.line + region.corner - 2, strand.width, strand.coverage)


def _at(picture: Floats | Mask, uv: Floats) -> Floats:
    index = np.clip(uv.round().astype(int), 0, np.array(picture.shape[::-1]) - 1)
    return np.asarray(picture[index[..., 1], index[..., 0]])


def _longest_path(ridge: Floats) -> Floats:
    a, b = cKDTree(ridge).query_pairs(1.5, output_type="ndarray").T
    graph = coo_array((np.linalg.norm(ridge[a] - ridge[b], axis=1), (a, b)), shape=(len(ridge),) * 2).tocsr()
    end = len(ridge) // 2
    for _ in range(2):
        distances, before = dijkstra(graph, directed=False, indices=end, return_predecessors=True)
        end = int(np.where(np.isfinite(distances), distances, -1).argmax())
    path = [end]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    return ridge[path]


def _walk(inside: Floats, path: Floats, width: float) -> Floats:
    """Follows the middle from a path's first point, going straight on where the strand touches or crosses itself."""
    step, turns = max(width * 0.6, 2.5), np.linspace(-0.7, 0.7, 15)
    ahead = path[min(int(2 * width), len(path) - 1)] - path[0]
    heading, line = float(np.arctan2(ahead[1], ahead[0])), [path[0]]
    reach = np.array([1, 2, 3])[:, None, None] * step
    ridge = np.minimum(inside, width / 2) / (width / 2)
    for _ in range(int(1.1 * (inside > 0).sum() / width / step)):
        directions = np.stack([np.cos(heading + turns), np.sin(heading + turns)], axis=1)
        support = _at(ridge, line[-1] + reach * directions)
        best = (np.array([1, 0.7, 0.4]) @ support - 0.5 * turns**2).argmax()
        if support[0, best] < 0.3:
            break
        heading += turns[best]
        line.append(line[-1] + step * directions[best])
    return np.array(line)


def _strand(path: Floats, mask: Mask, body: Floats, width: float) -> Strand:
    """Smooths a path, and draws its ends straight on to the tips, where a skeleton would fork or stop short."""
    count = int(arc_length(path))
    if count < 2.5 * width + 4:
        return Strand(path, width, 0.0)
    trim = int(0.6 * width)
    line, sigma = resample(path, count)[trim : count - trim], max(0.4 * width, 2.0)
    pad = min(int(3 * sigma), len(line) - 1)
    line = gaussian_filter1d(np.pad(line, ((pad, pad), (0, 0)), "reflect", reflect_type="odd"), sigma, axis=0)[pad:-pad]
    for _ in range(2):
        direction = line[-1] - line[-min(int(max(width, 5)), len(line))]
        onward = line[-1] + np.arange(2 * width + 3)[:, None] * direction / (np.linalg.norm(direction) + 1e-9)
        extra = round(int(np.append(_at(mask, onward), False).argmin()) - 1)
        line = (np.concatenate([line, onward[1 : extra + 1]]) if extra >= 0 else line[: max(len(line) + extra, 2)])[
            ::-1
        ]
    near = cKDTree(line).query(body)[0] < 0.7 * width + 1
    return Strand(line, float(mask.sum() * near.mean() / max(arc_length(line) - 0.2 * width, 1)), float(near.mean()))
