"""Requests through one server, from a mesh and from a single RGB-D view: their results and their seconds."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from keyplan.benchmarks.hand.cases import ASKED, WORDINGS
from keyplan.benchmarks.hand.judge import Judge
from keyplan.benchmarks.hand.report import COLUMNS, markdown
from keyplan.clients.client import Client
from keyplan.core.ply import ply_bytes
from keyplan.grasping.hand.distances import height
from keyplan.grasping.hand.grip import Grasp
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.shape import POINTS
from keyplan.service.process import ServerProcess
from keyplan.simulation.tools.catalogue import Specimen
from keyplan.simulation.tools.parts import labelled_tool
from keyplan.simulation.tools.studio import photograph

TABLE = np.array([0, 0, 1.0, 0])


def _request(client: Client, seed: int, view: bool) -> list[float]:
    """The judge's verdict, whether the hand is in the table or called stable, if wrongly, and the seconds."""
    rng, kind = np.random.default_rng(seed), list(ASKED)[seed % len(ASKED)]
    tool = labelled_tool(kind, rng, 2 * POINTS)
    wanted, *forbidden = ASKED[kind][kind == "mug"].split()
    forbidden = [part for part in forbidden if tool.part(part).any()]
    source: Any = ply_bytes(tool.mesh.vertices, tool.mesh.faces)
    seen: dict[str, Any] = {}
    if view:
        photo = photograph([Specimen(kind, tool.mesh)], rng, tilt=rng.uniform(0, 0.7))
        source, seen = photo.rgb, {"depth": np.round(photo.depth * 1000).astype(np.uint16), "setup": photo.setup}
    began = time.perf_counter()
    plan = client.hand_grasp(
        source, WORDINGS[0].format(kind=kind, wanted=wanted, off=" and the ".join(forbidden)), **seen
    )
    seconds, hand, held = time.perf_counter() - began, load_hand(), plan.hand
    grasp = Grasp(np.array(held.pose), np.array([held.joints[name] for name in hand.joint_names])) if held else None
    marks = tool.part(wanted), tool.part(*forbidden)
    sunk = view and grasp is not None and height(hand.links(*grasp), TABLE) < 0
    verdict, claimed = Judge(tool.points)(grasp, *marks), held is not None and held.stable
    return [*verdict, sunk, claimed, claimed and not verdict.tsr_all, seconds]


def measure(seeds: range) -> str:
    """The kinds in turn, each by its handle or body. These cases need not be contested, nor even possible."""
    rows = [["Input", *COLUMNS, "In the table", "Called stable", "Wrongly", "Median s", "Worst s", "First s"]]
    with TemporaryDirectory() as folder, ServerProcess(Path(folder)) as server, Client(server.url) as client:
        server.wait_ready()
        for name, view in (("A mesh", False), ("One RGB-D view", True)):
            first = _request(client, seeds.stop, view)[-1]
            *counts, seconds = np.array([_request(client, seed, view) for seed in seeds]).T
            cells = [f"{count.sum():.0f} of {len(seeds)}" for count in counts]
            rows.append([name, *cells, *(f"{value:.2f}" for value in (np.median(seconds), seconds.max(), first))])
    return markdown(rows)
