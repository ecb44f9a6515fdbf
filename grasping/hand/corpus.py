"""What the networks learn from: generated tools with labelled points, and for some of them good grasps.

It is made in shards on all cores, and a shard that is on disk is not made again.
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats, Ints
from keyplan.grasping.hand.clouds import Cloud, cloud_of
from keyplan.grasping.hand.grip import Grip
from keyplan.grasping.hand.model import MIDDLE
from keyplan.grasping.hand.search import ON_PART, Found, grasps_by
from keyplan.grasping.hand.tokens import CONTACTS
from keyplan.simulation.look import direction
from keyplan.simulation.tools.parts import KINDS, Labelled, labelled_tool, visible

SHARD = {"shapes": 200, "grasps": 20}
POINTS = 10_000
COMMON = {
    "mug": 4,
    "knife": 3,
    "hammer": 3,
    "screwdriver": 2,
    "saw": 2,
    "pliers": 2,
    "pan": 2,
    "bottle": 2,
    "wrench": 2,
}
"""How many times as often as the others these kinds are drawn."""
HELD_BY = ("handle", "head", "body", "neck", "cap", "rim", "frame")
GRASPS_A_PART, TRIES_A_PART = 8, 24
Rows = dict[str, Any]


def collect(work: Path, name: str, tools: int, report: Callable[[str], None], workers: int | None = None) -> Rows:
    """`name` is "shapes" or "grasps". Each grasp's `owner` is the row of its tool."""
    work.mkdir(parents=True, exist_ok=True)
    paths = [work / f"{name}-{n}.npz" for n in range(-(-tools // SHARD[name]))]
    missing = [path for path in paths if not path.exists()]
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for done, _ in enumerate(pool.map(write_shard, missing), len(paths) - len(missing) + 1):
            report(f"{name}: shard {done} of {len(paths)}")
    return read_shards(paths)


def read_shards(paths: list[Path]) -> Rows:
    shards = [dict(np.load(path)) for path in paths]
    if "owner" in shards[0]:
        for shard, start in zip(shards, np.cumsum([0, *(len(shard["kind"]) for shard in shards)]), strict=False):
            shard["owner"] += start
    return {key: np.concatenate([shard[key] for shard in shards]) for key in shards[0]}


def write_shard(path: Path) -> None:
    name, number = path.stem.split("-")
    rng = np.random.default_rng([list(SHARD).index(name), int(number)])
    odds = np.array([COMMON.get(kind, 1) for kind in KINDS])
    rows: list[Rows] = []
    for n, kind in enumerate(rng.choice(KINDS, SHARD[name], p=odds / odds.sum())):
        tool = labelled_tool(kind, rng, POINTS)
        table = table_under(tool, rng) if rng.random() < 0.3 else None
        row, cloud = _shape(tool, table, rng)
        rows.append(row)
        if name == "grasps":
            rows += [_grasp(n, tool, cloud, found) for found in _grasps(tool, table, rng)]
    keys = {key for row in rows for key in row}
    with path.with_suffix(".part").open("wb") as file:
        np.savez_compressed(
            file, allow_pickle=False, **{key: np.array([row[key] for row in rows if key in row]) for key in keys}
        )
    path.with_suffix(".part").replace(path)


def table_under(tool: Labelled, rng: Generator) -> Floats:
    """Most bottles stand."""
    if tool.kind != "bottle" or rng.random() < 0.3:
        return np.array([0, 0, 1.0, 0])
    up = tool.points.mean(axis=0) - tool.points[tool.part("base")].mean(axis=0)
    up /= np.linalg.norm(up)
    return np.append(up, -(tool.points @ up).min())


def seen_from_above(tool: Labelled, table: Floats, rng: Generator) -> Ints:
    toward = table[:3] + direction(rng.uniform(0, 2 * np.pi), np.pi / 2) * rng.uniform(0, 1)
    return np.flatnonzero(visible(tool.mesh, tool.points, toward))


def _shape(tool: Labelled, table: Floats | None, rng: Generator) -> tuple[Rows, Cloud]:
    """A tool on a table is seen from one side, by a noisy camera. Of the others, some are sparse."""
    kept = np.arange(len(tool.points)) if table is None else seen_from_above(tool, table, rng)
    kept = kept[: int(rng.uniform(400, 2500))] if table is None and rng.random() < 0.25 else kept
    noise = rng.uniform(0, 0.0012) * (table is not None or rng.random() < 0.2)
    cloud = cloud_of(tool.points[kept] + rng.normal(0, noise, (len(kept), 3)))
    parts = np.packbits(tool.parts[kept[cloud.indices]], axis=1)
    row = {"kind": KINDS.index(tool.kind), "points": cloud.points.astype(np.float16), "parts": parts}
    return row | {"table": cloud.plane(table).astype(np.float32)}, cloud


def _grasps(tool: Labelled, table: Floats | None, rng: Generator) -> list[Found]:
    grip, found = Grip(tool.points, table), []
    for name in HELD_BY:
        part = tool.part(name)
        if part[:3000].sum() > 30:
            hard = name == "handle" and tool.kind in ("mug", "pan") if table is None else name in ("handle", "body")
            found += grasps_by(grip, tool.points, part, GRASPS_A_PART, TRIES_A_PART * (3 if hard else 1), rng)
    return found


def _grasp(owner: int, tool: Labelled, cloud: Cloud, found: Found) -> Rows:
    """Its contacts go by link, from the thumb's tip back; slots that are left over hold their mean and the link -1."""
    (pose, joints), (links, points) = found.grasp, found.touch
    chosen = np.unique(np.linspace(0, len(links) - 1, CONTACTS).round().astype(int))[::-1]
    contacts, spare = cloud.local(tool.points[points[chosen]]), CONTACTS - len(chosen)
    return {
        "owner": owner,
        "middle": cloud.local(pose[:3, :3] @ MIDDLE + pose[:3, 3]).astype(np.float16),
        "turn": (cloud.axes.T @ pose[:3, :3]).astype(np.float16),
        "joints": joints.astype(np.float16),
        "contacts": np.vstack([contacts, np.tile(contacts.mean(axis=0), (spare, 1))]).astype(np.float16),
        "links": np.append(links[chosen], [-1] * spare).astype(np.int8),
        "by": tool.parts[points].mean(axis=0) >= ON_PART,
        "holds": found.holds,
    }
