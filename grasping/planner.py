"""A picture and an instruction to ranked grasps. The models load at the first call."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

from keyplan.core.decode import decode_frame
from keyplan.core.wire import GraspResult, GraspTask
from keyplan.grasping.asking import ask
from keyplan.grasping.network import load_gater
from keyplan.grasping.picture import grasp_picture
from keyplan.grasping.ranking import Ranking
from keyplan.grasping.results import grasp_result, thing_result
from keyplan.grasping.things import survey
from keyplan.grasping.wording import read, with_bans
from keyplan.planners.language.endpoint import Endpoint
from keyplan.planners.language.interpreter import load_interpreter
from keyplan.planners.language.vlm import read_settings
from keyplan.planners.stopwatch import Progress, Stopwatch

MOST_GRASPS = 10


@dataclass(frozen=True)
class GraspOutcome:
    result: GraspResult
    preview: bytes


def plan_grasp(
    data_dir: Path, task: GraspTask, image: bytes, depth: bytes | None = None, progress: Progress = lambda _: None
) -> GraspOutcome:
    """Raises PlanError rather than guess. Nothing in it is random."""
    watch, instruction, exchange = Stopwatch(progress), task.instruction or "", None
    with watch.stage("specifying", "specify"):
        model, interpreter = load_gater(data_dir), load_interpreter(data_dir)
        request = None if interpreter.remote else read(model.knowledge, instruction, task.avoid)
    with watch.stage("perceiving", "perceive"):
        frame = decode_frame(image, depth, task.setup)
        table = survey(model, frame, bounded=task.setup.workspace is not None)
        view = table.frame.view
        things = [thing_result(view, thing) for thing in table.things]
    if request is None:
        with watch.stage("asking", "specify"):
            shown = grasp_picture(frame.rgb, view.upload_size, things)
            request, exchange = ask(Endpoint(read_settings()), model.knowledge, shown, table.things, instruction)
            request = with_bans(model.knowledge, request, task.avoid)
    with watch.stage("planning", "plan"):
        ranking = Ranking(model, table, request, task.gripper)
        ranked, uses = ([], ranking.uses()) if request.question else (ranking.grasps()[:MOST_GRASPS], [])
        grasps = [grasp_result(view, model.knowledge, task.gripper, *pair) for pair in ranked]
    with watch.stage("planning", "draw"):
        avoided, png = [thing.id for thing in ranking.avoided], io.BytesIO()
        grasp_picture(frame.rgb, view.upload_size, things, grasps, avoided, instruction).save(
            png, "PNG", compress_level=1
        )
    result = GraspResult(
        interpreter=interpreter.name,
        objects=things,
        keypoints=[],
        specification=json.dumps(request.model_dump(exclude_defaults=True)),
        exchange=exchange,
        targets=[],
        avoided=avoided,
        tool=task.gripper,
        pushes=[],
        grasps=grasps,
        uses=uses,
        timings=watch.timings,
    )
    return GraspOutcome(result, png.getvalue())
