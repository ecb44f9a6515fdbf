"""Rigid pieces: one blob may be a T, a single piece, or several that touch."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.polygons import signed_area
from keyplan.perception import masks
from keyplan.perception.fitting import poses, shapes
from keyplan.perception.fitting.footprints import STEP, covered, edge, footprints, from_above
from keyplan.perception.regions import Region
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight

SMALLEST_M = 0.0135
MOST_CUBES = 50
UNIT_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


@dataclass(frozen=True)
class Piece:
    polygon: Floats
    height: float
    shape: str
    fit: float
    """How well the polygon matches the footprint, as intersection over union."""


def as_tee(sight: Sight, blob: Blob) -> Piece | None:
    """Without depth, a T is taken to be as tall as its arms are wide, about a quarter of its length."""
    if blob.length < 1.5 * blob.thickness or blob.length < 0.04:
        return None
    height, fits = blob.height or min(0.22 * blob.length, 0.035), []
    for footprint in footprints(sight, blob.region, height):
        if footprint.area and (polygon := shapes.tee(footprint)) is not None:
            rim = edge(footprint)
            polygon = poses.snap(shapes.with_even_bar(poses.resized(poses.snap(polygon, rim), rim)), rim)
            evenness = np.divide(*sorted(np.linalg.norm(polygon[[1, 4]] - polygon[[0, 3]], axis=1)))
            fits.append((evenness, Piece(polygon, height, "", shapes.agreement(footprint, [polygon]))))
    return max(fits, key=lambda fit: fit[1].fit + 0.2 * fit[0])[1] if fits else None


def _height(sight: Sight, blob: Blob) -> float:
    """Without depth, the side of the cube that would look as wide."""
    if blob.height:
        return blob.height
    sight_line = sight.view.rays(blob.region.centre)
    slant = np.linalg.norm(sight_line[:2]) / np.linalg.norm(sight_line)
    return float(min(blob.thickness / (1 + 0.3 * slant), 0.05))


def as_one(sight: Sight, blob: Blob) -> Piece:
    height = _height(sight, blob)
    options = [footprint for footprint in footprints(sight, blob.region, height) if footprint.area > 8]
    pieces = [_piece(footprint, height) for footprint in options]
    if pieces and blob.height and sight.relief and not sight.relief.sharp and pieces[0].shape != "square":
        return _cube_if_likely(pieces[0], options[0])
    if pieces and (blob.height or any(piece.shape == "square" for piece in pieces)):
        return max(pieces, key=lambda piece: piece.fit + 0.25 * np.divide(*shapes.sides(piece.polygon)))
    if pieces and sight.view.posed and masks.solidity(blob.region.mask) > 0.9:
        return pieces[0]
    seen = from_above(sight, blob.region.keeping(masks.bridged(blob.region.mask)), height / 2)
    piece = _piece(seen, height)
    boxy = signed_area(piece.polygon) > 0.79 * np.prod(shapes.sides(piece.polygon))
    return _cube_if_likely(piece, seen) if boxy and piece.fit > 0.9 and not piece.shape else piece


def _cube_if_likely(piece: Piece, footprint: Region) -> Piece:
    """Where edges are uncertain, a ragged footprint about as wide as the thing is tall is a cube's."""
    side = float(np.sqrt(footprint.area)) * STEP
    if not 0.65 < side / piece.height < 1.3 or shapes.sides(piece.polygon)[1] > 1.7 * side or piece.shape == "circle":
        return piece
    square = poses.place_alone(UNIT_SQUARE * max(side, piece.height), footprint)
    return Piece(square, piece.height, "square", piece.fit)


def _piece(footprint: Region, height: float) -> Piece:
    polygon, word = shapes.convex(footprint)
    return Piece(polygon, height, word, shapes.agreement(footprint, [polygon]))


def as_cubes(sight: Sight, blob: Blob, alone: Sequence[float]) -> list[Piece]:
    """The cubes that tile a blob, if two or more do so well. `alone` are the sides of the scene's other cubes."""
    whole = as_one(sight, blob)
    best: list[Piece] = []
    for side in _likely_sides(blob, whole, alone):
        height = blob.height or side
        for footprint in footprints(sight, blob.region, height):
            count = round(footprint.area * (STEP / side) ** 2)
            if not 2 <= count <= MOST_CUBES:
                continue
            squares = [square for _, square in poses.peel(footprint, [UNIT_SQUARE * side], [count + 1], least=0.8)]
            doubled = 1 - covered(footprint, squares).sum() / max(len(squares) * (side / STEP) ** 2, 1)
            fit = shapes.agreement(footprint, squares) - max(doubled, 0) - 0.005 * len(squares) ** 0.5
            needed = max(whole.fit - 0.06, 0.8 if len(squares) < 7 else 0.86)
            if len(squares) >= 2 and fit > (best[0].fit if best else needed):
                best = [Piece(square, height, "square", fit) for square in squares]
    return best


