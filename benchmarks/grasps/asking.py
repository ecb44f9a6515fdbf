"""The instructions that every scene is asked, and whether an answer is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from keyplan.benchmarks.grasps.scoring import Hold, Truth, held, right_holds
from keyplan.core.errors import PlanError
from keyplan.core.grasps import Grasp, Gripper
from keyplan.grasping.knowledge import HAND_OVER, NONE, Knowledge
from keyplan.grasping.network import Gater
from keyplan.grasping.ranking import Ranking
from keyplan.grasping.results import grasp_result
from keyplan.grasping.things import Table
from keyplan.grasping.wording import read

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


@dataclass(frozen=True)
class Answer:
    case: Case
    grasp: Grasp | None
    hold: Hold | None

    @property
    def right(self) -> bool:
        return self.hold in self.case.right if self.case.right else self.grasp is None

    def words(self, kinds: Sequence[str]) -> str:
        got = f"the {kinds[self.hold[0]]}'s {('handle', 'head')[self.hold[1]]}" if self.hold else "no tool"
        return f"{self.case.instruction}: {f'took {got}' if self.grasp else 'refused'} among {', '.join(kinds)}"


def cases(knowledge: Knowledge, kinds: Sequence[str], tasks: Mapping[str, tuple[str, str]]) -> list[Case]:
    """The tasks, and for each kind of tool that is there, to hand it over."""
    found = [Case(words, *task, right_holds(knowledge, kinds, *task)) for words, task in tasks.items()]
    for kind in dict.fromkeys(kinds):
        parts = [part for _, part in right_holds(knowledge, [kind], HAND_OVER, NONE)]
        right = {(n, part) for n, other in enumerate(kinds) for part in parts if other == kind}
        found.append(Case(f"hand me the {kind}", HAND_OVER, NONE, right))
    return found


def top_grasp(model: Gater, table: Table, instruction: str) -> Grasp | None:
    try:
        best = Ranking(model, table, read(model.knowledge, instruction), Gripper()).grasps()[0]
    except PlanError:
        return None
    return grasp_result(table.frame.view, model.knowledge, Gripper(), *best)


def score(model: Gater, table: Table, truth: Truth, case: Case) -> Answer:
    grasp = top_grasp(model, table, case.instruction)
    return Answer(case, grasp, held(truth, grasp) if grasp else None)
