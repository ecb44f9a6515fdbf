"""The vocabulary of tools, targets and actions, and the triplets that relate them."""

import functools
import tomllib
from pathlib import Path

from pydantic import BaseModel

NONE, OTHER, LIFT, HAND_OVER = "none", "other", "lift", "hand_over"
GRADES = 3
"""A tool is the best for a task (0) or a makeshift (1, 2). This grade says that it does not serve."""


class Kind(BaseModel):
    """A sort of thing. `parts` holds the words for its handle and then its head; a mere target has one part."""

    names: list[str]
    parts: list[list[str]] = [["body"]]
    length: float = 0.15
    height: float = 0.02
    open: bool = False
    """A vessel, which can be pinched at its rim."""
    tool: bool = False


class Action(BaseModel):
    verbs: list[str]
    vague: list[str] = []
    """Verbs that mean this action only with one of its targets."""


class Triplet(BaseModel):
    tool: str
    part: int
    action: str
    target: str
    grade: int = 0


class Knowledge(BaseModel):
    """It is saved with the weights, whose rows follow the order of `kinds` and `actions`."""

    kinds: dict[str, Kind]
    actions: dict[str, Action]
    triplets: list[Triplet]

    @functools.cached_property
    def tasks(self) -> dict[tuple[str, str], dict[tuple[str, int], int]]:
        """For each action and target, the grades of the tools' parts that serve."""
        tasks: dict[tuple[str, str], dict[tuple[str, int], int]] = {}
        for row in self.triplets:
            tasks.setdefault((row.action, row.target), {})[row.tool, row.part] = row.grade
        return tasks

    @property
    def targets(self) -> list[str]:
        """Any kind may be asked for as a target, if only to be refused."""
        return [*self.kinds, NONE]

    def part_name(self, kind: str, part: int) -> str:
        parts = self.kinds[kind].parts
        return parts[min(part, len(parts) - 1)][0]


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


@functools.cache
def shipped_knowledge() -> Knowledge:
    table = tomllib.loads(Path(__file__).with_name("knowledge.toml").read_text())
    kinds = {
        name: Kind(**tool | {"names": _words(tool["names"]), "parts": list(map(_words, tool["parts"]))}, tool=True)
        for name, tool in table["tools"].items()
    } | {name: Kind(names=_words(names)) for name, names in table["targets"].items()}
    actions = {
        name: Action(verbs=_words(verbs.partition("|")[0]), vague=_words(verbs.partition("|")[2]))
        for name, verbs in table["actions"].items()
    }
    triplets = [
        Triplet(tool=tool.rstrip("*"), part=tool.endswith("*"), action=action, target=target, grade=grade)
        for action, targets, ranking in table["triplets"]["rows"]
        for target in targets.split()
        for grade, tools in enumerate(ranking.split(">"))
        for tool in tools.split()
    ]
    return Knowledge(kinds=kinds, actions=actions, triplets=triplets)
