"""Swept states as graphs, in the tool's frame: x along the stroke from its end, y to its left."""

import math
from typing import NamedTuple

import numpy as np

from keyplan.core.arrays import Floats, Ints
from keyplan.dynamics.compiled import entry, kernel
from keyplan.dynamics.device import Device

NEIGHBOURS = 5
NODE_FEATURES = 24
EDGE_FEATURES = 7
UNIT = 0.05
"""Metres in one unit of the networks' inputs and outputs."""
STILL = 1e-4


class Subject(NamedTuple):
    """The objects of one material, and the tool that pushes them."""

    before: Floats
    spans: Ints
    """Each object's first and end point."""
    radii: Floats
    whole: bool
    """Whether an object's points move as one thing."""
    rigid: bool
    half_width: float
    tool_radius: float


class Graphs(NamedTuple):
    """Many graphs as one. A node is a point that the sweep moved, or any point of a piece or rope that it moved."""

    nodes: Floats
    edge_index: Ints
    edges: Floats
    group: Ints
    """Nodes of one object in one state share a number, which is below `groups`."""
    gate: Floats
    """From 0 to 1: the correction fades out for what hardly moved."""
    point: Ints
    """-1 for a node that only fills its state's room."""
    groups: int


@kernel
def _moved(subject: Subject, state: Floats, i: int) -> float:
    return math.sqrt((state[i, 0] - subject.before[i, 0]) ** 2 + (state[i, 1] - subject.before[i, 1]) ** 2)


@kernel
def _survey(subject: Subject, state: Floats, thing: int) -> tuple[int, float]:
    """How many nodes an object has in a state, and the furthest that it moved. A state of NaN has none."""
    first, end, count, furthest = subject.spans[thing, 0], subject.spans[thing, 1], 0, 0.0
    for i in range(first, end):
        moved = _moved(subject, state, i)
        if moved > STILL:
            count, furthest = count + 1, max(furthest, moved)
    if count and subject.whole:
        count = end - first
    return count, furthest


@entry
def _count(worker: int, workers: int, subject: Subject, swept: Floats, counts: Ints) -> None:
    for s in range(worker, len(swept), workers):
        counts[s] = 0
        for thing in range(len(subject.spans)):
            counts[s] += _survey(subject, swept[s], thing)[0]


@kernel
def _place(subject: Subject, state: Floats, stroke: Floats, thing: int, graphs: Graphs, n: int) -> int:
    """Give an object's nodes, from `n` on, their point, gate, and place before and after. Gives the next node."""
    count, furthest = _survey(subject, state, thing)
    cos, sin = math.cos(stroke[2]), math.sin(stroke[2])
    for i in range(subject.spans[thing, 0], subject.spans[thing, 1] if count else 0):
        moved = _moved(subject, state, i)
        if subject.whole or moved > STILL:
            graphs.point[n], graphs.gate[n] = i, min(furthest / 0.015 if subject.whole else moved / 0.005, 1.0)
            for k, x, y in ((0, subject.before[i, 0], subject.before[i, 1]), (2, state[i, 0], state[i, 1])):
                dx, dy = x - stroke[0], y - stroke[1]
                graphs.nodes[n, k] = (dx * cos + dy * sin - stroke[3]) / UNIT
                graphs.nodes[n, k + 1] = (dy * cos - dx * sin) / UNIT
            n += 1
    return n


@kernel
def _describe(subject: Subject, thing: int, length: float, nodes: Floats, points: Ints) -> None:
    """Fill in one object's nodes, whose first four features are there."""
    first, end, radius = subject.spans[thing, 0], subject.spans[thing, 1], subject.radii[thing]
    half, reach = subject.half_width / UNIT, (subject.tool_radius + radius) / UNIT
    mx0 = my0 = mx1 = my1 = 0.0
    for n in range(len(nodes)):
        mx0, my0, mx1, my1 = mx0 + nodes[n, 0], my0 + nodes[n, 1], mx1 + nodes[n, 2], my1 + nodes[n, 3]
    for n in range(len(nodes)):
        x0, y0, x1, y1 = 1.0 * nodes[n, 0], 1.0 * nodes[n, 1], 1.0 * nodes[n, 2], 1.0 * nodes[n, 3]
        features = (
            x1 - x0,
            2.0 * (y1 - y0),
            math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2),
            math.tanh(4.0 * (abs(y0) - half - reach)),
            math.tanh(4.0 * (abs(y1) - half - reach)),
            math.tanh(4.0 * (x1 - reach)),
            math.tanh(5.0 * y0),
            math.tanh(5.0 * y1),
            2.0 * (x0 - mx0 / len(nodes)),
            2.0 * (y0 - my0 / len(nodes)),
            2.0 * (x1 - mx1 / len(nodes)),
            2.0 * (y1 - my1 / len(nodes)),
            math.log(1.0 * len(nodes)) / 4,
            math.log(1.0 * (end - first)) / 4,
            min(points[n] - first, end - 1 - points[n], 10) / 5 if subject.whole and radius > 0 else 0.0,
            radius * 150,
            half,
            subject.tool_radius * 150,
            1.0 if half > 0 else 0.0,
            length / 0.1,
        )
        for k in range(len(features)):
            nodes[n, 4 + k] = features[k]


