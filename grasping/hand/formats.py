"""The vertices and triangles in a PLY, OBJ, STL or GLB file, in its own frame and units. Nothing else is opened."""

import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise, takewhile
from typing import Any

import numpy as np
import trimesh
from trimesh.exchange.ply import load_ply
from trimesh.exchange.stl import load_stl_ascii, load_stl_binary
from trimesh.geometry import triangulate_quads

from keyplan.core.arrays import Floats, Ints
from keyplan.core.errors import InputError

MOST_BYTES = 64 * 2**20
MOST_FACES, MOST_POINTS, MOST_NODES = 1_500_000, 3_000_000, 2_000
Geometry = tuple[Floats, Ints]
"""Vertices (N, 3) and triangles (M, 3). A point cloud has no triangles."""
_NO_FACES = np.empty((0, 3), np.int64)
_STL_HEADER, _STL_TRIANGLE = 84, 50
_NO_INDEX, _TRIANGLE = re.compile(r"/\S*|#.*"), re.compile(r"f \d+ \d+ \d+")
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"RIFF", b"II*\0", b"MM\0*")


def invalid(cause: str) -> InputError:
    return InputError("invalid_shape", f"The shape {cause}")


def _cut_short(evidence: str) -> InputError:
    return invalid(f"file is truncated: {evidence}. Copy or export it again.")


def _within(count: int, most: int, what: str) -> None:
    if count > most:
        detail = f"The shape has {count:,} {what}, over the limit of {most:,}. Simplify it: 20,000 points are enough."
        raise InputError("too_large", detail, 413)


def read_geometry(data: bytes) -> Geometry:
    """The format comes from the content."""
    _within(len(data), MOST_BYTES, "bytes")
    name, reader = _reader(data)
    try:
        vertices, faces = reader(data)
    except InputError:
        raise
    except Exception as error:  # The parsers raise whatever a damaged file happens to cause.
        hint = " Numbers need decimal points, not commas." if re.search(rb"\s-?\d+,\d+\s", data[:4096]) else ""
        raise invalid(f"is a damaged or truncated {name} file ({str(error)[:100]}). Export it again.{hint}") from None
    _within(len(faces), 2 * MOST_FACES, "triangles")
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise invalid(f"file is damaged: a face names a vertex that is not among its {len(vertices):,}.")
    return vertices, faces


def _text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def _lines(data: bytes) -> Iterator[str]:
    """Those that are not blank, one at a time, so that other threads get their turns."""
    lines = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace")
    return (line.strip() for line in lines if not line.isspace())


def _stl_triangles(data: bytes) -> int:
    return int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")


def _reader(data: bytes) -> tuple[str, Callable[[bytes], Geometry]]:
    start = _text(data[: 2**16]).lstrip().lower()
    missing = _STL_HEADER + _STL_TRIANGLE * _stl_triangles(data) - len(data)
    if not start:
        raise invalid("file is empty.")
    if data.startswith(b"glTF"):
        return "GLB", _glb
    if re.match(r"ply\s", start):
        return "PLY", _ply
    if -_STL_TRIANGLE < missing <= 0:
        return "STL", _binary_stl
    if re.match(r"solid\b[^\0]*?(facet|endsolid)", start):
        return "STL", _ascii_stl
    if "\0" not in start and re.search(r"(?:^|[\r\n])[ \t]*(?:v[ \t]+[-+.\dni]|mtllib |[og] )", start):
        return "OBJ", _obj
    if data.startswith(_PICTURES):
        raise InputError("unsupported_format", "The shape is a picture. Send that with its depth and a setup.", 415)
    if missing > 0 and 0 < _stl_triangles(data) < 10 * MOST_FACES and len(data) > _STL_HEADER:
        raise _cut_short(f"as a binary STL of {_stl_triangles(data):,} triangles, it lacks {missing:,} bytes")
    raise InputError("unsupported_format", "The shape is not a PLY, OBJ, STL or GLB file. Export it as one.", 415)


