"""The one pipeline behind plans, episodes, the command line and the benchmarks."""

from dataclasses import dataclass
from pathlib import Path

from keyplan.core.decode import decode_frame
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.core.wire import EpisodeRequest, PlanResult, StepRecord, Task
from keyplan.dynamics.shelf import Shelf
from keyplan.perception.drawing import png
from keyplan.perception.perceiver import Perceiver
from keyplan.perception.preview import preview
from keyplan.planners.episode import EpisodeState, EpisodeStep
from keyplan.planners.language.interpreter import load_interpreter
from keyplan.planners.pursuit import movable_table
from keyplan.planners.results import plan_result
from keyplan.planners.sequence import pick_tool, plan_sequence
from keyplan.planners.specifier import specify
from keyplan.planners.stopwatch import Progress, Stopwatch
from keyplan.planners.warmup import warm_up


@dataclass(frozen=True)
class PlanOutcome:
    result: PlanResult
    preview: bytes
    scene: Scene


@dataclass(frozen=True)
class StepOutcome:
    record: StepRecord
    state: str


class Pipeline:
    """Holds the models and nothing else, so any thread or process can do any plan or step."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self.interpreter = load_interpreter(data_dir)
        self.perceiver = Perceiver()
        self.shelf = Shelf(data_dir)
        warm_up(self.shelf.get())

    def plan(self, task: Task, image: bytes, depth: bytes | None, progress: Progress = lambda _: None) -> PlanOutcome:
        watch = Stopwatch(progress)
        with watch.stage("perceiving", "perceive"):
            frame = decode_frame(image, depth, task.setup)
            scene = self.perceiver.perceive(frame)
        asked = specify(self.interpreter, task, frame, scene, watch)
        scene = asked.pursuit.origin
        tool = task.setup.tool or pick_tool(asked.pursuit, scene)
        with watch.stage("planning", "plan"):
            sequence = plan_sequence(self.shelf.get(), asked.pursuit, scene, tool, task.seed, watch.pause)
        result = plan_result(
            scene,
            interpreter=asked.interpreter,
            specification=asked.specification,
            exchange=asked.exchange,
            pursuit=asked.pursuit,
            targets=sequence.targets,
            tool=tool,
            strokes=sequence.strokes,
            predicted=movable_table(sequence.end).objects,
        )
        with watch.stage("planning", "draw"):
            picture = png(preview(frame.rgb, scene.view.upload_size, result, task.instruction or ""))
        return PlanOutcome(result.model_copy(update={"timings": watch.timings}), picture, scene)

    def step(
        self, request: EpisodeRequest, state: str | None, n: int, frame: Frame, progress: Progress = lambda _: None
    ) -> StepOutcome:
        """Answer frame `n` of an episode, given the state that step `n - 1` returned."""
        step = EpisodeStep(self.perceiver, self.interpreter, self.shelf, request, n, frame, Stopwatch(progress))
        record, after = step.run(EpisodeState.model_validate_json(state) if state else None)
        return StepOutcome(record, after.model_dump_json() if after else "")
