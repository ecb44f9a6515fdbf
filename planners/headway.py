"""Whether pushing is getting anywhere."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from keyplan.core.errors import PlanError
from keyplan.planners.objective import Objective

PATIENCE = 6
"""Pushes in a row without a new best, after which a stage has stalled."""


class Headway(BaseModel):
    model_config = ConfigDict(frozen=True)

    best: float | None = None
    idle: int = 0

    def after(self, objective: Objective) -> Self:
        left = objective.distance
        if self.best is None or left < self.best - min(0.02 * self.best, 0.003):
            return type(self)(best=left)
        return self.model_copy(update={"idle": self.idle + 1})

    @property
    def stalled(self) -> bool:
        return self.idle >= PATIENCE


def stuck_error(objective: Objective, headway: Headway) -> PlanError:
    table, (miss, name) = objective.table, objective.worst
    short = f"The {table.by_id[name].color} {table.by_id[name].kind} ({name}) is still {miss * 100:.1f} cm off."
    if headway.stalled:
        return PlanError("no_progress", f"The last {PATIENCE} pushes brought the goal no nearer. {short}")
    avoiding = " and off what must be avoided" if objective.forbidden else ""
    return PlanError("unreachable", f"No push that lands clear and stays in the workspace{avoiding} helps. {short}")
