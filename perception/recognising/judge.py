"""Weighing the evidence about single blobs. Scores are log-odds; the models run only for what geometry leaves open."""

import functools

import numpy as np

from keyplan.core.polygons import arc_length
from keyplan.perception import colors, masks
from keyplan.perception.clip import Clip
from keyplan.perception.fitting import grains, marks, obstacles, pieces, shapes
from keyplan.perception.fitting.footprints import STEP, from_above, is_flat_topped
from keyplan.perception.recognising import cues
from keyplan.perception.regions import Region, drawn, parts_of
from keyplan.perception.sam import Prompter, Segmenter
from keyplan.perception.seeing.blobs import Blob
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.seeing.strands import Strand, trace

MOST_QUESTIONS = 48
"""To each model about one picture, which bounds the time that a picture of no table can take."""
FAINTEST_SHADOW = 0.02
SHAPE_ODDS = {"tee": 2.5, "cubes": 1.5, "square": 1.5, "cross": -7.0, "outline": -7.0, "concave": -1.5}
"""How much more often a shape is a solid than a mark, where it is not about even."""


class Judge:
    def __init__(self, sight: Sight, blobs: list[Blob], clip: Clip, segmenter: Segmenter) -> None:
        self.sight, self._blobs, self._clip, self._segmenter = sight, blobs, clip, segmenter
        self.leeway = 1.0 if sight.view.metric else 2.0
        """By what factor things may look larger than they are."""
        self._occupied = drawn([blob.region for blob in blobs], sight.rgb.shape)
        self._opinions: dict[Blob, dict[str, float]] = {}
        self._prompts = 0
        self._shadow = functools.cache(lambda blob: cues.shadow(sight, blob.region, self._occupied))

    @functools.cached_property
    def _prompt(self) -> Prompter:
        return self._segmenter.study(self.sight.rgb)

    @functools.cached_property
    def _lit(self) -> bool:
        """Whether things cast shadows in this picture, so that the lack of one means something."""
        return any(self._shadow(blob) > 2 * FAINTEST_SHADOW for blob in self._blobs[:12] if blob.region.area > 60)

    def _odds(self, blob: Blob, sort: str, *others: str) -> float:
        if blob not in self._opinions and len(self._opinions) < MOST_QUESTIONS:
            self._opinions[blob] = cues.opinions(self._clip, self.sight, blob.region)
        opinions = self._opinions.get(blob, dict.fromkeys(cues.DESCRIPTIONS, 0.0))
        return opinions[sort] - max(opinions[other] for other in others)

    def _shadow_odds(self, blob: Blob) -> float:
        odds = float(np.clip((self._shadow(blob) - FAINTEST_SHADOW) / 0.008, -3 if self._lit else 0, 4))
        crowded = any(other.area > blob.area / 2 for other in self._neighbours(blob))
        return float(np.clip(odds, -1, 0.5)) if crowded else odds

    def _neighbours(self, blob: Blob) -> list[Blob]:
        region = blob.region
        return [o for o in self._blobs if o.region.near(region, 3) and not (o.region.on(region) & region.mask).any()]

    def share_inside(self, blob: Blob) -> float:
        xy, workspace = self.sight.view.to_table(blob.region.uv[::3], blob.height or 0.0), self.sight.view.workspace
        return float(((xy > workspace.low) & (xy < workspace.high)).all(axis=1).mean())

    def outlined(self, region: Region) -> Region:
        """SAM's mask for the region's box; the region itself where the two are not the same thing."""
        self._prompts += 1
        if self._prompts > MOST_QUESTIONS:
            return region
        found = parts_of(self._prompt(np.array([region.uv.min(axis=0), region.uv.max(axis=0) + 1])))
        best = max(found, key=lambda part: part.area, default=region)
        shared = (best.on(region) & region.mask).sum()
        return best if shared > 0.85 * region.area and shared > 0.55 * best.area else region

    def is_surface(self, blob: Blob) -> bool:
        """Whether a flat blob is another stretch of table."""
        return self.sight.reaches_out(blob.region) and (blob.thickness > 0.05 or blob.length > 0.3)

    def is_plain(self, blob: Blob) -> bool:
        """Whether it has flat faces."""
        if blob.height and self.sight.relief:
            return is_flat_topped(self.sight.relief, blob.region, blob.height)
        return cues.mottling(self.sight, blob.region) < 0.035

    def is_fixed(self, blob: Blob) -> bool:
        if (blob.height or 0) > obstacles.TALLEST_M:
            return True
        inside, neutral = self.share_inside(blob), colors.is_neutral(blob.rgb)
        out = self.sight.reaches_out(blob.region)
        if inside < 0.6 and (neutral or blob.length > 0.075 * self.leeway or blob.length > 3 * blob.thickness):
            return inside < 0.3 or not pieces.as_tee(self.sight, blob)
        blurred = self.sight.relief is not None and not self.sight.relief.sharp
        vague = blob.height and (blob.height < 0.015 or blob.length > 2 * blob.thickness)
        if blurred and vague and ((neutral and inside < 1) or blob.strength < 1):
            return True
        if blurred and inside < 0.9 and blob.height and pieces.as_one(self.sight, blob).fit < 0.88:
            return True
        if not out or blob.length < 0.06:
            return False
        if trace(blob.region) and blob.thickness < 0.035:
            return False
        if blob.length > 0.22 * self.leeway:
            return True
        if blob.height:
            return not (pieces.as_tee(self.sight, blob) or self.is_heap(blob) or pieces.as_cubes(self.sight, blob, []))
        return self._odds(blob, "obstacle", "piece", "mark", "pile") + (2.5 if neutral else -0.5) > 0

    def is_faint(self, blob: Blob) -> bool:
        contrast = self.sight.contrast
        return bool(blob.region.values(contrast.strength).max() < 2 and blob.region.values(contrast.light).min() > 0.62)

    def is_heap(self, blob: Blob) -> bool:
        dents = grains.notches(blob)
        broad = blob.thickness > (2.5 * blob.height if blob.height else 0.04)
        if dents < 3 and not (broad and cues.mottling(self.sight, blob.region) > 0.05):
            return False
        if blob.height and blob.height < 0.013 and dents >= 5:
            return True
        if blob.height and self.is_plain(blob) and dents < blob.length / 0.008:
            return False
        ragged = np.clip(dents - max(blob.length / 0.02, 5), -2, 8) / 2 + 2 * (not self.is_plain(blob))
        body = blob.region.keeping(masks.filled(blob.region.mask))
        lanky = blob.length > 2.5 * body.thickness * blob.pixel or blob.length < 0.035
        return bool(self._odds(blob, "pile", "piece", "mark", "obstacle") + ragged - 3 * lanky > 0.5)

    def is_surely_piece(self, blob: Blob) -> bool:
        return blob.height is None and blob.length > 0.04 and self._odds(blob, "piece", "pile") > 4

    def is_rope(self, blob: Blob, strand: Strand) -> bool:
        """Ropes curve, and cast shadows; tape runs straight between corners, or closes a loop."""
        sharpest, straight = cues.bends(strand)
        length = arc_length(strand.line) * blob.pixel
        closed = np.linalg.norm(strand.line[0] - strand.line[-1]) < 3 * strand.width or self._is_outline(blob)
        form = -5 if closed else -3 if sharpest > 0.85 else 2 if sharpest > 0.12 and straight < 0.8 else 0
        size = np.clip(np.log(length / (strand.width * blob.pixel) / 12) * 2.5, -3, 1.5)
        looks = np.clip(0.6 * (self._odds(blob, "rope", "mark") + 1.5), -2, 2)
        if strand.width * blob.pixel > 0.015 and self._odds(blob, "piece", "rope") > 4:
            return False
        raised = self.sight.relief is not None and self.sight.relief.is_raised(blob.region)
        return bool(form + size + looks + self._shadow_odds(blob) + 4 * raised > 0)

    def _is_outline(self, blob: Blob) -> bool:
        seen = from_above(self.sight, blob.region)
        return marks.closed_outline(seen, np.zeros_like(seen.mask)) is not None

    def stands(self, blob: Blob, shape: str) -> bool:
        """Whether a blob of unknown height is a solid and not a mark. Things that look alike share their shadows."""
        seen = from_above(self.sight, blob.region)
        if shape != "cubes" and marks.shape_word(seen) == "cross":
            shape = "cross" if masks.solidity(seen.mask) < 0.8 else "concave"
        elif self._is_outline(blob):
            shape = "outline"
        elif shape not in ("tee", "cubes") and masks.solidity(masks.filled(seen.mask)) < 0.8:
            shape = "concave"
        elif shape == "square" and not 0.018 < shapes.sides(seen.uv)[0] * STEP < 0.065 * self.leeway:
            shape = ""
        twins = [
            other
            for other in self._blobs
            if other.height is None
            and abs(np.log(other.thickness / blob.thickness)) + abs(np.log(other.length / blob.length)) < 0.3
            and colors.difference(other.rgb, blob.rgb) < 0.5 * colors.ALIKE
        ]
        relief = [self._solid_look(other) for other in [blob, *twins[:8]]]
        odds = SHAPE_ODDS.get(shape, -0.5) + (relief[0] + float(np.median(relief))) / 2
        if shape not in ("tee", "cubes") and self._is_bitten(blob):
            odds = min(odds, 1.5) - 4
        if abs(odds) < 3:
            odds += np.clip(0.5 * (self._odds(blob, "piece", "mark") - 0.5), -2.5, 2.5) * (1 if self._lit else 0.5)
        return bool(odds > 0)

    def _is_bitten(self, blob: Blob) -> bool:
        """Whether a neighbour covers part of it, which from above means that the neighbour lies on it."""
        ray, region = self.sight.view.rays(blob.region.centre), blob.region
        hull = masks.painted(region.mask.shape, [masks.hull(region.uv - region.corner)])
        others = [other.region for other in self._neighbours(blob) if other.thickness > 0.012]
        bite = sum((other.on(region) & hull).sum() for other in others if masks.solidity(other.mask) > 0.85)
        return bool(bite > 0.04 * region.area and np.linalg.norm(ray[:2]) < 0.5 * abs(ray[2]))

    def _solid_look(self, blob: Blob) -> float:
        faces = np.clip((cues.shading(self.sight, blob.region) - 0.18) / 0.05, 0, 2.5)
        return self._shadow_odds(blob) + float(faces)
