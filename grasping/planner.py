"""A picture and an instruction to ranked grasps. The models load at the first call."""

import json
from dataclasses import dataclass
from pathlib import Path

from keyplan.core.decode import decode_frame
from keyplan.core.wire import GraspResult, GraspTask
from keyplan.grasping.network import load_gater
from keyplan.grasping.picture import grasp_picture
from keyplan.grasping.ranking import Ranking
from keyplan.grasping.results import grasp_result, thing_result
from keyplan.grasping.things import survey
from keyplan.grasping.wording import read, with_bans
from keyplan.perception.drawing import png
from keyplan.planners.language.choice import vlm_is_on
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
        model, interpreter = load_gater(data_dir), "builtin"
        request = None if vlm_is_on() else read(model.knowledge, instruction, task.avoid)
    with watch.stage("perceiving", "perceive"):
        frame = decode_frame(image, depth, task.setup)
        table = survey(model, frame, bounded=task.setup.workspace is not None)
        view = table.frame.view
        things = [thing_result(view, thing) for thing in table.things]
    if request is None:
        with watch.stage("asking", "specify"):
            from keyplan.grasping.asking import ask

            shown = grasp_picture(frame.rgb, view.upload_size, things)
            request, exchange, interpreter = ask(model.knowledge, shown, table.things, instruction)
            request = with_bans(model.knowledge, request, task.avoid)
    with watch.stage("planning", "plan"):
        ranking = Ranking(model, table, request, task.gripper)
        ranked, uses = ([], ranking.uses()) if request.question else (ranking.grasps()[:MOST_GRASPS], [])
        grasps = [grasp_result(view, model.knowledge, task.gripper, *pair) for pair in ranked]
    with watch.stage("planning", "draw"):
        avoided = [thing.id for thing in ranking.avoided]
        picture = png(grasp_picture(frame.rgb, view.upload_size, things, grasps, avoided, instruction))
    result = GraspResult(
        interpreter=interpreter,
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
    return GraspOutcome(result, picture)