@kernel
def _connect(graphs: Graphs, i: int, first: int, end: int) -> None:
    """Join a node to those of `first:end` that were nearest to it, before and after taken together."""
    nodes, index, edges, at = graphs.nodes, graphs.edge_index, graphs.edges, i * NEIGHBOURS
    for e in range(at, at + NEIGHBOURS):
        index[0, e], index[1, e], edges[e, 0] = i, i, math.inf
    for j in range(first, end):
        apart = 0.3 * ((nodes[j, 0] - nodes[i, 0]) ** 2 + (nodes[j, 1] - nodes[i, 1]) ** 2)
        apart += (nodes[j, 2] - nodes[i, 2]) ** 2 + (nodes[j, 3] - nodes[i, 3]) ** 2
        e = at + NEIGHBOURS - 1
        if j == i or apart >= edges[e, 0]:
            continue
        while e > at and edges[e - 1, 0] > apart:
            edges[e, 0], index[0, e] = edges[e - 1, 0], index[0, e - 1]
            e -= 1
        edges[e, 0], index[0, e] = apart, j
    for e in range(at, at + NEIGHBOURS):
        j = index[0, e]
        for k in range(4):
            edges[e, k] = 3 * (nodes[j, k] - nodes[i, k])
        edges[e, 4] = math.sqrt(edges[e, 0] ** 2 + edges[e, 1] ** 2)
        edges[e, 5] = math.sqrt(edges[e, 2] ** 2 + edges[e, 3] ** 2)
        edges[e, 6] = graphs.group[i] == graphs.group[j]


@entry
def _fill(
    worker: int, workers: int, subject: Subject, strokes: Floats, swept: Floats, starts: Ints, graphs: Graphs
) -> None:
    for s in range(worker, len(swept), workers):
        end = starts[s]
        for thing in range(len(subject.spans)):
            first, end = end, _place(subject, swept[s], strokes[s], thing, graphs, end)
            _describe(subject, thing, strokes[s, 3], graphs.nodes[first:end], graphs.point[first:end])
            for n in range(first, end):
                graphs.group[n] = s * len(subject.spans) + thing
        for n in range(end, starts[s + 1]):
            graphs.point[n], graphs.gate[n], graphs.group[n] = -1, 0.0, graphs.groups - 1
            for k in range(NODE_FEATURES):
                graphs.nodes[n, k] = 0.0
        for n in range(starts[s], starts[s + 1]):
            _connect(graphs, n, starts[s], end)


def build_graphs(device: Device, subject: Subject, most: int, strokes: Floats, swept: Floats) -> tuple[Graphs, Ints]:
    """One graph, of `most` nodes at most, for each swept state; and where each one's nodes begin and end."""
    workers, counts = device.workers(len(swept), most // 8), device.empty((len(swept),), np.int64)
    device.launch(_count, device.workers(len(swept), 0), subject, swept, counts)
    starts, size = device.pack(counts, most)
    graphs = Graphs(
        nodes=device.empty((size, NODE_FEATURES), np.float32),
        edge_index=device.empty((2, size * NEIGHBOURS), np.int64),
        edges=device.empty((size * NEIGHBOURS, EDGE_FEATURES), np.float32),
        group=device.empty((size,), np.int64),
        gate=device.empty((size,), np.float32),
        point=device.empty((size,), np.int64),
        groups=len(swept) * len(subject.spans) + 1,
    )
    device.launch(_fill, workers, subject, strokes, swept, starts, graphs)
    return graphs, starts


def join(parts: list[Graphs]) -> Graphs:
    starts = np.cumsum([0, *(len(part.nodes) for part in parts[:-1])])
    *groups, total = np.cumsum([0, *(part.groups for part in parts)]).tolist()
    shifted = [
        part._replace(edge_index=part.edge_index.T + start, group=part.group + group)[:-1]
        for part, start, group in zip(parts, starts, groups, strict=True)
    ]
    nodes, index, edges, group, gate, point = (np.concatenate(column) for column in zip(*shifted, strict=True))
    return Graphs(nodes, np.ascontiguousarray(index.T), edges, group, gate, point, total)
