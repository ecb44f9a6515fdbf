import io
import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from keyplan.core.errors import InputError
from keyplan.core.ply import ply_bytes
from keyplan.grasping.hand.reading import read_shape
from keyplan.grasping.hand.shape import POINTS

SIDES, CENTRE = np.array([0.2, 0.04, 0.02]), np.array([0.3, -0.1, 0.5])
BOX = trimesh.creation.box(SIDES).apply_translation(CENTRE)
CLOUD = trimesh.sample.sample_surface(BOX, 3000, seed=0)[0]
CORNERS = "".join(f"v {x} {y} {z}\n" for x, y, z in BOX.vertices)
QUADS = [(1, 2, 4, 3), (5, 7, 8, 6), (1, 5, 6, 2), (3, 4, 8, 7), (1, 3, 7, 5), (2, 6, 8, 4)]


def saved(shape, kind, **options):
    data = shape.export(file_type=kind, **options)
    return data.encode() if isinstance(data, str) else data


def quads(corner):
    return CORNERS + "".join(f"f {' '.join(map(corner, quad))}\n" for quad in QUADS)


def halves_in_a_scene():
    """One mesh, placed twice under a node that turns and scales it."""
    scene, half = trimesh.Scene(), trimesh.creation.box(SIDES[[1, 0, 2]] * [1000, 500, 1000])
    half.update_faces(half.face_normals[:, 1] > -0.5)
    turn = trimesh.transformations.rotation_matrix
    root = trimesh.transformations.translation_matrix(CENTRE) @ turn(np.pi / 2, [0, 0, 1]) @ np.diag([0.001] * 3 + [1])
    scene.graph.update("root", matrix=root)
    shift = trimesh.transformations.translation_matrix([0, 50, 0])
    scene.add_geometry(half, "one", "half", "root", shift)
    scene.graph.update("other", "root", matrix=turn(np.pi, [0, 0, 1]) @ shift, geometry="half")
    return saved(scene, "glb")


def glb_with(change):
    data = saved(BOX, "glb")
    end = 20 + struct.unpack("<I", data[12:16])[0]
    contents = json.loads(data[20:end])
    change(contents)
    text = json.dumps(contents).encode()
    return b"glTF" + struct.pack("<3I", 2, 20 + len(text) + len(data) - end, len(text)) + b"JSON" + text + data[end:]


ASCII_PLY, ASCII_STL = saved(BOX, "ply", encoding="ascii"), saved(BOX, "stl_ascii")
MESHES = {
    "binary ply": saved(BOX, "ply"),
    "ascii ply": ASCII_PLY,
    "ply from notepad": ASCII_PLY.decode().replace("\n", "\r\n\r\n").encode("utf-16"),
    "ply with an accent": ASCII_PLY.replace(b"comment", b"comment pi\xe8ce"),
    "binary stl": saved(BOX, "stl"),
    "binary stl that says solid": b"solid box".ljust(80) + saved(BOX, "stl")[80:],
    "ascii stl": ASCII_STL,
    "ascii stl in capitals": b"\xef\xbb\xbf" + ASCII_STL.upper().replace(b"\n", b"\r\n"),
    "obj": saved(BOX, "obj"),
    "obj of quads, with no mtl": f"mtllib gone.mtl\nvt 0 0\nvn 0 0 1\n{quads('{}/1/1'.format)}".encode(),
    "obj with tabs and remarks": quads(str).replace(" ", "\t").replace("\n", " # remark\n  ").encode(),
    "obj that counts back": (quads(lambda n: str(n - 9)) + "v 9 9 9\n").encode(),
    "glb": saved(BOX, "glb"),
    "glb scene": halves_in_a_scene(),
}
CLOUDS = {
    "binary ply": saved(trimesh.PointCloud(CLOUD), "ply"),
    "ascii ply": saved(trimesh.PointCloud(CLOUD), "ply", encoding="ascii"),
    "obj": "\n".join(f"v {x} {y} {z} 1 0 0" for x, y, z in CLOUD).encode(),
    "glb": saved(trimesh.Scene(trimesh.PointCloud(CLOUD)), "glb"),
}


