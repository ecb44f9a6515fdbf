"""Getting a pusher that cannot be lifted from place to place, in the environment's pixels and steps."""

import heapq
from functools import cache

import numpy as np
import shapely

from keyplan.core.arrays import Floats

SIZE = 512
SUBSTEP = np.array([[1 - 0.01, 0.01 * 0.8], [-1.0, 0.8]])
"""How the environment's PD controller carries the pusher's offset from its command, and its speed, over 10 ms."""


@cache
def ramp(steps: int) -> Floats:
    """Commands, as shares of the way, that bring the pusher from rest to rest at its end in so many steps."""
    step = np.linalg.matrix_power(SUBSTEP, 10)
    effects = np.column_stack(
        [np.linalg.matrix_power(step, steps - 1 - k) @ (np.eye(2) - step)[:, 0] for k in range(steps)]
    )
    even = np.arange(1, steps + 1) / steps
    shares: Floats = even + np.linalg.pinv(effects) @ ([1, 0] - effects @ even)
    return shares


def commands(start: Floats, end: Floats, pace: float) -> Floats:
    """A straight move at about `pace` pixels a step, slower if a command would fall outside the action space."""
    steps = max(2, int(np.ceil(np.linalg.norm(end - start) / pace)))
    while True:
        actions = start + ramp(steps)[:, None] * (end - start)
        if steps >= 8 or (actions.min() >= 0 and actions.max() <= SIZE):
            return np.clip(actions, 0, SIZE)
        steps += 1


def way_round(block: shapely.Polygon, start: Floats, end: Floats, radius: float) -> list[Floats]:
    """The waypoints after `start` of the route with the fewest and shortest legs that keeps a disc off the block."""
    blocked = block.buffer(min(radius + 2.5, *(block.distance(shapely.Point(p)) - 0.7 for p in (start, end))))
    rings = [block.convex_hull.buffer(radius + margin, join_style="mitre").simplify(3) for margin in (8, 50)]
    corners = np.concatenate([shapely.get_coordinates(ring) for ring in [*rings, block.buffer(radius + 8).simplify(3)]])
    nodes = np.vstack([start, end, np.clip(corners, 0, SIZE)])
    queue, settled = [(0.0, [0])], set[int]()
    while queue:
        cost, path = heapq.heappop(queue)
        if path[-1] == 1:
            return list(nodes[path[1:]])
        if path[-1] not in settled:
            settled.add(path[-1])
            legs = shapely.linestrings(np.stack(np.broadcast_arrays(nodes[path[-1]], nodes), axis=1))
            for node in np.flatnonzero(~shapely.intersects(blocked, legs)).tolist():
                heapq.heappush(queue, (cost + 150 + float(shapely.length(legs[node])), [*path, node]))
    return [end]
