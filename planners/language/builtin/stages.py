"""Puts steps in the order that the words give, which need not be the order in which they were spoken."""

from itertools import groupby

from keyplan.planners.language.builtin.goals import Step
from keyplan.planners.language.table import ids


class Schedule:
    """Each step has a rank. Steps of one rank share a stage, unless one needs another to be over."""

    def __init__(self) -> None:
        self._steps: list[tuple[float, Step]] = []
        self._pending: frozenset[str] = frozenset()

    @property
    def all(self) -> list[Step]:
        return [step for _, step in self._steps]

    @property
    def is_one_stage(self) -> bool:
        return len({rank for rank, _ in self._steps}) == 1

    def carry(self, links: frozenset[str]) -> None:
        """Keeps the "then" of a clause that makes no step for the next one that does."""
        self._pending |= links & {"then", "first"}

    def add(self, step: Step, links: frozenset[str], opens_sentence: bool) -> None:
        if "earlier" in links:
            self.reorder(frozenset({"earlier"}), alone=False)
        links, pending = links | self._pending, self._pending
        self._pending = frozenset()
        if self._steps and _gives_way(self._steps[-1][1], step, links):
            self._steps[-1] = self._steps[-1][0], step
        elif not ("after" in links and any(step.lines == earlier.lines for earlier in self.all)):
            self._steps.append((self._rank(links - ({"before", "after"} if opens_sentence else set()), pending), step))
        if "first" in links or (opens_sentence and "after" in links):
            self._pending = frozenset({"then"})
        elif opens_sentence and "before" in links:
            self._pending = frozenset({"after"})

    def _rank(self, links: frozenset[str], pending: frozenset[str]) -> float:
        ranks = [rank for rank, _ in self._steps] or [0.0]
        if "first" in links:
            return min(ranks) - 1
        if "after" in links | pending:
            return ranks[-1] - 0.5 ** len(ranks)
        return max(ranks) + 1 if links & {"then", "before"} else ranks[-1]

    def reorder(self, links: frozenset[str], alone: bool) -> None:
        """A closing "first" or "last" is about the step before it. One that stands alone is about the next."""
        if alone or not self._steps:
            self.carry(links)
            return
        ranks, first = [rank for rank, _ in self._steps], links & {"first", "earlier"}
        self._steps[-1] = min(ranks) - 1 if first else max(ranks) + 1, self._steps[-1][1]
        self._pending = frozenset({"then"} if first else ())

    def lines(self) -> list[str]:
        stages: list[list[Step]] = []
        for _, ranked in groupby(sorted(self._steps, key=lambda pair: pair[0]), key=lambda pair: pair[0]):
            stages.append([])
            for _, step in ranked:
                if any(step.lines == other.lines for other in stages[-1]) and "by=" not in step.lines[0]:
                    continue
                if any(_must_follow(other, step) for other in stages[-1]):
                    stages.append([])
                stages[-1].append(step)
        stages = [
            stage for stage, after in zip(stages, [*stages[1:], []], strict=True) if not _is_spelt_out(stage, after)
        ]
        return [line for stage in stages for line in ("then()", *_written(stage))][1:]


def _is_placeless(step: Step) -> bool:
    return step.lines[0].startswith("gather") and "at=" not in step.lines[0]


def _is_spelt_out(stage: list[Step], after: list[Step]) -> bool:
    """As "sort them" is by "red to the left, green to the right"."""
    sorts = len(stage) == 1 and stage[0].lines[0].startswith("apart") and len(after) > 1
    places = all(step.lines[0].startswith(("gather", "inside")) for step in after)
    return sorts and places and set(stage[0].items) == {item for step in after for item in step.items}


def _written(stage: list[Step]) -> list[str]:
    """Piles that are asked for one by one, with no place, must not end up as one."""
    if len(stage) > 1 and all(map(_is_placeless, stage)):
        return [f"apart({', '.join(ids(step.items) for step in stage)})"]
    return [line for step in stage for line in step.lines]


def _is_turn(step: Step) -> bool:
    return all(line.startswith("turn") for line in step.lines)


def _gives_way(earlier: Step, later: Step, links: frozenset[str]) -> bool:
    """Each is one step: "push it left until it is on the mark", "gather them and take them to the mark"."""
    places = "then" not in links and later.lines[0].startswith(("gather", "inside"))
    loose = earlier.vague or earlier.lines[0].startswith("straighten")
    return set(earlier.items) == set(later.items) and (
        (loose and "purpose" in links) or (_is_placeless(earlier) and places)
    )


def _moves_ends(*steps: Step) -> bool:
    """Each moves a different end of a rope."""
    return len({step.lines[0].split()[0] for step in steps if step.lines[0].startswith("move(p")}) == len(steps)


def _must_follow(earlier: Step, later: Step) -> bool:
    if _moves_ends(earlier, later):
        return False
    if set(earlier.items) & set(later.items):
        turns = [step for step in (earlier, later) if _is_turn(step)]
        return (
            len(turns) != 1
            or earlier.items[0].kind == "rope"
            or any("turn" in line for step in (earlier, later) if step not in turns for line in step.lines)
        )
    return bool(set(earlier.items) & set(later.landmarks) or set(later.items) & set(earlier.landmarks))