@pytest.mark.parametrize("name", MESHES)
def test_a_mesh_is_covered_evenly_in_its_own_frame(name):
    points = read_shape(MESHES[name]).points
    out = np.abs(points - CENTRE) - SIDES / 2
    assert len(points) == POINTS and np.abs(out.max(axis=1)).max() < 1e-6
    assert np.bincount(out.argmax(axis=1)) / POINTS == pytest.approx(np.array([1, 5, 10]) / 16, abs=0.002)
    assert KDTree(points).query(CLOUD)[0].max() < 0.002
    assert np.array_equal(points, read_shape(MESHES[name]).points)


@pytest.mark.parametrize("name", CLOUDS)
def test_a_small_cloud_is_kept_whole(name):
    points = read_shape(CLOUDS[name]).points
    assert len(points) == len(CLOUD) and KDTree(points).query(CLOUD)[0].max() < 1e-6


def test_a_large_cloud_is_thinned_evenly_however_far_it_lies():
    dense, far = trimesh.sample.sample_surface(BOX, 600_000, seed=0)[0], np.array([5e5, 4e6, 0])
    crowded = np.vstack([dense[dense[:, 0] < CENTRE[0]], dense[dense[:, 0] > CENTRE[0]][::10]])
    points = read_shape(ply_bytes(crowded + far)).points - far
    assert POINTS / 3 < len(points) <= POINTS and 0.35 < (points[:, 0] > CENTRE[0]).mean() < 0.5
    assert KDTree(points).query(CLOUD)[0].max() < 0.003


def scaled(factor):
    return ply_bytes(BOX.vertices * factor, BOX.faces)


def picture():
    Image.new("RGB", (64, 64)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


REFUSED = {
    "measures 200 x 40.* x 20.* probably in millimetres: divide it by 1000 ": scaled(1000),
    "measures 20 x 4.* x 2.* probably in centimetres": scaled(100),
    "measures 1.6 x .* limit of 1 m": scaled(8),
    "too small.* 0.0002 x": scaled(0.001),
    "flat": scaled([1, 1, 0]),
    "degenerate": scaled([1, 0, 0]),
    "file is empty": b" \n",
    "is empty: the file": ply_bytes(np.empty((0, 3))),
    "is empty": b"solid nothing\nendsolid nothing\n",
    "too few points: 8 ": CORNERS.encode(),
    "too few points: 1 ": ply_bytes(np.ones((30_000, 3))),
    "1 points that are NaN": ply_bytes(np.vstack([CLOUD, [0, np.nan, 0]])),
    "coordinate of 1e.300": ply_bytes(np.vstack([CLOUD, [0, 1e300, 0]])),
    "names a vertex": (CORNERS + "f 1 2 99\n").encode(),
    "decimal points": quads(str).replace(".", ",").encode(),
    "it is truncated": MESHES["binary ply"][:-20],
    "truncated: its PLY header promises": CLOUDS["ascii ply"][:50_000],
    "truncated: its PLY header has no end": ASCII_PLY[:60],
    "truncated: as a binary STL": MESHES["binary stl"][:-70],
    "truncated: it has no endsolid": ASCII_STL[:900],
    "truncated: it ends in the middle": (CORNERS + "f 1 2 4").encode(),
    "truncated: its GLB": MESHES["glb"][:-30],
    "is a picture": picture(),
    "not a PLY, OBJ, STL or GLB": b"ISO-10303-21;\nHEADER;\n" * 20,
    "refers to other files": glb_with(lambda contents: contents["buffers"][0].update(uri="beside.bin")),
    "draco.* without compression": glb_with(lambda contents: contents.update(extensionsUsed=["KHR_draco_mesh"])),
    "1,000,000,0.* values, over the limit": glb_with(lambda contents: contents["accessors"][0].update(count=10**9)),
    "9,000,000 faces, over the limit": ASCII_PLY.replace(b"face 12", b"face 9000000"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_held_is_refused_with_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        read_shape(REFUSED[cause])


@pytest.mark.parametrize("name", ["binary ply", "ascii ply", "binary stl", "ascii stl", "obj", "glb scene"])
def test_damage_is_refused_or_harmless_and_never_a_crash(name):
    rng = np.random.default_rng(0)
    for _ in range(25):
        data = bytearray(MESHES[name])
        data[rng.integers(len(data))] = rng.integers(256)
        try:
            assert np.isfinite(read_shape(bytes(data)).points).all()
        except InputError as error:
            assert error.status in (413, 415, 422)
