"""Turns one stage's clauses into aims, by fixing their places on a scene and choosing what they leave open."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from keyplan.core.arrays import Floats, Ints
from keyplan.core.polygons import arc_length, resample, rotation
from keyplan.core.scene import Scene, SceneObject
from keyplan.dynamics.predictor import fit_rigid
from keyplan.dynamics.table import centre_blend
from keyplan.planners import arrangements
from keyplan.planners.aims import Aim, Cover, Outside, Pins, Pose, Straight, Unmixed, Within, lengths
from keyplan.planners.areas import Area, locate, region_interior, region_outline
from keyplan.planners.goal import Along, Apart, Beside, Clause, Gather, Inside, Move, Nearest, Reach, Turn
from keyplan.planners.sizes import gathered_radius, reach, room, tolerance_for

TURN_TOLERANCE = np.radians(7)


def movers(stage: Sequence[Clause], scene: Scene) -> list[str]:
    """The ids of the objects that a stage moves."""
    owners, names = {point.label: point.object for point in scene.keypoints}, list[str]()
    for clause in stage:
        match clause:
            case Reach():
                names += [owners[clause.keypoint]] if clause.keypoint in owners else []
            case Move() | Turn():
                names.append(clause.object)
            case Apart():
                names += [name for group in clause.groups for name in group]
            case _:
                names += clause.objects
    return list(dict.fromkeys(names))


def fix_stage(stage: Sequence[Clause], scene: Scene, tolerance: float | None = None) -> list[Aim]:
    """`tolerance`, in metres, replaces that of every point target."""
    return _Stage(stage, scene, tolerance).aims()


def _blend(thing: SceneObject, places: Floats) -> Floats:
    """Weights over an object's points that give places on it, and keep doing so as it moves."""
    if not thing.is_polygon:
        nearest: Floats = np.eye(len(thing.points))[lengths(places[:, None] - thing.points).argmin(axis=1)]
        return nearest
    middle = thing.points.mean(axis=0)
    blend: Floats = 1 / len(thing.points) + (places - middle) @ np.linalg.pinv(thing.points - middle)
    return blend


