"""One step of the closed loop: look, decide whether the goal still stands and whether it holds, and choose a push.

The inner loop tracks and replans after every push. The outer one asks the interpreter again when the scene changes,
when progress stalls, or when a VLM's goal holds and needs confirming.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from keyplan.core.arrays import StoredFloats
from keyplan.core.errors import KeyplanError, PlanError
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.core.setup import Tool
from keyplan.core.wire import EpisodeRequest, Exchange, Failure, StepRecord
from keyplan.dynamics.identification import Evidence
from keyplan.dynamics.shelf import Shelf
from keyplan.perception.perceiver import Perceiver
from keyplan.planners import revision
from keyplan.planners.exploration import exploratory_push, keeping_central
from keyplan.planners.headway import Headway, stuck_error
from keyplan.planners.language.interpreter import Interpreter
from keyplan.planners.objective import Objective
from keyplan.planners.pursuit import Pursuit, movable_table, refuse_impossible
from keyplan.planners.results import plan_result, stage_targets
from keyplan.planners.search import Choice, Search, next_push
from keyplan.planners.specifier import specify
from keyplan.planners.stopwatch import Stopwatch

MOST_QUESTIONS = 8
"""How often one episode asks a VLM."""


class EpisodeState(BaseModel):
    """All that one step hands to the next."""

    first: Scene
    scene: Scene
    pursuit: Pursuit
    interpreter: str
    specification: str
    model: str | None
    stroke: StoredFloats | None = None
    predicted: dict[str, StoredFloats] = {}
    headway: Headway = Headway()
    evidence: Evidence = Evidence()
    questions: int = 1


@dataclass
class EpisodeStep:
    perceiver: Perceiver
    interpreter: Interpreter
    shelf: Shelf
    request: EpisodeRequest
    number: int
    frame: Frame
    watch: Stopwatch
    exchange: Exchange | None = None
    objective: Objective | None = None
    choice: Choice | None = None

    def run(self, state: EpisodeState | None) -> tuple[StepRecord, EpisodeState | None]:
        record = StepRecord(step=self.number, status="failed")
        try:
            if state is None:
                state = self._begin()
            else:
                self._track(state)
            (self._explore if self.request.explore else self._decide)(state)
            record.status = "push" if self.choice else "succeeded"
        except KeyplanError as error:
            if not isinstance(error, PlanError) and error.code != "unknown_model":
                raise
            record.error = Failure(code=error.code, detail=error.detail)
        if state:
            self._describe(state, record)
        record.timings = self.watch.timings
        return record, state

    def _begin(self) -> EpisodeState:
        model = self.request.model and self.shelf.resolve(self.request.model)
        with self.watch.stage("perceiving", "perceive"):
            scene = self.perceiver.perceive(self.frame)
        asked = specify(self.interpreter, self.request, self.frame, scene, self.watch)
        self.exchange = asked.exchange
        return EpisodeState(
            first=scene,
            scene=scene,
            pursuit=asked.pursuit,
            interpreter=asked.interpreter,
            specification=asked.specification,
            model=model,
        )

    def _track(self, state: EpisodeState) -> None:
        with self.watch.stage("tracking", "track"):
            before, tracked = state.scene, self.perceiver.track(self.frame, state.scene, state.predicted)
            state.scene = tracked.scene
            if not tracked.changed and state.stroke is not None:
                tables = movable_table(before), movable_table(state.scene)
                models = self.shelf.get(state.model)
                state.evidence = state.evidence.after(models, *tables, self._tool, state.stroke)
        renamed = {thing.id for thing in before.objects} != {thing.id for thing in state.scene.objects}
        if tracked.changed and revision.displaced(before, state.scene, state.predicted):
            state.headway = Headway()
        if self.request.instruction and (
            self._may_ask(state) and tracked.changed if self.interpreter.remote else renamed
        ):
            self._ask_again(state, "The scene has changed in a way that the last push does not explain.")
        revision.require_objects(state.pursuit, state.scene)

    def _may_ask(self, state: EpisodeState) -> bool:
        return bool(self.request.instruction) and self.interpreter.remote and state.questions < MOST_QUESTIONS

    def _ask_again(self, state: EpisodeState, reason: str) -> bool:
        """Take up the interpreter's answer for the present scene; False if that leaves the goal as it was."""
        note = revision.note(reason, state.specification, state.first, state.scene)
        state.questions += 1
        try:
            asked = specify(self.interpreter, self.request, self.frame, state.scene, self.watch, note)
        except PlanError:
            if self.interpreter.remote or revision.missing(state.pursuit, state.scene):
                raise
            return False
        self.exchange = asked.exchange
        revise = revision.by_vlm if self.interpreter.remote else revision.by_rule
        revised = revise(state.pursuit, asked.pursuit, state.first)
        changed = revised.goal.stages != state.pursuit.goal.stages
        state.pursuit = revised
        if changed:
            state.specification, state.headway = asked.specification, Headway()
        return changed

    def _decide(self, state: EpisodeState) -> None:
        """Set `choice` to the next push, leave it unset if the goal holds, or raise why neither is so."""
        last, slack, asked = self.number >= self.request.max_pushes, 0.0, self.exchange is not None and self.number == 0
        while True:
            stage = state.pursuit.stage
            state.pursuit, objective = state.pursuit.settle(state.scene, state.pursuit.slack if last else slack)
            if state.pursuit.stage != stage:
                state.headway = Headway()
            if state.pursuit.finished:
                if asked or not self._may_ask(state) or not self._ask_again(state, "That goal now holds."):
                    return
            elif last:
                raise PlanError("push_limit", f"The goal does not hold after {self.number} pushes.")
            elif self._push(state, objective):
                return
            elif objective.holds(objective.table.points, state.pursuit.slack):
                slack = state.pursuit.slack
                continue
            elif asked or not self._may_ask(state) or not self._ask_again(state, "Pushes get no nearer to that goal."):
                raise stuck_error(objective, state.headway)
            asked, slack = True, 0.0

    @property
    def _tool(self) -> Tool:
        assert self.request.setup.tool, "an episode's setup has a tool"
        return self.request.setup.tool

    def _search(self, state: EpisodeState, objective: Objective) -> tuple[Search, np.random.Generator]:
        models = state.evidence.applied(self.shelf.get(state.model))
        rng = np.random.default_rng([self.request.seed, self.number])
        return Search(models, objective, self._tool, state.scene.view), rng

    def _push(self, state: EpisodeState, objective: Objective) -> bool:
        with self.watch.stage("planning", "plan"):
            refuse_impossible(objective, state.scene)
            self.objective = objective
            state.headway = state.headway.after(objective)
            if not state.headway.stalled:
                self.choice = next_push(*self._search(state, objective), self.watch.pause)
        return self.choice is not None

    def _explore(self, state: EpisodeState) -> None:
        if self.number < self.request.max_pushes:
            with self.watch.stage("planning", "plan"):
                objective = keeping_central(state.scene, state.pursuit.forbidden(state.scene))
                self.choice = exploratory_push(*self._search(state, objective))

    def _describe(self, state: EpisodeState, record: StepRecord) -> None:
        """Fill in the record, and keep the prediction as the next step's prior."""
        scene, pursuit, table = state.scene, state.pursuit, movable_table(state.scene)
        after = table.at(self.choice.state).objects if self.choice else []
        state.stroke = self.choice.stroke if self.choice else None
        state.predicted = {thing.id: thing.points for thing in after}
        record.result = plan_result(
            scene,
            interpreter=state.interpreter,
            specification=state.specification,
            exchange=self.exchange,
            pursuit=pursuit,
            targets=stage_targets(pursuit, self.objective, scene, self.objective)
            if self.choice and self.objective
            else [],
            tool=self._tool,
            strokes=[self.choice.stroke] if self.choice else [],
            predicted=after,
        )
        record.push = record.result.pushes[0] if self.choice else None
        record.observed = [thing.model_dump(mode="json") for thing in table.objects]