def _likely_sides(blob: Blob, whole: Piece, alone: Sequence[float]) -> list[float]:
    """A snug square or disc is one piece, unless it measures a whole number of the scene's cubes each way."""
    short, long = shapes.sides(whole.polygon)
    sides = [*alone, *([blob.height] if blob.height else [])]
    if whole.fit < 0.93:
        sides += (blob.thickness * np.array([1.0, 0.94, 0.88, 0.82, 0.76])).tolist()
    if long > 1.5 * short:
        sides += [short, long / round(long / short)]
    lowest = max(SMALLEST_M + 0.004, 0.7 * (blob.height or 0))
    sides = [side for side in sides if lowest < side < min(0.065, long / 1.6)]
    if whole.fit > 0.88:
        block = [side for side in [*alone, blob.height] if side and side > 0.024] if short > 0.056 else []
        sides = [side for side in sides if short < 1.5 * side or (side in block and (blob.height or long < 3.3 * side))]
    return [] if whole.shape == "circle" else sorted({round(side / 0.0007) * 0.0007 for side in sides})


def as_parts(sight: Sight, blob: Blob) -> list[Piece]:
    """Convex pieces of any shape, cut apart where the footprint is pinched; none unless every part is snug."""
    height = _height(sight, blob)
    for footprint in footprints(sight, blob.region, height):
        if footprint.area and masks.solidity(footprint.mask) < 0.93:
            cut = _cut(footprint, 3)
            parts = [_piece(part, height) for part in cut]
            stout = all(np.divide(*shapes.sides(part.polygon)) > 0.45 for part in parts)
            if len(cut) >= 2 and stout and max(part.thickness for part in cut) > 0.8 * footprint.thickness:
                return parts
    return []


def _cut(footprint: Region, depth: int) -> list[Region]:
    if footprint.thickness * STEP < 1.1 * SMALLEST_M:
        return []
    ring = masks.outlines(footprint.mask)[0]
    dents = _dents(ring, max(2.5, 0.08 * footprint.thickness))
    if not len(dents):
        return [footprint]
    cuts = [(a, b) for n, a in enumerate(dents) for b in dents[:n]]
    cuts = sorted(cuts, key=lambda cut: np.linalg.norm(cut[0] - cut[1]))[:3] + [
        _onward(ring, dents[0], s) for s in (7, -7)
    ]
    for a, b in cuts if depth else ():
        mask = footprint.mask.astype(np.uint8)
        along = 2 * (b - a) / max(float(np.linalg.norm(b - a)), 1e-6)
        cv2.line(mask, (a - along).round().astype(int), (b + along).round().astype(int), 0, 1, cv2.LINE_4)
        halves = [half.padded(2, (10**6, 10**6)) for half in Region(2, 2, masks.thick_parts(mask.view(bool))).parts(30)]
        parts = [
            _cut(Region(h.left + footprint.left - 2, h.top + footprint.top - 2, h.mask), depth - 1) for h in halves
        ]
        if len(parts) >= 2 and all(parts):
            return [part for found in parts for part in found]
    return []


def _dents(ring: Floats, least: float) -> Floats:
    """The reflex corners of an outline."""
    corners = shapes.anticlockwise(cv2.approxPolyDP(ring.astype(np.float32)[:, None], least * 0.8, True).reshape(-1, 2))
    along = corners - np.roll(corners, 1, axis=0)
    heading = np.arctan2(along[:, 1], along[:, 0])
    return np.asarray(corners[(np.roll(heading, -1) - heading + np.pi) % (2 * np.pi) - np.pi < -0.4], float)


def _onward(ring: Floats, dent: Floats, steps: int) -> tuple[Floats, Floats]:
    """A cut that carries one of a dent's two sides straight on."""
    before = ring[(np.linalg.norm(ring - dent, axis=1).argmin() + steps) % len(ring)]
    return dent, dent + (dent - before + 1e-3) * 8
