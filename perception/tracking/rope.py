"""Finding a known rope again, with its points in their old order."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, polyline_distance, resample
from keyplan.core.scene import SceneObject
from keyplan.perception import colors
from keyplan.perception.fitting import grains, ropes
from keyplan.perception.regions import united
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.seeing.strands import trace


def find_rope(
    sight: Sight, blobs: Sequence[Blob], rope: SceneObject, expected: Floats, rivals: Sequence[SceneObject]
) -> tuple[Floats, list[Blob]] | None:
    """The rope's line, and the blobs that are not part of it. `rivals` are the other ropes and the grains."""
    length, priors = arc_length(rope.points), (expected, rope.points)
    lines = _traced(sight, blobs, rope)
    if not lines:
        blobs = ropes.joined(sight, [part for blob in blobs for part in ropes.untangled(sight, blob)])
        lines = _traced(sight, blobs, rope)
    if lines:
        line, blob = min(lines, key=lambda fit: _miss(fit[0], priors) + 0.2 * colors.difference(fit[1].rgb, rope.rgb))
        parts, starts = [blob], [line] if not _touches_itself(line, rope.radius) else [*priors, line]
    else:
        parts, starts = _likely_parts(blobs, rope, rivals), list(priors)
    if sum(blob.area for blob in parts) < 0.5 * length * rope.radius:
        return None
    if len(starts) > 1:
        region = united([blob.region for blob in parts])
        seen = sight.view.to_table(region.uv[:: region.area // 250 + 1], rope.radius)
        starts += [] if lines else [rope.points + seen.mean(axis=0) - rope.position]
        fits = [draped(start, seen, length / (len(rope.points) - 1)) for start in starts]
        starts = sorted(fits, key=lambda fit: _spill(fit, seen, rope.radius) + 0.03 * _miss(fit, priors))
    return starts[0], [blob for blob in blobs if blob not in parts]


def _could_be(blob: Blob, rope: SceneObject) -> bool:
    return (blob.height or 0) < 6 * rope.radius + 0.005 and blob.thickness < 8 * rope.radius + 0.004


def _traced(sight: Sight, blobs: Sequence[Blob], rope: SceneObject) -> list[tuple[Floats, Blob]]:
    """Each strand of the rope's length, both ways round."""
    strands = [(trace(blob.region), blob) for blob in blobs if _could_be(blob, rope)]
    lines = [(ropes.axis(sight, strand, rope.radius), blob) for strand, blob in strands if strand]
    whole = [(line, blob) for line, blob in lines if abs(arc_length(line) / arc_length(rope.points) - 1) < 0.09]
    return [(resample(line, len(rope.points))[::way], blob) for line, blob in whole for way in (1, -1)]


def _likely_parts(blobs: Sequence[Blob], rope: SceneObject, rivals: Sequence[SceneObject]) -> list[Blob]:
    """Blobs of the rope's colour, and the stripes between them."""
    fitting = [blob for blob in blobs if _could_be(blob, rope)]
    own = [
        blob
        for blob in fitting
        if (grains.same_sort(blob.rgb, rope.rgb) or blob.area > arc_length(rope.points) * rope.radius)
        and all(colors.difference(blob.rgb, rope.rgb) <= colors.difference(blob.rgb, rival.rgb) for rival in rivals)
    ]
    stripes = [blob for blob in fitting if blob not in own and blob.length < 12 * rope.radius]
    stripes = [blob for blob in stripes if not any(grains.same_sort(blob.rgb, rival.rgb) for rival in rivals)]
    return own + [blob for blob in stripes if any(blob.region.near(part.region, 2) for part in own)]


def _touches_itself(line: Floats, radius: float) -> bool:
    """Tracing cannot tell touching from crossing; where the rope was, can."""
    a, b = cKDTree(resample(line, 3 * len(line))).query_pairs(2.6 * radius + 0.002, output_type="ndarray").T
    return bool(((b - a) * arc_length(line) / (3 * len(line)) > 6 * radius + 0.015).any())


def _miss(line: Floats, priors: Sequence[Floats]) -> float:
    return float(min(np.linalg.norm(line - prior, axis=1).mean() for prior in priors))


def _spill(line: Floats, seen: Floats, radius: float) -> float:
    return float(np.maximum(polyline_distance(seen, line), radius).mean())


def draped(line: Floats, seen: Floats, step: float) -> Floats:
    """Pulls a rope's line on to the points that are seen of it, keeping it smooth and its links `step` long.

    Where nothing is seen, because something covers the rope, the line follows its neighbours.
    """
    for reach in np.geomspace(0.05, 0.004, 10):
        distances, nearest = cKDTree(line).query(seen, k=min(4, len(line)))
        weights = np.exp(-(distances**2 - distances[:, :1] ** 2) / (2 * reach**2))
        weights /= weights.sum(axis=1, keepdims=True)
        pulls = (seen[:, None] - line[nearest]) * weights[..., None]
        sums = np.column_stack(
            [np.bincount(nearest.ravel(), w.ravel(), len(line)) for w in (*np.moveaxis(pulls, 2, 0), weights)]
        )
        sums = gaussian_filter1d(sums, max(0.6 * reach / step, 0.3), axis=0, mode="nearest")
        line = line + sums[:, :2] / (sums[:, 2:] + 0.05 * len(seen) / len(line))
        line[1:-1] += 0.12 * np.diff(line, 2, axis=0)
        for _ in range(12):
            links = np.diff(line, axis=0)
            excess = links * (1 - step / (np.linalg.norm(links, axis=1, keepdims=True) + 1e-9)) * 0.45
            line[:-1] += excess
            line[1:] -= excess
    return line
