"""Whole requests, from a picture's bytes and a sentence, on scenes of the scanned tools; and the lift in MuJoCo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from keyplan.benchmarks.grasps.baselines import baselines
from keyplan.benchmarks.grasps.scoring import Hold, Tally, held, right_holds
from keyplan.core.decode import make_frame
from keyplan.core.errors import PlanError
from keyplan.core.grasps import Grasp, Gripper
from keyplan.core.setup import Setup
from keyplan.grasping.grounding import Grounding
from keyplan.grasping.knowledge import HAND_OVER, NONE, Knowledge
from keyplan.grasping.network import Gater
from keyplan.grasping.ranking import Ranking, options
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
INSTRUCTIONS = {
    "knock in the nail": ("knock", "nail"),
    "pull out the nail": ("pull", "nail"),
    "tighten the screw": ("turn", "screw"),
    "loosen the bolt": ("turn", "bolt"),
    "slice the bread": ("cut", "bread"),
    "cut the plank": ("cut", "wood"),
    "cut the wire": ("cut", "wire"),
    "flip the pancake": ("flip", "pancake"),
    "wash the plate": ("clean", "plate"),
    "pour the water": ("pour", "drink"),
}


@dataclass(frozen=True)
class Case:
    """`right` is empty where the request ought to be refused."""

    instruction: str
    action: str
    target: str
    right: set[Hold]


def scene(scans: Sequence[Specimen], seed: int) -> tuple[str, Photo]:
    """Two to four tools of different kinds, 3 cm or more apart; at 224 pixels, one to three."""
    rng, view = np.random.default_rng([SCANNED, seed]), list(VIEWS)[seed % len(VIEWS)]
    size, tilts, _ = VIEWS[view]
    kinds = {scans[n].kind: scans[n] for n in rng.permutation(len(scans))}
    tools = list(kinds.values())[: rng.integers(2, 5) - (size[0] < 300)]
    return view, photograph(lay_out(tools, rng, 0.03), rng, size, rng.uniform(*tilts))


def cases(knowledge: Knowledge, photo: Photo) -> list[Case]:
    found = [Case(words, *task, right_holds(knowledge, photo.tools, *task)) for words, task in INSTRUCTIONS.items()]
    for n, tool in enumerate(photo.tools):
        right = {(n, part) for _, part in right_holds(knowledge, [tool], HAND_OVER, NONE)}
        found.append(Case(f"hand me the {tool.kind}", HAND_OVER, NONE, right))
    return found


def measure(model: Gater, scans: Sequence[Specimen], seeds: range, report: Callable[[str], None]) -> dict[str, Tally]:
    """Each scene is perceived once, and asked every instruction. One of its answers, drawn at random, is lifted."""
    methods, views, lifted = Tally(), Tally(), Tally()
    for seed in seeds:
        view, photo = scene(scans, seed)
        calibrated = VIEWS[view][2]
        table = survey(model, make_frame(photo.rgb, *((photo.depth, photo.setup) if calibrated else (None, Setup()))))
        answers = []
        for case in cases(model.knowledge, photo):
            grasp = _top(model, table, case.instruction)
            success = grasp is not None and held(photo, grasp) in case.right
            if case.right:
                views.add(view, success)
                methods.add("GATER", success)
                _compare(model, table, photo, case, methods)
            else:
                views.add("Refused where nothing serves", grasp is None)
            if not success and (case.right or grasp):
                report(f"seed {seed}, {case.instruction}: {_words(photo, grasp)}. {table.in_view()}")
            answers += [grasp] if grasp else []
        if calibrated:
            drawn = answers[np.random.default_rng(seed).integers(len(answers))] if answers else None
            for row, grasp in (("For a task", drawn), ('For "pick it up"', _top(model, table, "pick it up"))):
                lifted.add(row, _lifted(photo, grasp))
                if not lifted.rows[row][-1]:
                    report(f"seed {seed}, not lifted: {_words(photo, grasp)}")
    return {"Right tool and part": methods, "By view": views, "Lifted": lifted}


def _top(model: Gater, table: Table, instruction: str) -> Grasp | None:
    try:
        best = Ranking(model, table, read(model.knowledge, instruction), Gripper()).grasps()[0]
    except PlanError:
        return None
    return grasp_result(table.frame.view, model.knowledge, Gripper(), *best)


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


def _words(photo: Photo, grasp: Grasp | None) -> str:
    hold = grasp and held(photo, grasp)
    got = f"took the {photo.tools[hold[0]].kind}'s {('handle', 'head')[hold[1]]}" if hold else "took nothing"
    return f"{got} among {', '.join(tool.kind for tool in photo.tools)}"