def _geometry(loaded: dict[str, Any]) -> Geometry:
    vertices, faces = np.asarray(loaded.get("vertices", _NO_FACES), float), loaded.get("faces")
    return vertices, _NO_FACES if faces is None or not len(faces) else triangulate_quads(faces).reshape(-1, 3)


def _joined(pieces: list[Geometry]) -> Geometry:
    """Loose points count only where there is no mesh."""
    pieces = [piece for piece in pieces if len(piece[1])] or pieces or [_geometry({})]
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in pieces)])
    shifted = [faces + start for (_, faces), start in zip(pieces, starts, strict=False)]
    return np.concatenate([vertices for vertices, _ in pieces]), np.concatenate(shifted)


def _ply(data: bytes) -> Geometry:
    lines = _lines(data)
    rows = takewhile(lambda line: line != "end_header", islice(lines, 1000))
    header = [line for line in rows if not line.startswith(("comment", "obj_info"))]
    if "end_header" not in _text(data[: 2**20]):
        raise _cut_short("its PLY header has no end")
    elements: dict[str, tuple[int, list[str]]] = {}
    for kind, *words in map(str.split, header):
        if kind == "element":
            elements[words[0]] = int(words[1]), (properties := [])
        elif kind == "property":
            properties.append(words[-1])
    faces, points = (elements.get(name, (0, []))[0] for name in ("face", "vertex"))
    _within(faces, MOST_FACES, "faces")
    _within(points, MOST_POINTS, "points")
    if "ascii" in header[1]:
        return _ascii_ply(elements, lines)
    whole = "\n".join([*header, "end_header\n"]).encode() + re.split(rb"end_header *\r?\n", data, maxsplit=1)[1]
    try:
        loaded = load_ply(io.BytesIO(whole), fix_texture=False, skip_materials=True)
    except ValueError as error:
        if "unexpected length" not in str(error):
            raise
        other = ", or is binary and mixes triangles with larger polygons" if faces else ""
        raise invalid(f"file is not as long as its header says: it is truncated{other}. Export it again.") from None
    if faces and loaded.get("faces") is None:
        raise _cut_short("its faces are missing")
    return _geometry(loaded)


def _ascii_ply(elements: dict[str, tuple[int, list[str]]], lines: Iterator[str]) -> Geometry:
    """Not by trimesh, which takes a truncated file for a whole one, and holds up other threads for seconds."""
    points, columns, corners = [], [0, 1, 2], []
    for name, (count, properties) in elements.items():
        rows = list(islice(lines, min(count, MOST_POINTS)))
        if len(rows) < count:
            raise _cut_short(f"its PLY header promises {count:,} rows of {name[:20]}, and {len(rows):,} follow")
        if name == "vertex":
            points, columns = rows, [properties.index(axis) for axis in "xyz"]
        elif name == "face" and rows:
            at = properties.index("vertex_index" if "vertex_index" in properties else "vertex_indices")
            for words in map(str.split, rows):
                corners += _fan([int(words[at + 1 + n]) for n in range(int(words[at]))])
    return _from_text(points, columns, corners)


def _fan(polygon: list[int]) -> list[int]:
    """The corners of its triangles."""
    return polygon if len(polygon) == 3 else [n for pair in pairwise(polygon[1:]) for n in (polygon[0], *pair)]


def _from_text(points: list[str], columns: list[int], corners: list[int]) -> Geometry:
    vertices = np.loadtxt((line for line in points), usecols=columns, ndmin=2) if points else np.empty((0, 3))
    return vertices, np.array(corners, np.int64).reshape(-1, 3)


def _binary_stl(data: bytes) -> Geometry:
    return _geometry(load_stl_binary(io.BytesIO(data[: _STL_HEADER + _STL_TRIANGLE * _stl_triangles(data)])))


def _ascii_stl(data: bytes) -> Geometry:
    lines = [line for line in map(str.lower, _lines(data)) if line.startswith(("vertex", "solid", "endsolid"))]
    if not lines[-1].startswith("endsolid"):
        raise _cut_short("it has no endsolid line")
    vertices = [line for line in lines[1:-1] if line.startswith("vertex")]
    return _geometry(load_stl_ascii(io.BytesIO("\n".join(["solid", *vertices, "endsolid"]).encode())))


