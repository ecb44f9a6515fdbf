"""The paper's ablations and the baselines, on generated tools that were not trained on, with their true masks."""

import numpy as np

from keyplan.benchmarks.grasps.baselines import baselines
from keyplan.benchmarks.grasps.scoring import Tally, held, right_holds
from keyplan.core.decode import make_frame
from keyplan.core.grasps import Gripper
from keyplan.grasping.grounding import Grounding
from keyplan.grasping.knowledge import HAND_OVER
from keyplan.grasping.network import Gater, Inputs
from keyplan.grasping.ranking import Option, distances, options, suitability
from keyplan.grasping.results import grasp_result
from keyplan.grasping.things import recognise
from keyplan.simulation.tools.catalogue import MAKERS, random_tool
from keyplan.simulation.tools.studio import lay_out, photograph

HELD_OUT = 2
TOOLS = 5
ROWS: dict[Inputs, str] = {
    "tool": "Tool alone",
    "action": "Tool and action",
    "target": "GATER: tool, action and target",
}


def measure(model: Gater, seeds: range) -> Tally:
    tally = Tally()
    for seed in seeds:
        _scene(model, np.random.default_rng([HELD_OUT, seed]), tally)
    return tally


def _scene(model: Gater, rng: np.random.Generator, tally: Tally) -> None:
    """Asks every task of the table that one of the tools serves, and for each tool to be handed over."""
    knowledge, gripper = model.knowledge, Gripper()
    tools = lay_out([random_tool(kind, rng) for kind in rng.choice(list(MAKERS), TOOLS, replace=False)], rng, 0.04)
    photo = photograph(tools, rng, tilt=rng.uniform(0, 0.7))
    seen = [n for n in range(TOOLS) if (photo.ids == n + 1).sum() > 60]
    table = recognise(model, make_frame(photo.rgb, photo.depth, photo.setup), [photo.ids == n + 1 for n in seen])
    owner = {thing.id: n for thing, n in zip(table.things, seen, strict=True)}
    free = options(model, table, table.things, gripper)
    holds = {id(one): held(photo, grasp_result(table.frame.view, knowledge, gripper, one, 1)) for one in free}
    for action, target in knowledge.tasks:
        for among in [[n] for n in range(TOOLS)] if action == HAND_OVER else [list(range(TOOLS))]:
            among = [n for n in among if tools[n].kind != target]
            kinds = [tools[n].kind for n in among]
            right = {(among[n], part) for n, part in right_holds(knowledge, kinds, action, target)}
            offered = [one for one in free if owner[one.thing.id] in among]
            if right:
                vector = Grounding(model, table).named(target)
                picks: dict[str, Option | None] = {}
                for inputs, row in ROWS.items():
                    found = distances(model, [(one.thing, one.on_head) for one in offered], action, vector, inputs)
                    fits = [suitability(d, one.soundness) for d, one in zip(found, offered, strict=True)]
                    picks[row] = offered[int(np.argmax(fits))] if offered else None
                for row, pick in (picks | baselines(model, offered, action, target)).items():
                    tally.add(row, holds.get(id(pick)) in right)
