"""A z-buffer for triangles, with no GL."""

import numba
import numpy as np

from keyplan.core.arrays import Floats, Ints


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def rasterise(uv: Floats, depths: Floats, faces: Ints, nearest: Floats) -> tuple[Ints, Floats]:
    """Lowers the depth picture `nearest` to the faces. Gives each pixel's face, or -1, and its corners' weights."""
    height, width = nearest.shape
    seen, weights = np.full((height, width), -1, np.int32), np.empty((height, width, 3), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face]
        ax, ay, bx, by, cx, cy = uv[a, 0], uv[a, 1], uv[b, 0], uv[b, 1], uv[c, 0], uv[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9:
            continue
        for v in range(max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)) + 1, height)):
            for u in range(max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)) + 1, width)):
                first = ((bx - u) * (cy - v) - (cx - u) * (by - v)) / area
                second = ((cx - u) * (ay - v) - (ax - u) * (cy - v)) / area
                third = 1 - first - second
                if min(first, second, third) < -1e-6:
                    continue
                depth = 1 / (first / depths[a] + second / depths[b] + third / depths[c])
                if depth < nearest[v, u]:
                    nearest[v, u], seen[v, u] = depth, face
                    weights[v, u, 0], weights[v, u, 1], weights[v, u, 2] = first, second, third
    return seen, weights
