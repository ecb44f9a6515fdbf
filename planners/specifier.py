"""From a task and a scene to a goal, by whichever way the task gives it."""

from dataclasses import dataclass

from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.core.wire import EpisodeRequest, Exchange, Task
from keyplan.planners.direct import direct_goal
from keyplan.planners.goal import Goal
from keyplan.planners.language.interpreter import Interpreter
from keyplan.planners.language.prohibitions import ground_avoid
from keyplan.planners.pursuit import Pursuit
from keyplan.planners.stopwatch import Stopwatch


@dataclass(frozen=True)
class Specified:
    """The pursuit's `origin` is the scene given, with a keypoint added for each direct target."""

    pursuit: Pursuit
    interpreter: str
    specification: str
    exchange: Exchange | None = None


def specify(
    interpreter: Interpreter, task: Task, frame: Frame, scene: Scene, watch: Stopwatch, note: str = ""
) -> Specified:
    with watch.stage("specifying", "specify"):
        avoid = ground_avoid(frame, scene, task.avoid) if task.avoid else ()
        if isinstance(task, EpisodeRequest) and task.explore:
            return Specified(Pursuit.begin(Goal(), scene, avoid, None), "explore", "")
        if task.targets:
            scene, goal, text = direct_goal(task.targets, scene)
            return Specified(Pursuit.begin(goal, scene, avoid, task.tolerance), "targets", text)
    with watch.stage("asking" if interpreter.remote else "specifying", "specify"):
        answer = interpreter.interpret(frame, scene, task.instruction or "", note)
    pursuit = Pursuit.begin(answer.goal, scene, avoid, task.tolerance)
    return Specified(pursuit, interpreter.name, answer.specification, answer.exchange)
