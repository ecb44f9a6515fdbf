"""Ropes: a strand in the picture, carried to the table."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import cKDTree

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, resample
from keyplan.core.scene import SceneObject
from keyplan.perception import masks
from keyplan.perception.fitting.grains import notches, same_sort
from keyplan.perception.fitting.things import thing
from keyplan.perception.regions import Region, drawn, grouped, united
from keyplan.perception.seeing.blobs import Blob, measured
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.seeing.strands import Strand, trace

ROPE_STEP_M = 0.015
SHORTEST_M = 0.09
THICKEST_M = 0.035
MOST_DASHES = 150


def rope(sight: Sight, blob: Blob, strand: Strand) -> SceneObject:
    radius = strand.width * blob.pixel / 2
    return thing("rope", evenly(axis(sight, strand, radius)), blob.rgb, radius=radius, height=2 * radius)


def axis(sight: Sight, strand: Strand, radius: float) -> Floats:
    """From tip to tip. From any side, a cylinder's outline is centred on its axis and its round ends look alike."""
    cap = max(round(strand.width / 2), 1)
    line = sight.view.to_table(strand.line[cap:-cap], radius)
    outward = line[[0, -1]] - line[[2 * cap, -1 - 2 * cap]]
    tips = line[[0, -1]] + outward * cap * 2 * radius / strand.width / np.linalg.norm(outward, axis=1, keepdims=True)
    return np.concatenate([tips[:1], line, tips[1:]])


def evenly(line: Floats) -> Floats:
    return resample(line, max(round(arc_length(line) / ROPE_STEP_M), 2) + 1)


def untangled(sight: Sight, blob: Blob) -> list[Blob]:
    """A long strand apart from the thicker things of its own colour that it touches."""
    region = blob.region
    if max(region.mask.shape) * blob.pixel < 1.5 * SHORTEST_M or trace(region):
        return [blob]
    for share in (0.35, 0.2):
        bulk = masks.grow(masks.thick_parts(region.mask, share * region.thickness)) & region.mask
        thin = [part for part in region.keeping(region.mask & ~bulk).parts(60) if _is_long(part, blob.pixel)]
        if thin and bulk.any():
            rest = region.mask & ~np.any([part.on(region) for part in thin], axis=0)
            return [measured(sight, part) for part in thin + region.keeping(rest).parts(60)]
    return [blob]


def _is_long(region: Region, pixel: float) -> bool:
    strand = trace(region)
    return strand is not None and arc_length(strand.line) * pixel > 1.3 * SHORTEST_M


def joined(sight: Sight, blobs: Sequence[Blob]) -> list[Blob]:
    """Mends a rope that faint stripes, or something in front of it, break into lengths."""
    thin = [blob for blob in blobs if blob.height != 0 and blob.thickness < THICKEST_M]
    long = [blob for blob in thin if blob.length > 4.5 * blob.thickness and notches(blob) < 1 + blob.length / 0.04]
    others = drawn([blob.region for blob in blobs], sight.rgb.shape)
    dashed = {blob for blob in thin if blob.thickness < (0.016 if blob.height is None else 0.0035)}
    dashed = dashed if 5 <= len(dashed) <= MOST_DASHES else set()
    links: dict[Blob, Region] = {}

    def linked(a: Blob, b: Blob) -> bool:
        if not 0.55 < a.thickness / b.thickness < 1.8 and min(a.length, b.length) > 0.012:
            return False
        both_long = a in long and b in long
        dashes = a in dashed and b in dashed and same_sort(a.rgb, b.rgb)
        gap = round(1.5 * a.region.thickness) + 3 if dashes else 5
        if not a.region.near(b.region, round(0.05 / a.pixel) if both_long else gap):
            return False
        link = _link(a.region, b.region)
        hidden = link.values(others).mean() > 0.8 and same_sort(a.rgb, b.rgb)
        if hidden or (a.region.near(b.region, gap) and (same_sort(a.rgb, b.rgb) or not both_long)):
            links[a] = united([link, links.get(a, link)])
            return True
        return False

    mended = list(blobs)
    for group in grouped(thin, linked) if long or dashed else []:
        if len(group) > 1 and (any(blob in long for blob in group) or _is_dashed(group, dashed)):
            whole = united([blob.region for blob in group] + [links[blob] for blob in group if blob in links])
            if (strand := trace(whole)) and strand.coverage > 0.93:
                main = max(group, key=lambda blob: blob.area)
                mended = [blob for blob in mended if blob not in group] + [replace(main, region=whole)]
    return mended


def _is_dashed(group: list[Blob], candidates: set[Blob]) -> bool:
    """A rope's stripes have no fellows lying about, as grains that happen to be in a file have."""
    alike = [blob for blob in candidates if same_sort(blob.rgb, group[0].rgb)]
    return len(group) >= max(5, 0.8 * len(alike))


def _link(a: Region, b: Region) -> Region:
    """A stroke as wide as the thinner region, between the two nearest points of their middles."""
    here, there = (region.uv[region.inside[region.mask] > 0.6 * region.inside.max()] for region in (a, b))
    distances, nearest = cKDTree(there).query(here)
    ends = np.array([here[distances.argmin()], there[nearest[distances.argmin()]]]).astype(int)
    room = united([a, b])
    stroke = np.zeros(room.mask.shape, np.uint8)
    cv2.line(stroke, *(ends - room.corner.astype(int)).tolist(), 1, max(int(min(a.thickness, b.thickness)) - 1, 2))
    return room.keeping(stroke.view(bool))
