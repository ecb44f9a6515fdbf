"""Writing PLY, in doubles, so that a shape far from its origin keeps its detail."""

import numpy as np

from keyplan.core.arrays import Floats, Ints


def ply_bytes(vertices: Floats, faces: Ints | None = None) -> bytes:
    """Binary. `vertices` are (N, 3) and `faces` (M, 3); with no faces it is a point cloud."""
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [f"property double {axis}" for axis in "xyz"]
    body = np.asarray(vertices, "<f8").tobytes()
    if faces is not None:
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
        rows = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
        rows["count"], rows["corners"] = 3, faces
        body += rows.tobytes()
    return "\n".join([*header, "end_header", ""]).encode() + body
