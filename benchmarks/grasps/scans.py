"""Tools that the generator did not make: five CAD models and six YCB scans. They are never trained on."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from keyplan.core.arrays import Floats, Ints
from keyplan.core.errors import InputError
from keyplan.simulation.tools.catalogue import Specimen
from keyplan.simulation.tools.forms import HANDLE, HEAD, Mesh

LONGEST_EDGE_M = 0.015


def load_scans(folder: Path) -> dict[str, Specimen]:
    scans = {}
    for name, labels in tomllib.loads(Path(__file__).with_name("scans.toml").read_text()).items():
        cad = name.startswith("cad/")
        path = folder / name / ("mesh.ply" if cad else "textured.obj")
        if not path.is_file():
            raise InputError("not_found", f"{path} is missing. docs/grasping.md says what --tools must hold.")
        vertices, faces, rgb = (_cad if cad else _scan)(trimesh.load_mesh(path, process=False))
        start, end = np.array(labels["handle"]) / 1000
        along = (vertices - start) @ (end - start) / np.sum((end - start) ** 2)
        metal = np.where(np.ptp(rgb, axis=1) < 20, 0.5, 0.1) if cad else np.full(len(rgb), 0.05)
        finish = np.column_stack([rgb, metal, np.zeros(len(rgb))])
        if cad:
            axes = np.linalg.eigh(np.cov(vertices.T))[1][:, ::-1]
            vertices = vertices @ axes * np.linalg.det(axes)
        mesh = Mesh(vertices, faces, finish, np.where((along > 0) & (along < 1), HANDLE, HEAD))
        scans[name] = Specimen(labels["kind"], mesh.at_rest())
    return scans


def _scan(mesh: Any) -> tuple[Floats, Ints, Floats]:
    return np.array(mesh.vertices), np.array(mesh.faces), mesh.visual.to_color().vertex_colors[:, :3].astype(float)


def _cad(mesh: Any) -> tuple[Floats, Ints, Floats]:
    """Long faces are split, so that a part can end within one."""
    remesh: Any = trimesh.remesh
    vertices, faces, source = remesh.subdivide_to_size(
        mesh.vertices / 1000, mesh.faces, LONGEST_EDGE_M, return_index=True
    )
    rgb = np.zeros((len(vertices), 3))
    rgb[faces] = mesh.visual.face_colors[source, None, :3]
    return vertices, faces, rgb