def _obj(data: bytes) -> Geometry:
    """Not by trimesh, which silently misreads tabs, indents, and indices that count back from the last vertex."""
    _within(data.count(b"\nf"), MOST_FACES, "faces")
    _within(data.count(b"\nv "), MOST_POINTS, "points")
    points: list[str] = []
    triangles: list[str] = []
    corners: list[int] = []
    textured, lines = False, _lines(data)
    for line in lines:
        kind = line[:2].rstrip()
        while line[-1] == "\\" and kind in ("v", "f") and len(line) < 10_000:
            line = f"{line[:-1]} {next(lines)}"
        textured |= kind == "vt"
        if kind == "v":
            points.append(line)
        elif kind == "f" and _TRIANGLE.fullmatch(line := _NO_INDEX.sub("", line)):
            triangles.append(line)  # These are most faces, and are read far faster together.
        elif kind == "f":
            corners += _fan([index - 1 if index >= 0 else len(points) + index for index in map(int, line.split()[1:])])
    vertices, faces = _from_text(points, [1, 2, 3], corners)
    if triangles:
        faces = np.vstack([faces, np.loadtxt((line for line in triangles), np.int64, usecols=(1, 2, 3), ndmin=2) - 1])
    unused = len(vertices) - np.isin(np.arange(len(vertices)), faces).sum()
    if (textured or len(faces)) and unused > len(vertices) / 50 and not _text(data[:4] + data[-8:])[-1].isspace():
        raise _cut_short(f"it ends in the middle of a line, with {unused:,} vertices in no face")
    return vertices, faces


def _check_glb(data: bytes) -> None:
    """Its table of contents says how much it unpacks to, and whether it needs other files."""
    if (promised := int.from_bytes(data[8:12], "little")) > len(data):
        raise _cut_short(f"its GLB header promises {promised:,} bytes, and there are {len(data):,}")
    contents = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    if any(not buffer.get("uri", "data:").startswith("data:") for buffer in contents.get("buffers", [])):
        raise invalid("refers to other files, which are not opened. Export it as a GLB that holds everything.")
    for extension in contents.get("extensionsUsed", []):
        if re.search("draco|meshopt|quantization|instancing", extension):
            raise invalid(f"is packed with {extension[:60]}, which is not read. Export it without compression.")
    _within(len(contents.get("nodes", [])), MOST_NODES, "nodes")
    _within(sum(len(mesh["primitives"]) for mesh in contents.get("meshes", [])), MOST_NODES, "meshes")
    _within(sum(abs(view["byteLength"]) for view in contents.get("bufferViews", [])), 2 * MOST_BYTES, "bytes in use")
    _within(sum(abs(one["count"]) for one in contents.get("accessors", [])), 5 * MOST_POINTS, "values")
    placed = [contents["meshes"][node["mesh"]] for node in contents.get("nodes", []) if "mesh" in node]
    _within(sum(len(mesh["primitives"]) for mesh in placed), MOST_NODES, "meshes")


def _glb(data: bytes) -> Geometry:
    _check_glb(data)
    scene = trimesh.load_scene(io.BytesIO(data), "glb", process=False, skip_materials=True)
    nodes = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry)]
    solids = (trimesh.Trimesh, trimesh.PointCloud)
    placed = [(pose, scene.geometry[name]) for pose, name in nodes if isinstance(scene.geometry[name], solids)]
    _within(sum(len(getattr(piece, "faces", ())) for _, piece in placed), MOST_FACES, "triangles")
    _within(sum(len(piece.vertices) for _, piece in placed), 3 * MOST_FACES, "points")
    moved = ((piece.vertices @ pose[:3, :3].T + pose[:3, 3], getattr(piece, "faces", None)) for pose, piece in placed)
    return _joined([_geometry({"vertices": vertices, "faces": faces}) for vertices, faces in moved])
