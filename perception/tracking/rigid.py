"""Finding known cubes and Ts again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from keyplan.core.arrays import Floats
from keyplan.core.polygons import centroid, cross, rotation, signed_area
from keyplan.core.scene import SceneObject
from keyplan.perception import colors, masks
from keyplan.perception.fitting import poses, shapes
from keyplan.perception.fitting.footprints import STEP, covered, edge, footprints, from_above
from keyplan.perception.regions import Region, grouped
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight

UNLIKE = 1e3


@dataclass(frozen=True)
class Sighting:
    """A shape found on a footprint. Any of `owners` could be it."""

    blob: Blob
    footprint: Region
    polygon: Floats
    owners: Sequence[SceneObject]
    fit: float


def find_rigid(
    sight: Sight,
    blobs: Sequence[Blob],
    known: Sequence[SceneObject],
    marks: Sequence[SceneObject],
    predicted: Mapping[str, Floats],
) -> dict[str, tuple[Floats, Blob]]:
    """By id, the points of each object that is seen, in their old order, and the blob that it is in.

    The table is read both as if the push ran and as if it did not, and the better reading wins.
    """
    sightings = [sighting for blob in blobs for sighting in _sightings(sight, blob, known, marks)]
    readings = []
    for expected in ([predicted.get(thing.id, thing.points) for thing in known], [thing.points for thing in known]):
        costs = np.array([[_cost(seen, *pair) for pair in zip(known, expected, strict=True)] for seen in sightings])
        rows, columns = linear_sum_assignment(costs.reshape(-1, len(known)))
        pairs = [(row, column) for row, column in zip(rows, columns, strict=True) if costs[row, column] < UNLIKE]
        readings.append((sum(costs[pair] for pair in pairs), pairs, expected))
    _, pairs, expected = min(readings, key=lambda reading: reading[0])
    return {known[n].id: (_posed(known[n], sightings[row], expected[n]), sightings[row].blob) for row, n in pairs}


def _could_be(thing: SceneObject, blob: Blob) -> bool:
    if blob.height == 0 or blob.area < 0.4 * signed_area(thing.points):
        return False
    low = blob.height is not None and blob.height < 0.6 * thing.height
    return not low and colors.difference(thing.rgb, blob.rgb) < 1.25 * colors.ALIKE


def _same_shape(a: SceneObject, b: SceneObject) -> bool:
    sizes = np.abs(np.subtract(shapes.sides(a.points), shapes.sides(b.points))).max()
    return a.kind == b.kind and len(a.points) == len(b.points) and sizes < 0.003 and abs(a.height - b.height) < 0.005


def _sightings(sight: Sight, blob: Blob, known: Sequence[SceneObject], marks: Sequence[SceneObject]) -> list[Sighting]:
    sorts = grouped([thing for thing in known if _could_be(thing, blob)], _same_shape)
    if not sorts:
        return []
    alone = [seen for sort in sorts for seen in _alone(sight, blob, sort)]
    best = max(alone, key=lambda seen: seen.fit, default=None)
    beneath = [
        mark.points
        for mark in marks
        if blob.height is None and colors.difference(mark.rgb, blob.rgb) < 1.5 * colors.ALIKE
    ]
    if beneath and shapes.agreement(from_above(sight, blob.region), beneath) > 0.8:
        return []
    filled = best and best.footprint.area * STEP**2 < 1.2 * signed_area(best.polygon) and not beneath
    if best and best.fit > (0.7 if filled else 0.84):
        return [_shared(best, alone)]
    height = blob.height or float(np.median([sort[0].height for sort in sorts]))
    options = [
        _together(blob, footprint, sorts, beneath)
        for footprint in footprints(sight, blob.region, height)
        if footprint.area
    ]
    together = max(options, key=lambda found: found[0].fit if found else 0, default=[])
    return [_shared(best, alone)] if best and best.fit > max(together[0].fit if together else 0, 0.55) else together


def _shared(best: Sighting, alone: Sequence[Sighting]) -> Sighting:
    """Shapes that fit about as well are told apart by where they were."""
    owners = [thing for seen in alone if seen.fit > best.fit - 0.08 for thing in seen.owners]
    return Sighting(best.blob, best.footprint, best.polygon, owners, best.fit)


def _alone(sight: Sight, blob: Blob, sort: Sequence[SceneObject]) -> list[Sighting]:
    shape, height = sort[0].points, blob.height or sort[0].height
    found = []
    if blob.area < 3.5 * signed_area(shape) + 3 * height**2:
        options = footprints(sight, blob.region, height)
        if sight.relief is None and sort[0].kind == "cube" and sort[0].shape != "square":
            options.append(from_above(sight, blob.region, height / 2))
        for footprint in options:
            if 0.6 < footprint.area * STEP**2 / signed_area(shape) < 1.4:
                polygon = poses.place_alone(shape, footprint)
                found.append(Sighting(blob, footprint, polygon, sort, shapes.agreement(footprint, [polygon])))
    return found


def _together(
    blob: Blob, footprint: Region, sorts: Sequence[Sequence[SceneObject]], beneath: list[Floats]
) -> list[Sighting]:
    flat = masks.grow(covered(footprint, beneath), 2) if beneath else None
    peeled = poses.peel(footprint, [sort[0].points for sort in sorts], [len(sort) for sort in sorts], flat)
    fit = shapes.agreement(footprint, [polygon for _, polygon in peeled] + beneath)
    return [Sighting(blob, footprint, polygon, sorts[n], fit) for n, polygon in peeled]


def _cost(seen: Sighting, thing: SceneObject, expected: Floats) -> float:
    """Distance counts less the further it goes, so that one long move by a person beats a shuffle of them all."""
    if not any(owner is thing for owner in seen.owners):
        return UNLIKE
    miss = float(np.linalg.norm(centroid(seen.polygon) - centroid(expected)))
    unlike = colors.difference(thing.rgb, seen.blob.rgb)
    return float(0.03 * np.log1p((miss / 0.02) ** 2) + 0.3 * unlike + 0.05 * (1 - seen.fit))


def _posed(thing: SceneObject, seen: Sighting, expected: Floats) -> Floats:
    """The object's own polygon on a sighting; of the turns that look the same, the one nearest to what was expected."""
    local, centre = thing.points - thing.position, centroid(seen.polygon)
    polygon = poses.snap(poses.aligned(local, seen.polygon - centre) + centre, edge(seen.footprint), 0.002)
    centre, folds = centroid(polygon), poses.symmetry(local)
    now, wanted = polygon - centre, expected - centroid(expected)
    turn = np.arctan2(cross(now, wanted).sum(), (now * wanted).sum())
    step = 2 * np.pi / folds
    return np.asarray(now @ rotation(turn if thing.shape == "circle" else round(turn / step) * step) + centre)
