"""Statements that lay objects out as a line, a shape or a letter."""

import functools
import tomllib
from importlib.resources import files

import numpy as np
from scipy.optimize import linear_sum_assignment

from keyplan.core.arrays import Floats
from keyplan.core.polygons import arc_length, polyline_distance, resample, rotation
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.places import Spot, Where, centre_of, point_of
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.request import centimetres
from keyplan.planners.language.builtin.senses import Items, is_outline
from keyplan.planners.language.table import Table, ids

PITCH = 1.8
"""Between the centres of pieces in a figure, in pieces' widths."""
BAND_CM = 1.5
"""How wide grains lie along a figure."""
BEND_ROOM = 1.2
SIZE_WORDS = {"large": 1.3, "small": 0.85}
LINE_ANGLES = {"horizontal": 0.0, "vertical": np.pi / 2, "upright": np.pi / 2, "diagonal": np.pi / 4}


@functools.cache
def strokes() -> dict[str, Floats]:
    data = tomllib.loads(files(__package__).joinpath("figures.toml").read_text("utf-8"))
    return {name: np.array(points, float) for name, points in (data | {"o": data["circle"]}).items()}


def natural_length(items: Items, closed: bool = False) -> float:
    """How long a line the objects make."""
    if items[0].kind == "rope":
        if len(items) > 1:
            raise Unclear("a shape is made from one rope, or from pieces or grains")
        return items[0].size
    if any(item.kind == "granular" for item in items):
        return float(np.clip(sum(item.size**2 for item in items) / BAND_CM, 30 if closed else 18, 50 if closed else 32))
    if len(items) < 2:
        raise Unclear("one piece cannot make a shape")
    return PITCH * max(item.extent[0] for item in items) * (len(items) - (not closed))


def draw(
    table: Table, items: Items, shape: str, figure: Node | None, orientation: str, where: Where | None
) -> list[str]:
    if shape in ("column", "diagonal"):
        shape, orientation = "line", {"column": "vertical"}.get(shape, shape)
    if shape not in strokes():
        raise Unclear(f"it has no pattern for the letter {shape.upper()}")
    if shape == "line" and not (orientation or where or (figure and figure.one("width"))):
        if all(item.kind == "rope" for item in items):
            return [f"straighten({item.id})" for item in items]
        natural_length(items)
        return [f"along({ids(items)})"]
    if shape == "line" and where and (where.ends or where.relation == "along" or is_line(where)):
        return _follow(items, where)
    path = strokes()[shape] @ rotation(_angle(items, shape, orientation, where))
    path = path - (path.min(axis=0) + path.max(axis=0)) / 2
    path = path * _scale(table, items, path, figure, where)
    return _lay(items, path, _centre(table, items, path, where))


def _scale(table: Table, items: Items, path: Floats, figure: Node | None, where: Where | None) -> float:
    """A rope's length sets the size. Pieces and grains get room at bends, and clear whatever they go round."""
    size = np.ptp(path, axis=0)
    scale = natural_length(items, closed=np.allclose(path[0], path[-1])) / arc_length(path)
    if figure and (measure := figure.one("width", "radius")):
        return _measured(items, scale, centimetres(measure) * (2 if measure.name == "radius" else 1) / size.max())
    if items[0].kind == "rope":
        return scale
    scale *= BEND_ROOM if len(path) > 2 else 1.0
    scale *= SIZE_WORDS.get("".join(figure.values("SIZE")), 1.0) if figure else 1.0
    if where and where.relation == "around":
        radius = max((other.reach for other in where.landmarks), default=0.0) + _half_width(items) + 2
        scale = max(scale, radius / float(polyline_distance(np.zeros(2), path)))
    return min(scale, float(((table.high - table.low - 4) / np.maximum(size, 1e-6)).min()))


def _half_width(items: Items) -> float:
    """How far the objects reach to either side of a path."""
    return max(item.reach if item.is_polygon else BAND_CM / 2 for item in items)


def spaced(table: Table, items: Items, spacing: float, orientation: str, where: Where | None) -> list[str]:
    if not all(item.is_polygon and item.extent[1] < spacing for item in items) or len(items) < 2:
        raise Unclear("the objects cannot lie that far apart, centre to centre")
    path = (
        np.array([[-0.5, 0], [0.5, 0]])
        * spacing
        * (len(items) - 1)
        @ rotation(_angle(items, "line", orientation, where))
    )
    return _lay(items, path, _centre(table, items, path, where))


def is_line(where: Where) -> bool:
    return where.relation in ("on", "to") and [other.thing.shape for other in where.landmarks] == ["line"]


def _measured(items: Items, natural: float, asked: float) -> float:
    if asked < natural / (1.15 if items[0].kind == "rope" else 2.0) or (
        items[0].kind == "rope" and asked > natural * 1.15
    ):
        raise Unclear("the objects cannot make a shape of that size")
    return asked


