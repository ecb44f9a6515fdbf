"""Swept states as graphs, in the tool's frame: x along the stroke from its end, y to its left."""

import math
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import compiled, kernel

NEIGHBOURS = 5
NODE_FEATURES = 24
EDGE_FEATURES = 7
UNIT = 0.05
"""Metres in one unit of the networks' inputs and outputs."""


class Graphs(NamedTuple):
    """Many graphs as one. A node is a point that the sweep moved, or any point of a piece or rope that it moved."""

    nodes: Floats
    edge_index: Ints
    edges: Floats
    group: Ints
    """Nodes of one object in one state share a number."""
    gate: Floats
    """From 0 to 1: the correction fades out for what hardly moved."""
    state: Ints
    point: Ints


@compiled
def _select(before: Floats, swept: Floats, spans: Ints, whole: bool) -> tuple[Ints, Floats]:
    """Rows of (state, point, object, group) and each one's gate."""
    room = len(swept) * int((spans[:, 1] - spans[:, 0]).sum())
    rows, gate, count, group = np.empty((room, 4), np.int64), np.empty(room, np.float32), 0, 0
    for state in range(len(swept)):
        for thing in range(len(spans)):
            first, furthest = count, 0.0
            for i in range(spans[thing, 0], spans[thing, 1]):
                moved = math.sqrt((swept[state, i, 0] - before[i, 0]) ** 2 + (swept[state, i, 1] - before[i, 1]) ** 2)
                furthest = max(furthest, moved)
                if whole or moved > 1e-4:
                    rows[count, 0], rows[count, 1], rows[count, 2], rows[count, 3] = state, i, thing, group
                    gate[count] = min(moved / 0.005, 1.0)
                    count += 1
            if furthest <= 1e-4:
                count = first
                continue
            group += 1
            if whole:
                gate[first:count] = min(furthest / 0.015, 1.0)
    return rows[:count], gate[:count]


@kernel
def _describe(node: Floats, middle: Floats, place: float, radius: float, tool: Floats, length: float) -> None:
    """Fill in a node whose first four features, its place before and after, are there."""
    x0, y0, x1, y1 = np.float64(node[0]), np.float64(node[1]), np.float64(node[2]), np.float64(node[3])
    half, reach = tool[0] / UNIT, (tool[1] + radius) / UNIT
    features = (
        x1 - x0,
        2.0 * (y1 - y0),
        math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2),
        math.tanh(4.0 * (abs(y0) - half - reach)),
        math.tanh(4.0 * (abs(y1) - half - reach)),
        math.tanh(4.0 * (x1 - reach)),
        math.tanh(5.0 * y0),
        math.tanh(5.0 * y1),
        2.0 * (x0 - middle[0]),
        2.0 * (y0 - middle[1]),
        2.0 * (x1 - middle[2]),
        2.0 * (y1 - middle[3]),
        middle[4] / 4,
        middle[5] / 4,
        min(place, 10.0) / 5,
        radius * 150,
        half,
        tool[1] * 150,
        1.0 if half > 0 else 0.0,
        length / 0.1,
    )
    for k in range(len(features)):
        node[4 + k] = features[k]


@kernel
def _connect(nodes: Floats, rows: Ints, first: int, end: int, index: Ints, edges: Floats, least: Floats) -> None:
    """Join each node of one graph to those that were nearest to it, before and after taken together."""
    for i in range(first, end):
        at = i * NEIGHBOURS
        least[:] = math.inf
        index[:, at : at + NEIGHBOURS] = i
        for j in range(first, end):
            apart = 0.3 * ((nodes[j, 0] - nodes[i, 0]) ** 2 + (nodes[j, 1] - nodes[i, 1]) ** 2)
            apart += (nodes[j, 2] - nodes[i, 2]) ** 2 + (nodes[j, 3] - nodes[i, 3]) ** 2
            if j == i or apart >= least[-1]:
                continue
            k = NEIGHBOURS - 1
            while k > 0 and least[k - 1] > apart:
                least[k], index[0, at + k] = least[k - 1], index[0, at + k - 1]
                k -= 1
            least[k], index[0, at + k] = apart, j
        for e in range(at, at + NEIGHBOURS):
            j = index[0, e]
            for k in range(4):
                edges[e, k] = 3 * (nodes[j, k] - nodes[i, k])
            edges[e, 4] = math.sqrt(edges[e, 0] ** 2 + edges[e, 1] ** 2)
            edges[e, 5] = math.sqrt(edges[e, 2] ** 2 + edges[e, 3] ** 2)
            edges[e, 6] = rows[i, 3] == rows[j, 3]


@compiled
def build_graphs(
    before: Floats, swept: Floats, strokes: Floats, spans: Ints, radii: Floats, whole: bool, tool: Floats
) -> Graphs:
    """One graph for each swept state, over the objects whose points are `spans`; `tool` is (half width, radius)."""
    rows, gate = _select(before, swept, spans, whole)
    count = len(rows)
    nodes, middles = np.empty((count, NODE_FEATURES), np.float32), np.zeros((count, 6))
    for n in range(count):
        state, point, group = rows[n, 0], rows[n, 1], rows[n, 3]
        cos, sin = math.cos(strokes[state, 2]), math.sin(strokes[state, 2])
        for k, source in enumerate((before, swept[state])):
            dx, dy = source[point, 0] - strokes[state, 0], source[point, 1] - strokes[state, 1]
            nodes[n, 2 * k], nodes[n, 2 * k + 1] = (
                (dx * cos + dy * sin - strokes[state, 3]) / UNIT,
                (dy * cos - dx * sin) / UNIT,
            )
        for k in range(4):
            middles[group, k] += nodes[n, k]
        middles[group, 4] += 1
        middles[group, 5] = math.log(spans[rows[n, 2], 1] - spans[rows[n, 2], 0])
    for group in range(rows[-1, 3] + 1 if count else 0):
        for k in range(4):
            middles[group, k] /= middles[group, 4]
        middles[group, 4] = math.log(middles[group, 4])
    index, edges = (
        np.empty((2, count * NEIGHBOURS), np.int64),
        np.empty((count * NEIGHBOURS, EDGE_FEATURES), np.float32),
    )
    first, least = 0, np.empty(NEIGHBOURS)
    for n in range(count):
        state, point, thing = rows[n, 0], rows[n, 1], rows[n, 2]
        from_end = float(min(point - spans[thing, 0], spans[thing, 1] - 1 - point)) if whole and radii[thing] else 0.0
        _describe(nodes[n], middles[rows[n, 3]], from_end, radii[thing], tool, strokes[state, 3])
        if n + 1 == count or rows[n + 1, 0] != state:
            _connect(nodes, rows, first, n + 1, index, edges, least)
            first = n + 1
    return Graphs(nodes, index, edges, rows[:, 3].copy(), gate, rows[:, 0].copy(), rows[:, 1].copy())


def join(parts: list[Graphs]) -> Graphs:
    starts = np.cumsum([0, *(len(part.nodes) for part in parts[:-1])])
    groups = np.cumsum([0, *(part.group[-1] + 1 for part in parts[:-1])])
    shifted = [
        part._replace(edge_index=part.edge_index.T + start, group=part.group + group)
        for part, start, group in zip(parts, starts, groups, strict=True)
    ]
    joined = Graphs(*(np.concatenate(column) for column in zip(*shifted, strict=True)))
    return joined._replace(edge_index=np.ascontiguousarray(joined.edge_index.T))