class _Stage:
    """Clauses that send a centre somewhere are collected first, since several may name one place or one object."""

    def __init__(self, stage: Sequence[Clause], scene: Scene, tolerance: float | None) -> None:
        self.stage, self.scene, self.tolerance = stage, scene, tolerance
        self.movers = movers(stage, scene)
        self.centres: dict[str, Floats] = {}
        self.turns: dict[str, float] = {}
        self.reaches: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
        self.sent: set[str] = set()
        """Objects with a keypoint whose target is not measured from that keypoint itself."""

    def aims(self) -> list[Aim]:
        aims = [aim for clause in self.stage for aim in self._read(clause)]
        for name, pairs in self.reaches.items():
            aims += self._reach(self.scene[name], *map(np.array, zip(*pairs, strict=True)))
        placed = {aim.object for aim in aims}
        for name, angle in self.turns.items():
            thing = self.scene[name]
            slack = None if name in self.centres else 0.1 if name in placed else max(0.6 * reach(thing), 0.02)
            wanted = next((aim.area.heart[0] for aim in aims if aim.object == name and isinstance(aim, Within)), None)
            centre = self.centres.pop(name, thing.position if wanted is None else wanted)
            aims.append(self._onto(thing, centre + (thing.points - thing.position) @ rotation(angle), slack))
        return aims + list(self._centres())

    def _tolerance(self, thing: SceneObject) -> float:
        return self.tolerance or tolerance_for(thing)

    def _read(self, clause: Clause) -> Iterator[Aim]:
        scene = self.scene
        match clause:
            case Reach():
                point = next(point for point in scene.keypoints if point.label == clause.keypoint)
                self.reaches[point.object].append((point.position, locate(clause.to, scene)))
                if clause.to.anchor != clause.keypoint:
                    self.sent.add(point.object)
            case Move():
                self.centres[clause.object] = locate(clause.to, scene)
            case Turn():
                self.turns[clause.object] = clause.angle
            case Gather(at=None):
                disc = Area(np.zeros((1, 2)), gathered_radius(scene[name] for name in clause.objects))
                yield from (Within(name, disc, clause.objects, floating=True) for name in clause.objects)
            case Gather() if clause.at:
                self.centres.update(dict.fromkeys(clause.objects, locate(clause.at, scene)))
            case Inside(form="outside"):
                yield from (
                    Outside(name, Area(region_outline(clause.region, scene), filled=True)) for name in clause.objects
                )
            case Inside():
                yield from self._inside(clause)
            case Along():
                yield from self._along(clause)
            case Apart():
                yield from self._apart(clause)
            case Nearest():
                self.centres.update(self._nearest(clause))
            case Beside():
                other, things = scene[clause.other], [scene[name] for name in clause.objects]
                shift = self.centres.get(other.id, other.position) - other.position
                other = other.model_copy(update={"points": other.points + shift})
                self.centres.update(
                    dict.fromkeys(clause.objects, arrangements.beside(things, other, clause.side, scene))
                )

    def _inside(self, clause: Inside) -> Iterator[Aim]:
        """Objects that cannot fit in a solid mark, such as a pile on a sticker, are gathered on it."""
        area, things = region_interior(clause.region, self.scene), [self.scene[name] for name in clause.objects]
        heart, depth = area.heart
        solid = isinstance(clause.region, str) and self.scene[clause.region].interior is None
        if solid and depth < 1.1 * (reach(things[0]) if len(things) == 1 else gathered_radius(things)):
            self.centres.update(dict.fromkeys(clause.objects, heart))
        else:
            yield from (Within(name, area, clause.objects, whole=True) for name in clause.objects)

    def _apart(self, clause: Apart) -> Iterator[Aim]:
        groups = [[self.scene[name] for name in group] for group in clause.groups]
        pieces = [thing for group in groups for thing in group if thing.is_polygon]
        for names, (disc, side) in zip(clause.groups, arrangements.apart(groups, self.scene), strict=True):
            yield from (Within(name, disc, names) for name in names)
            yield from (Within(name, side, names, whole=True) for name in names)
            if others := tuple(piece.id for piece in pieces if piece.id not in names):
                own = [piece for piece in pieces if piece.id in names]
                yield from (Unmixed(piece.id, others, float(np.sqrt(room(piece))) + 0.02) for piece in own)

    def _nearest(self, clause: Nearest) -> dict[str, Floats]:
        marks = np.array([self.scene[name].position for name in clause.marks])
        apart = lengths(np.array([self.scene[name].position for name in clause.objects])[:, None] - marks)
        chosen = linear_sum_assignment(apart)[1] if len(marks) >= len(apart) else apart.argmin(axis=1)
        return dict(zip(clause.objects, marks[chosen], strict=True))

    def _along(self, clause: Along) -> Iterator[Aim]:
        things = [self.scene[name] for name in clause.objects]
        path = np.array([locate(place, self.scene) for place in clause.path]) if clause.path else None
        pieces = [thing for thing in things if thing.is_polygon]
        if pieces:
            spots = arrangements.spread(pieces, path, self.scene)
            self.centres.update({piece.id: spot for piece, spot in zip(pieces, spots, strict=True)})
        for thing in things:
            if thing.kind == "rope":
                yield (
                    Straight(thing.id, self.scene.view.workspace)
                    if path is None
                    else self._onto(thing, arrangements.laid(thing.points, path))
                )
            elif thing.kind == "granular":
                line = arrangements.own_line(thing) if path is None else path
                half_width = max(room(thing) / arc_length(line), 0.018)
                yield Within(thing.id, Area(line, half_width), (thing.id,))
                yield Cover(thing.id, line, 1.3 * half_width)

    def _onto(self, thing: SceneObject, target: Floats, slack: float | None = None) -> Aim:
        tolerance = slack or self._tolerance(thing)
        if thing.is_polygon:
            turn = self.tolerance / reach(thing) if self.tolerance else TURN_TOLERANCE
            return Pose(thing.id, target, tolerance, turn)
        return Pins(thing.id, np.eye(len(target)), target, tolerance)

    def _reach(self, thing: SceneObject, places: Floats, targets: Floats) -> Iterator[Aim]:
        """Keypoint targets as a whole-object aim. They need not be exactly possible: the nearest that is will do."""
        if thing.kind == "granular":
            yield from self._pile_reach(thing, places, targets)
        elif thing.kind == "rope":
            yield self._rope_reach(thing, _blend(thing, places).argmax(axis=1), targets)
        elif lengths(places - places[0]).max() > 0.005 and lengths(targets - targets[0]).max() > 0.005:
            yield self._onto(thing, fit_rigid(places, targets, thing.points))
        elif len(places) > 1 or lengths(places[0] - thing.position) < 0.25 * reach(thing):
            self.centres[thing.id] = targets[0] + (thing.position - places[0]) * (len(places) == 1)
        else:
            yield Pins(thing.id, _blend(thing, places), targets, self._tolerance(thing))

    def _pile_reach(self, pile: SceneObject, places: Floats, targets: Floats) -> Iterator[Aim]:
        """Keypoints that move alike from where they are shift the pile; those sent to one place gather it there."""
        shift, middle = (targets - places).mean(axis=0), targets.mean(axis=0)
        alike = lengths(targets - places - shift).max() < 0.02
        together = lengths(targets - middle).max() < gathered_radius([pile])
        if alike and not (together and pile.id in self.sent):
            self.centres[pile.id] = pile.position + shift
        elif together:
            self.centres[pile.id] = middle
        else:
            yield Within(pile.id, arrangements.spanned(pile, targets), (pile.id,))

    def _rope_reach(self, rope: SceneObject, nodes: Ints, targets: Floats) -> Aim:
        """Where the targets would pull the rope about taut, all of it between them is laid along them."""
        order = np.argsort(nodes)
        nodes, targets, eye = nodes[order], targets[order], np.eye(len(rope.points))
        between = slice(nodes[0], nodes[-1] + 1)
        if nodes[0] == nodes[-1] or arc_length(targets) < 0.9 * arc_length(rope.points[between]):
            return Pins(rope.id, eye[nodes], targets, self._tolerance(rope))
        line = resample(targets, len(eye[between]))
        return Pins(
            rope.id, eye[between], arrangements.sized(line, arc_length(rope.points[between])), self._tolerance(rope)
        )

    def _centres(self) -> Iterator[Aim]:
        """Objects sent to one place, or onto something solid that stays, are gathered round it."""
        things, spots = [self.scene[name] for name in self.centres], np.array(list(self.centres.values()))
        if not things:
            return
        halves = np.array([0.4 * np.sqrt(room(thing)) if thing.is_polygon else 0.005 for thing in things])
        count, labels = connected_components(lengths(spots[:, None] - spots) < halves[:, None] + halves)
        staying = [t for t in self.scene.objects if t.kind != "mark" and t.is_polygon and t.id not in self.movers]
        for label in range(count):
            group, spot = (
                [t for t, own in zip(things, labels, strict=True) if own == label],
                spots[labels == label].mean(0),
            )
            first, names = group[0], tuple(thing.id for thing in group)
            if len(group) > 1 or first.kind == "granular":
                radius = gathered_radius(group)
                there = [t for t in staying if t.movable and lengths(t.position - spot) < radius + reach(t)]
                disc = Area(spot[None], gathered_radius([*group, *there], 0.45) if there else radius)
                yield from (Within(name, disc, names) for name in names)
            elif under := next((t for t in staying if t.movable and lengths(t.position - spot) < 0.6 * reach(t)), None):
                yield Within(first.id, Area(spot[None], reach(first) + reach(under) + 0.012), names)
            else:
                yield Pins(first.id, centre_blend(first)[None], spot[None], self._tolerance(first))
