"""Measuring a known scene again in a new frame, without the models."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import cKDTree

from keyplan.core.arrays import Floats, Mask
from keyplan.core.polygons import centroid, polyline_distance, resample, signed_area, signed_distance
from keyplan.core.scene import Keypoint, Kind, Scene, SceneObject
from keyplan.perception import colors, keypoints, masks
from keyplan.perception.fitting import grains, obstacles
from keyplan.perception.fitting.footprints import silhouette
from keyplan.perception.fitting.things import moved
from keyplan.perception.regions import drawn
from keyplan.perception.seeing.blobs import Blob, measured
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.tracking.rigid import find_rigid
from keyplan.perception.tracking.rope import find_rope

NOTICED_M = 0.011
"""What is thinner than this, and short, is not taken for a new object."""
SURPRISE_M = 0.035


class Tracking:
    """Each kind claims its blobs in turn. What none claims is `unexplained`, and may be new."""

    def __init__(self, sight: Sight, blobs: list[Blob], previous: Scene, predicted: Mapping[str, Floats]) -> None:
        self._sight, self._blobs, self._previous, self._predicted = sight, blobs, previous, predicted
        self._left = list(blobs)
        self._seen: dict[str, SceneObject] = {}
        for mark in self._known("mark"):
            outline = sight.view.to_pixel(mark.points)
            self._left = [part for blob in self._left for part in self._apart_from(mark, outline, blob)]
        self._claim_rigid()
        for rope in self._known("rope"):
            self._claim_rope(rope)
        self._claim_grains()
        self._claim_obstacles()
        for mark in self._known("mark"):
            self._claim_mark(mark)
        self.unexplained = [blob for blob in self._left if self._is_noticed(blob)]

    def _known(self, *kinds: Kind) -> list[SceneObject]:
        return [thing for thing in self._previous.objects if thing.kind in kinds]

    def _expected(self, thing: SceneObject) -> Floats:
        return self._predicted.get(thing.id, thing.points)

    def _remove(self, blobs: Sequence[Blob]) -> None:
        self._left = [blob for blob in self._left if blob not in blobs]

    def _cut_out(self, blob: Blob, polygons: list[Floats], margin: float) -> None:
        """Leaves what remains of a blob beside some polygons, which are in pixels."""
        region = blob.region
        taken = masks.grow(masks.painted(region.mask.shape, [polygon - region.corner for polygon in polygons]), margin)
        self._remove([blob])
        rest = region.keeping(masks.thick_parts(region.mask & ~taken))
        if rest.area > 0.25 * region.area or any(grains.same_sort(blob.rgb, t.rgb) for t in self._known("granular")):
            self._left += [measured(self._sight, part) for part in rest.parts(15)]

    def _apart_from(self, mark: SceneObject, outline: Floats, blob: Blob) -> list[Blob]:
        """Parts a mark from what lies on it in a like hue, pixel by pixel, by which known colour is nearer."""
        sight, region = self._sight, blob.region
        beside = (outline.max(axis=0) < region.corner) | (outline.min(axis=0) > region.corner + region.mask.shape[::-1])
        if beside.any() or (blob.height is not None and not 0 < blob.height < 0.015):
            return [blob]
        over = masks.grow(masks.painted(region.mask.shape, [outline - region.corner]), 2)
        rivals = [t.rgb for t in self._previous.objects if t.movable and colors.difference(t.rgb, mark.rgb) > 0.17]
        if not rivals or not (over & region.mask).any():
            return [blob]
        shades = colors.places(np.array([mark.rgb, np.multiply(mark.rgb, 0.75), *rivals]))
        own = np.zeros_like(over)
        own[region.mask] = cKDTree(shades).query(colors.places(sight.balanced(region.values(sight.rgb))))[1] < 2
        own = masks.thick_parts(own & over)
        rest = masks.thick_parts(region.mask & ~own)
        if min(own.sum(), rest.sum()) < 20:
            return [blob]
        return [measured(sight, part) for mask in (own, rest) for part in region.keeping(mask).parts(8)]

    def _claim_rigid(self) -> None:
        known = self._known("cube", "t_block")
        found = find_rigid(self._sight, self._left, known, self._known("mark"), self._predicted) if known else {}
        outlines: dict[Blob, list[Floats]] = {}
        for name, (points, blob) in found.items():
            self._seen[name] = moved(self._previous[name], points)
            outlines.setdefault(blob, []).extend(silhouette(self._sight, points, self._seen[name].height))
        for blob, polygons in outlines.items():
            self._cut_out(blob, polygons, self._sight.relief.slack if self._sight.relief else 3)

    def _claim_rope(self, rope: SceneObject) -> None:
        marks, others = self._known("mark"), [t for t in self._known("rope", "granular") if t is not rope]
        flat = [
            b for b in self._left if b.height == 0 or (b.height is None and any(self._is_part_of(b, m) for m in marks))
        ]
        rest = [blob for blob in self._left if blob not in flat]
        if found := find_rope(self._sight, rest, rope, self._expected(rope), others):
            self._seen[rope.id], self._left = moved(rope, found[0]), flat + found[1]

    def _is_part_of(self, blob: Blob, mark: SceneObject) -> bool:
        return colors.difference(blob.rgb, mark.rgb) < colors.ALIKE and self._is_on(blob, mark)

    def _claim_grains(self) -> None:
        sorts = self._known("granular")
        shares: dict[str, list[Blob]] = {}
        for blob in self._left if sorts else []:
            sort = min(sorts, key=lambda sort: colors.difference(sort.rgb, blob.rgb))
            if self._could_be_grains(blob, sort):
                shares.setdefault(sort.id, []).append(blob)
        for name, blobs in shares.items():
            sort = self._previous[name]
            self._seen[name] = moved(sort, grains.grain_centres(self._sight, blobs, sort.radius, len(sort.points)))
            self._remove(blobs)

    def _could_be_grains(self, blob: Blob, sort: SceneObject) -> bool:
        if blob.area < 0.25 * np.pi * sort.radius**2 or (blob.height or 0) > max(2.5 * sort.height, 0.015):
            return False
        if blob.height:
            sized = blob.thickness < 2.6 * sort.radius and blob.height > 0.6 * sort.height
            marked = any(self._is_part_of(blob, mark) for mark in self._known("mark"))
            return grains.same_sort(blob.rgb, sort.rgb) or (sized and not marked)
        if blob.height == 0 and sort.height > 0.006 and self._sight.relief and self._sight.relief.least < 0.003:
            return False
        difference = colors.difference(blob.rgb, sort.rgb)
        marks = (mark for mark in self._known("mark") if colors.difference(blob.rgb, mark.rgb) < difference)
        return grains.same_sort(blob.rgb, sort.rgb) and not any(self._is_on(blob, mark) for mark in marks)

    def _claim_obstacles(self) -> None:
        for old in self._known("obstacle"):
            standing = [blob for blob in self._left if blob.height != 0]
            over = [
                blob for blob in standing if self._share_within(obstacles.ground(self._sight, blob.region), old) > 0.1
            ]
            parts = obstacles.with_their_parts(over, standing)
            if found := obstacles.find_obstacles(self._sight, parts):
                outline = found[0].points if len(found) == 1 else masks.hull(np.concatenate([t.points for t in found]))
                self._seen[old.id] = moved(old, outline)
                self._remove(parts)

    @staticmethod
    def _share_within(xy: Floats, thing: SceneObject, margin: float = 0.004) -> float:
        return float((signed_distance(xy[:: len(xy) // 150 + 1], thing.points) < margin).mean())

    def _is_on(self, blob: Blob, mark: SceneObject) -> bool:
        xy = self._sight.view.to_table(blob.region.uv[:: blob.region.area // 150 + 1])
        enclosed = mark.interior is not None and (signed_distance(xy, mark.interior) < -0.004).mean() > 0.3
        return self._share_within(xy, mark) > 0.7 and not enclosed

    def _claim_mark(self, mark: SceneObject) -> None:
        """A mark stays where it was unless bare table shows there."""
        own = [
            blob
            for blob in self._left
            if (not blob.height and self._is_on(blob, mark))
            or (blob.thickness < 0.015 and self._is_part_of(blob, mark))
        ]
        rim = resample(np.concatenate([mark.points, mark.points[:1]]), 60)
        if self._share_hidden(rim, self._blobs) < 0.7:
            return
        self._remove(own)
        self._seen[mark.id] = mark.model_copy(update={"visible": self._share_hidden(rim, own) > 0.15})

    def _share_hidden(self, xy: Floats, blobs: Sequence[Blob]) -> float:
        """The share of some places on the table that lie under blobs, or out of the picture."""
        uv = self._sight.view.to_pixel(xy).round().astype(int)
        framed = np.clip(uv, 0, np.array(self._sight.view.size) - 1)
        hidden: Mask = masks.grow(drawn([blob.region for blob in blobs], self._sight.rgb.shape), 4)
        return float((hidden[framed[:, 1], framed[:, 0]] | (framed != uv).any(axis=1)).mean())

    def _is_noticed(self, blob: Blob) -> bool:
        if not blob.region.values(self._sight.window.workspace).any():
            return False
        return (
            ((blob.height or 0) > 0.005 and blob.thickness > 0.005)
            or blob.thickness > NOTICED_M
            or blob.length > 4 * NOTICED_M
        )

    def scene(self, recognised: Sequence[SceneObject]) -> tuple[Scene, list[SceneObject]]:
        """The known objects as they are now, and those of `recognised` that are none of them."""
        added = [thing for thing in recognised if not self._adopt(thing)]
        tall = [thing for thing in (*self._seen.values(), *added) if thing.kind == "obstacle"]
        objects = []
        for old in self._previous.objects:
            if old.id in self._seen:
                objects.append(self._seen[old.id])
            elif old.movable and any(self._hides(thing, self._expected(old)) for thing in tall):
                objects.append(old.model_copy(update={"points": self._expected(old), "visible": False}))
        points = []
        for thing in objects:
            old_points = [point for point in self._previous.keypoints if point.object == thing.id]
            positions = np.array([point.position for point in old_points]).reshape(-1, 2)
            positions = keypoints.follow(positions, self._previous[thing.id], thing) if old_points else positions
            points += [
                Keypoint(label=p.label, object=thing.id, position=xy)
                for p, xy in zip(old_points, positions, strict=True)
            ]
        return Scene(view=self._previous.view, objects=tuple(objects), keypoints=tuple(points)), added

    def _hides(self, obstacle: SceneObject, points: Floats) -> bool:
        view = self._sight.view
        shadow = masks.hull(
            np.concatenate([obstacle.points, view.to_table(view.to_pixel(obstacle.points, obstacle.height))])
        )
        return bool((signed_distance(points, shadow) < 0).mean() > 0.5)

    def _adopt(self, thing: SceneObject) -> bool:
        """Takes a recognised thing for a known one: one that was lost, or more of a mark than was seen before."""
        alike = [old for old in self._known(thing.kind) if grains.same_sort(old.rgb, thing.rgb)]
        for old in sorted(alike, key=lambda old: float(np.linalg.norm(old.position - thing.position))):
            if old.id not in self._seen and (old.kind != "rope" or abs(len(old.points) - len(thing.points)) < 8):
                points = resample(thing.points, len(old.points)) if old.kind == "rope" else thing.points
                self._seen[old.id] = thing.model_copy(update={"id": old.id, "points": points})
                return True
            if (
                old.kind == "mark"
                and self._share_within(old.points, thing) + self._share_within(thing.points, old) > 0.3
            ):
                if signed_area(thing.points) > signed_area(old.points):
                    self._seen[old.id] = thing.model_copy(update={"id": old.id})
                return True
            if old.kind == "granular":
                points = np.concatenate([self._seen[old.id].points, thing.points])
                self._seen[old.id] = moved(old, points)
                return True
        return False

    def surprised(self, scene: Scene) -> bool:
        """Whether anything has gone, or lies where the push cannot have put it."""
        now = {thing.id: thing for thing in scene.objects}
        return any(old.id not in now or self._is_astray(old, now[old.id]) for old in self._previous.objects)

    def _is_astray(self, old: SceneObject, now: SceneObject) -> bool:
        expected = self._expected(old)
        if old.kind == "granular":
            far = cKDTree(np.concatenate([old.points, expected])).query(now.points)[0] > 1.5 * SURPRISE_M
            return bool(far.mean() > 0.2) or not 0.5 < len(now.points) / len(old.points) < 2
        goal = centroid(expected) if old.is_polygon else expected.mean(axis=0)
        allowed = SURPRISE_M + 0.4 * float(np.linalg.norm(goal - old.position))
        return old.kind != "obstacle" and bool(
            polyline_distance(now.position, np.array([old.position, goal])) > allowed
        )
