"""Contested cases: of the stable grasps by a part, one touches the forbidden part and another stays 10 mm clear."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from numpy.random import Generator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from keyplan.benchmarks.grasps.scans import load_scans
from keyplan.core.arrays import Floats, Mask
from keyplan.grasping.hand.distances import CONTACT_M, gap
from keyplan.grasping.hand.grip import PULLS, Grip
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.search import grasps_by
from keyplan.grasping.hand.shape import POINTS
from keyplan.simulation.tools.forms import HEAD
from keyplan.simulation.tools.parts import PARTS, Surface, labelled_tool

CLEAR_M = 0.01
ASKED = {
    "hammer": ("handle head", "head handle"),
    "knife": ("handle blade", "blade handle"),
    "screwdriver": ("handle shaft", "shaft handle tip"),
    "wrench": ("handle jaws",),
    "pliers": ("handle jaws", "jaws handle"),
    "saw": ("handle blade frame", "frame blade handle"),
    "spatula": ("handle blade", "blade handle"),
    "spoon": ("handle head",),
    "brush": ("handle bristles", "head handle"),
    "mug": ("handle body", "body handle", "body rim handle"),
    "pan": ("handle body",),
    "bottle": ("body neck cap", "neck body"),
}
"""By kind: the part to hold, and then those to keep off."""
WORDINGS = (
    "hold the {kind} by the {wanted}, keep off the {off}",
    "grasp the {wanted} of the {kind} but avoid the {off}",
    "pick up the {kind} by its {wanted} without touching the {off}",
)
AUTHORS_PARTS = {
    "hacksaw": {"handle": 5, "frame": 4, "blade": 6},
    "machinist-hammer": {"head": 0, "handle": 1},
    "screwdriver": {"handle": 0, "shaft": 1},
}
"""The CAD tools' own part ids. The wrench's and the pliers' do not part handle from jaws, so scans.toml does."""


@dataclass(frozen=True)
class Thing(Surface):
    """In a random orientation. A planner is given the first half of its `points`, and a judge has the second."""

    group: str


@dataclass(frozen=True)
class Case:
    wanted: str
    forbidden: tuple[str, ...]
    instruction: str


def generated(kind: str, seed: int) -> Thing:
    rng = np.random.default_rng([seed, list(ASKED).index(kind)])
    tool = labelled_tool(kind, rng, 2 * POINTS)
    return Thing(kind, Rotation.random(rng=rng).apply(tool.points), tool.parts, "Generated")


def cad_tools(folder: Path, rng: Generator) -> list[Thing]:
    things = []
    for name, scan in load_scans(folder).items():
        if name.startswith("cad/"):
            if ids := AUTHORS_PARTS.get(Path(name).name):
                points, found = _authors(folder / name, ids)
            else:
                points, faces = scan.mesh.sampled(2 * POINTS, rng)
                head = scan.mesh.part[scan.mesh.faces[faces, 0]] == HEAD
                found = {"handle": ~head, "jaws": head}
            parts = np.column_stack([found.get(part, np.zeros(len(points), bool)) for part in PARTS])
            things.append(Thing(scan.kind, Rotation.random(rng=rng).apply(points), parts, "CAD"))
    return things


def _authors(folder: Path, ids: dict[str, int]) -> tuple[Floats, dict[str, Mask]]:
    mesh, labelled = trimesh.load_mesh(folder / "mesh.ply"), trimesh.load(folder / "point-cloud.ply")
    points = trimesh.sample.sample_surface(mesh, 2 * POINTS, seed=0)[0] / 1000
    vertices = labelled.metadata["_ply_raw"]["vertex"]["data"]
    nearest = KDTree(np.column_stack([vertices[axis] for axis in "xyz"])).query(points)[1]
    return points, {part: np.ravel(vertices["segmentation"])[nearest] == number for part, number in ids.items()}


def contested(thing: Thing, rng: Generator) -> list[Case]:
    """The grasps are scripted ones: no network has a say in which cases there are."""
    points, hand, cases = thing.points[: len(thing.points) // 2], load_hand(), []
    grip = Grip(points)
    for asked in ASKED[thing.kind]:
        wanted, *named = asked.split()
        forbidden = tuple(part for part in named if thing.part(part).any())
        if not (forbidden and thing.part(wanted).any()):
            continue
        found = grasps_by(grip, points, thing.part(wanted)[: len(points)], 40, 120, rng)
        off = thing.points[thing.part(*forbidden)]
        gaps = [gap(hand.links(*one.grasp), off) for one in found if one.holds == PULLS]
        if gaps and min(gaps) < CONTACT_M and max(gaps) > CLEAR_M:
            words = {"kind": thing.kind, "wanted": wanted, "off": " and the ".join(forbidden)}
            cases.append(Case(wanted, forbidden, WORDINGS[rng.integers(len(WORDINGS))].format(**words)))
    return cases