def _angle(items: Items, shape: str, orientation: str, where: Where | None) -> float:
    if shape != "line":
        if orientation not in ("", "upright", "inverted"):
            raise Misreading
        return np.pi * (orientation == "inverted")
    if orientation:
        if orientation not in LINE_ANGLES:
            raise Misreading
        return LINE_ANGLES[orientation]
    if where and where.relation in ("parallel", "perpendicular"):
        return reference_angle(where, items)
    edge = where.area.toward if where and where.area else where.way if where else np.zeros(2)
    if np.count_nonzero(edge) == 1:
        return np.pi / 2 * bool(edge[0])
    points = np.concatenate([item.points for item in items])
    x, y = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
    return float(np.arctan2(y, x))


def reference_angle(where: Where, subject: Items) -> float:
    """The direction that "parallel to" or "perpendicular to" something asks for."""
    if where.area and np.count_nonzero(where.area.toward) == 1:
        angle = np.pi / 2 * bool(where.area.toward[0])
    elif where.others:
        x, y = where.others.take(centre_of(subject), subject)[0].axis
        angle = np.arctan2(y, x)
    else:
        raise Misreading
    return float(angle + np.pi / 2 * (where.relation == "perpendicular"))


def _centre(table: Table, items: Items, path: Floats, where: Where | None) -> Spot:
    half = np.ptp(path, axis=0) / 2 + _half_width(items)
    if where is None or where.relation in ("parallel", "perpendicular"):
        return Spot(table.fit(centre_of(items), half + 2))
    if where.area and where.relation in ("to", "on", "in", "near", "along"):
        return Spot(table.fit(where.area.spot(float(half[where.area.toward != 0].min()), centre_of(items)), half + 1))
    base, others = point_of(where, items), where.landmarks
    if where.relation == "side":
        edge = max((float(((other.points - base.point) @ where.way).max()) for other in others), default=3.0)
        return base.shifted(where.way * (edge + 2 + half))
    solid = where.others is not None and any(other.kind != "mark" for other in others)
    if where.relation not in ("to", "on", "in", "around", "between") or (solid and where.relation != "around"):
        raise Misreading
    if where.relation == "in" and where.others and is_outline(others[0]) and 2 * half.max() > 1.3 * others[0].extent[0]:
        raise Unclear("that shape does not fit inside the outline")
    return base


def _follow(items: Items, where: Where) -> list[str]:
    """A straight line between two places, along an edge of the table, or along a mark."""
    length = natural_length(items)
    axis: Floats
    if where.ends:
        first, last = where.ends
        if items[0].kind != "rope" and not any(end.base and end.base.kind != "mark" for end in where.ends):
            return [f"along({ids(items)}, [{first}, {last}])"]
        span = last.point - first.point
        middle, axis = first.shifted(span / 2), span / max(float(np.linalg.norm(span)), 1e-9)
    elif where.area and np.count_nonzero(where.area.toward) == 1:
        area, axis = where.area, np.abs(where.area.toward[::-1])
        middle = Spot(area.spot(_half_width(items) + 1, (area.low + area.high) / 2))
    elif (
        where.others
        and (mark := where.others.take(centre_of(items), items)[0]).thing.shape in ("line", "rectangle")
        and not is_outline(mark)
    ):
        middle, axis = Spot(mark.centre, mark), mark.axis
    else:
        raise Misreading
    return [f"along({ids(items)}, [{middle.shifted(-axis * length / 2)}, {middle.shifted(axis * length / 2)}])"]


def _lay(items: Items, path: Floats, centre: Spot) -> list[str]:
    """Where the stroke goes back over itself, even spacing along it would put two pieces in one place."""
    edges = np.diff(path, axis=0)
    edges = edges / np.linalg.norm(edges, axis=1, keepdims=True)
    doubled = bool(((edges[1:] * edges[:-1]).sum(axis=1) < -0.99).any())
    if doubled and items[0].kind == "rope":
        raise Unclear("one rope cannot make that shape without lying over itself")
    if items[0].is_polygon and len(items) < (3 if len(path) > 2 else 2) + doubled:
        raise Unclear("there are too few pieces for that shape")
    if not doubled or not items[0].is_polygon:
        return [f"along({ids(items)}, [{', '.join(str(centre.shifted(point)) for point in path)}])"]
    pool, spots = np.concatenate([path, resample(path, 200)]), [path[0]]
    while len(spots) < len(items):
        spots.append(pool[np.linalg.norm(pool[:, None] - spots, axis=2).min(axis=1).argmax()])
    distances = np.linalg.norm(np.array([item.centre for item in items])[:, None] - centre.point - spots, axis=2)
    return [
        f"move({items[i].id}, to={centre.shifted(spots[j])})"
        for i, j in zip(*linear_sum_assignment(distances**2), strict=True)
    ]
