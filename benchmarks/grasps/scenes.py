"""Whole requests, from a picture's bytes and a sentence, on scenes of the scanned tools; and the lift in MuJoCo."""

from collections.abc import Callable, Sequence

import numpy as np

from keyplan.benchmarks.grasps.asking import INSTRUCTIONS, Case, cases, score, top_grasp
from keyplan.benchmarks.grasps.baselines import baselines
from keyplan.benchmarks.grasps.scoring import Tally, held
from keyplan.core.decode import make_frame
from keyplan.core.grasps import Grasp, Gripper
from keyplan.core.setup import Setup
from keyplan.grasping.grounding import Grounding
from keyplan.grasping.network import Gater
from keyplan.grasping.ranking import options
from keyplan.grasping.results import grasp_result
from keyplan.grasping.things import Table, survey
from keyplan.grasping.wording import read
from keyplan.simulation.tools.catalogue import Specimen
from keyplan.simulation.tools.lift import lifts
from keyplan.simulation.tools.studio import Photo, lay_out, photograph

SCANNED = 3
VIEWS = {
    "RGB-D, from above": ((640, 480), (0.0, 0.1), True),
    "RGB-D, oblique": ((640, 480), (0.4, 0.75), True),
    "No depth or scale": ((640, 480), (0.0, 0.75), False),
    "224 px, no depth or scale": ((224, 224), (0.0, 0.75), False),
}
"""The picture's size, the range of the camera's tilt, and whether depth and a calibration are sent."""


def scene(scans: Sequence[Specimen], seed: int) -> tuple[str, Photo]:
    """Two to four tools of different kinds, 3 cm or more apart; at 224 pixels, one to three."""
    rng, view = np.random.default_rng([SCANNED, seed]), list(VIEWS)[seed % len(VIEWS)]
    size, tilts, _ = VIEWS[view]
    kinds = {scans[n].kind: scans[n] for n in rng.permutation(len(scans))}
    tools = list(kinds.values())[: rng.integers(2, 5) - (size[0] < 300)]
    return view, photograph(lay_out(tools, rng, 0.03), rng, size, rng.uniform(*tilts))


def measure(model: Gater, scans: Sequence[Specimen], seeds: range, report: Callable[[str], None]) -> dict[str, Tally]:
    """Each scene is perceived once, and asked every instruction. One of its answers, drawn at random, is lifted."""
    methods, views, lifted = Tally(), Tally(), Tally()
    for seed in seeds:
        view, photo = scene(scans, seed)
        calibrated, kinds = VIEWS[view][2], [tool.kind for tool in photo.tools]
        table = survey(model, make_frame(photo.rgb, *((photo.depth, photo.setup) if calibrated else (None, Setup()))))
        answers = [score(model, table, photo, case) for case in cases(model.knowledge, kinds, INSTRUCTIONS)]
        for answer in answers:
            views.add(view if answer.case.right else "Refused where nothing serves", answer.right)
            if answer.case.right:
                methods.add("GATER", answer.right)
                _compare(model, table, photo, answer.case, methods)
            if not answer.right:
                report(f"seed {seed}, {answer.words(kinds)}. {table.in_view()}")
        views.add("Scenes with every answer right", all(answer.right for answer in answers))
        if calibrated:
            grasps = [answer.grasp for answer in answers if answer.grasp]
            drawn = grasps[np.random.default_rng(seed).integers(len(grasps))] if grasps else None
            for row, grasp in (("For a task", drawn), ('For "pick it up"', top_grasp(model, table, "pick it up"))):
                lifted.add(row, _lifted(photo, grasp))
                if not lifted.rows[row][-1]:
                    report(f"seed {seed}, not lifted: {row}")
    return {"Right tool and part": methods, "By view": views, "Lifted": lifted}


def _compare(model: Gater, table: Table, photo: Photo, case: Case, tally: Tally) -> None:
    """A tool that is asked for by name is found for the baselines as it is for GATER."""
    named = read(model.knowledge, case.instruction).tool
    things = Grounding(model, table).matches(named) if named else table.things
    for row, pick in baselines(model, options(model, table, things, Gripper()), case.action, case.target).items():
        hold = held(photo, grasp_result(table.frame.view, model.knowledge, Gripper(), pick, 1)) if pick else None
        tally.add(row, hold in case.right)


def _lifted(photo: Photo, grasp: Grasp | None) -> bool:
    hold = grasp and held(photo, grasp)
    return bool(grasp and hold and lifts(photo.tools, np.array(grasp.pose), grasp.opening or 0, Gripper()) == hold[0])
