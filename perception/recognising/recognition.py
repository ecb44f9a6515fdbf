"""Deciding what each blob is: by height and shape where they tell, and with shadows, SAM and CLIP where they do not."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.polygons import arc_length
from keyplan.core.scene import SceneObject
from keyplan.perception import colors, masks
from keyplan.perception.fitting import grains, obstacles, pieces, ropes, shapes
from keyplan.perception.fitting.marks import find_marks
from keyplan.perception.fitting.pieces import Piece
from keyplan.perception.fitting.things import thing
from keyplan.perception.recognising.judge import Judge
from keyplan.perception.regions import Region, grouped, united
from keyplan.perception.seeing.blobs import Blob, measured
from keyplan.perception.seeing.strands import trace

LARGEST_PIECE_M = (0.08, 0.14)


class Recognition:
    """Each step takes the blobs that it can explain and leaves the rest to the next."""

    def __init__(self, judge: Judge, blobs: Sequence[Blob]) -> None:
        self.judge, self.sight = judge, judge.sight
        self.left = [
            part for blob in blobs for part in (ropes.untangled(self.sight, blob) if blob.height != 0 else [blob])
        ]
        self.found: list[SceneObject] = []
        self.flat: list[Blob] = []
        self.fixed: list[Blob] = []
        self.standing: list[Region] = []

    def things(self) -> list[SceneObject]:
        self._set_aside()
        self._take_ropes()
        self._take_grains()
        self._take_rigid()
        self.standing += [blob.region for blob in self.fixed]
        marks = find_marks(self.sight, self.flat, self.standing)
        return self.found + marks + obstacles.find_obstacles(self.sight, self.fixed)

    def _take(self, blobs: Sequence[Blob], *found: SceneObject) -> None:
        self.left = [blob for blob in self.left if blob not in blobs]
        self.standing += [blob.region for blob in blobs]
        self.found += found

    def _set_aside(self) -> None:
        """Obstacles, what depth shows to be flat, and what lies outside the workspace."""
        flat = [blob for blob in self.left if blob.height == 0]
        flat += [blob for blob in self.left if blob.height != 0 and self._is_corner_of_mark(blob, flat)]
        self.flat = [blob for blob in flat if self.judge.share_inside(blob) > 0.3 and not self.judge.is_surface(blob)]
        self.left = [blob for blob in self.left if blob not in flat]
        self.fixed = obstacles.with_their_parts([blob for blob in self.left if self.judge.is_fixed(blob)], self.left)
        for blob in [blob for blob in self.flat if colors.is_neutral(blob.rgb)]:
            if any(blob.region.near(other.region, 8) for other in self.fixed):
                self.flat.remove(blob)
        self.left = [blob for blob in self.left if blob not in self.fixed and self.judge.share_inside(blob) > 0]

    def _is_corner_of_mark(self, blob: Blob, flat: list[Blob]) -> bool:
        """Blurred depth lends a piece's height to the bits of a sticker that show beside it."""
        alike = (mark for mark in flat if colors.difference(blob.rgb, mark.rgb) < 0.15)
        if blob.thickness > 0.012 or blob.length > 0.05 or not any(mark.region.near(blob.region, 40) for mark in alike):
            return False
        return any(
            (other.height or 0) > 0.015 and other.region.near(blob.region, 3)
            for other in self.left
            if other is not blob
        )

    def _take_ropes(self) -> None:
        self.left = ropes.joined(self.sight, self.left)
        specks = [blob for blob in self.left if blob.length < grains.LONGEST_M]
        for blob in self.left:
            if (
                not (strand := trace(blob.region))
                or (length := arc_length(strand.line) * blob.pixel) < ropes.SHORTEST_M
            ):
                continue
            if sum(grains.same_sort(blob.rgb, speck.rgb) for speck in specks) > 3 and (
                length < 0.16 or grains.notches(blob) > length / 0.03
            ):
                continue
            relief = self.sight.relief
            flat_top = relief.slope(blob.region) < 0.25 * blob.pixel if relief else length < 10 * blob.thickness
            row = self._tidy_pieces(blob, []) if flat_top and blob.thickness > 0.018 else []
            if not (row and row[0].fit > 0.9) and (blob.height or self.judge.is_rope(blob, strand)):
                self._take([blob], ropes.rope(self.sight, blob, strand))

    def _take_grains(self) -> None:
        specks = [blob for blob in self.left if self._is_speck(blob)]
        heaps = [blob for blob in self.left if blob not in specks and self.judge.is_heap(blob)]
        sorts: list[list[Blob]] = []
        for blob in heaps + specks:
            alike = [sort for sort in sorts if grains.same_sort(sort[0].rgb, blob.rgb)]
            if alike:
                min(alike, key=lambda sort: colors.difference(sort[0].rgb, blob.rgb)).append(blob)
            else:
                sorts.append([blob])
        sure = [sort for sort in sorts if sort[0] in heaps or self._are_grains(sort)]
        for blob in self.left:
            if sure and not any(blob in sort for sort in sure):
                sort = min(sure, key=lambda sort: colors.difference(sort[0].rgb, blob.rgb))
                if self._is_more_of(sort, blob):
                    sort.append(blob)
        for sort in sure:
            self._take(sort, grains.granular(self.sight, sort))

    def _is_speck(self, blob: Blob) -> bool:
        if blob.length > grains.LONGEST_M * self.judge.leeway**0.6 or (blob.height or 0) > grains.LONGEST_M:
            return False
        if blob.thickness < pieces.SMALLEST_M:
            return blob.length < 3.5 * blob.thickness
        return shapes.convex_word(masks.hull(blob.region.uv)) != "square" and masks.solidity(blob.region.mask) > 0.88

    def _are_grains(self, specks: list[Blob]) -> bool:
        """Depth vouches for a single grain; in colour alone it takes a crowd to tell grains from dirt."""
        relief, size = self.sight.relief, float(np.median([blob.thickness for blob in specks]))
        tiny = size < 0.85 * grains.SURELY_GRAIN_M
        if relief and relief.sharp and sum(max((blob.height or 0) / relief.floor - 1, 0) for blob in specks) > 0.8:
            return tiny or len(specks) >= 10
        faint = np.mean([self.judge.is_faint(blob) for blob in specks]) > 0.6
        return (
            len(specks) >= (6 if tiny else 12)
            and size > (0.0048 if relief else 0.003 if len(specks) > 20 else 0.0037)
            and not faint
        )

    def _is_more_of(self, sort: list[Blob], blob: Blob) -> bool:
        """Whether a blob is a few touching grains of a sort, or an odd one among them."""
        radius = grains.grain_radius(sort)
        if (blob.height or 0) > 5 * radius or (
            len(sort) < 8 and grains.same_sort(sort[0].rgb, blob.rgb) and self.judge.is_surely_piece(blob)
        ):
            return False
        if not grains.same_sort(sort[0].rgb, blob.rgb):
            among = any(blob.region.near(other.region, 4) for other in sort)
            return among and blob.area < 2.5 * np.pi * radius**2 and (blob.height is not None or max(blob.rgb) < 110)
        if blob.height and len(sort) > 5 and blob.height < 1.6 * max(other.height or 0 for other in sort):
            return True
        if blob.thickness < 2.8 * radius:
            return blob.length < 12 * radius or grains.notches(blob) > blob.length / (6 * radius)
        lumpy = grains.notches(blob) >= 2 or masks.solidity(blob.region.mask) < 0.88
        return lumpy and not self._tidy_pieces(blob, []) and not pieces.as_tee(self.sight, blob)

    def _take_rigid(self) -> None:
        if self.sight.relief is None:
            self._mend()
        ones = {
            blob: pieces.as_one(self.sight, blob)
            for blob in self.left
            if blob.thickness > (0.005 if blob.height else 0.008)
        }
        alone = [float(np.mean(shapes.sides(one.polygon))) for one in ones.values() if one.shape == "square"]
        alone = [float(np.median(group)) for group in grouped(alone, lambda a, b: abs(a - b) < 0.0015)]
        for blob in self.left:
            if blob in ones and blob.length > pieces.SMALLEST_M:
                self._take_one(blob, ones[blob], alone)
            elif (blob.height or 0) > 0.007:
                self.fixed.append(blob)
            else:
                self.flat.append(blob)

    def _take_one(self, blob: Blob, one: Piece, alone: list[float]) -> None:
        tee = pieces.as_tee(self.sight, blob)
        several = [] if tee else self._tidy_pieces(blob, alone)
        if blob.height is None and not self.judge.stands(blob, "tee" if tee else "cubes" if several else one.shape):
            self.flat.append(blob)
        elif tee:
            self._take([blob], thing("t_block", tee.polygon, blob.rgb, height=tee.height))
        elif (
            not several and (np.array(shapes.sides(one.polygon)) > np.array(LARGEST_PIECE_M) * self.judge.leeway).any()
        ):
            self.fixed.append(blob)
        else:
            parts = several or self._loose_pieces(blob, one)
            self._take([blob], *(thing("cube", p.polygon, blob.rgb, height=p.height, shape=p.shape) for p in parts))

    def _tidy_pieces(self, blob: Blob, alone: list[float]) -> list[Piece]:
        """Several prisms that touch. Turned shapes such as chessmen have waists, and must not be cut there."""
        if not self.judge.is_plain(blob):
            return []
        cubes = pieces.as_cubes(self.sight, blob, alone)
        if cubes and cubes[0].fit > 0.9:
            return cubes
        parts = pieces.as_parts(self.sight, blob)
        return parts if parts and (not cubes or min(part.fit for part in parts) > cubes[0].fit + 0.07) else cubes

    def _loose_pieces(self, blob: Blob, one: Piece) -> list[Piece]:
        """An irregular piece is outlined by SAM, after parting it from any that it barely touches."""
        if one.fit > 0.9 or blob.height:
            return [one]
        region = blob.region.keeping(masks.filled(blob.region.mask))
        bodies = region.keeping(masks.thick_parts(region.mask, 0.14 * region.thickness)).parts(0.25 * region.area)
        outlined = [self.judge.outlined(body) for body in (bodies if len(bodies) > 1 else [region])]
        return [pieces.as_one(self.sight, measured(self.sight, body)) for body in outlined]

    def _mend(self) -> None:
        """Joins the fragments that glints and grooves break a piece into, where SAM sees one thing."""

        def adjoin(a: Blob, b: Blob) -> bool:
            dark = max(*a.rgb, *b.rgb) < 110
            return (dark or colors.difference(a.rgb, b.rgb) < colors.ALIKE) and a.region.near(b.region, 4)

        for group in grouped(self.left, adjoin):
            if len(group) > 1 and not all(self.judge.is_plain(blob) for blob in group if blob.area > 1e-4):
                whole = self.judge.outlined(united([blob.region for blob in group]))
                if len(whole.parts()) == 1:
                    self.left = [blob for blob in self.left if blob not in group] + [measured(self.sight, whole)]
