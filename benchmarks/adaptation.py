"""What `keyplan adapt` wins on physics outside the training range, from camera frames alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from keyplan.core.decode import make_frame
from keyplan.core.wire import EpisodeRequest, StepRecord
from keyplan.dynamics.adaptation import adapt, observed_pushes
from keyplan.dynamics.collect import simulated_pushes
from keyplan.dynamics.training import model_error
from keyplan.dynamics.transitions import Transition
from keyplan.planners.pipeline import Pipeline
from keyplan.simulation.layout import Layout
from keyplan.simulation.render import Renderer
from keyplan.simulation.tasks import task_layout
from keyplan.simulation.world import World

PUSHES, EPISODES, TEST_TABLES = 100, 4, 40
Change = Callable[[Layout], Layout]


def _changed(tool_friction: float, **item: float) -> Change:
    return lambda layout: replace(layout, tool_friction=tool_friction).holding(
        [thing.model_copy(update=item) for thing in layout.items]
    )


CASES: dict[str, tuple[str, Change]] = {
    "a T that turns easily, on a slippery tool": ("t-movement", _changed(0.02, support=0.35)),
    "a stiff cable": ("rope-straightening", _changed(0.45, stiffness=0.12)),
    "cubes that turn easily, on a slippery tool": ("cube-collection", _changed(0.02, support=0.25)),
}


@dataclass(frozen=True)
class Gain:
    """Errors in metres against the true state, on other tables. `usual` is the shipped model's on the usual physics."""

    case: str
    pushes: int
    usual: float
    shipped: float
    adapted: float


def _explore(pipeline: Pipeline, layout: Layout, seed: int) -> list[StepRecord]:
    world, camera, state, steps = World(layout), Renderer.random(layout, seed), None, []
    request = EpisodeRequest(explore=True, max_pushes=PUSHES // EPISODES, setup=camera.setup, seed=seed)
    for n in range(request.max_pushes + 1):
        shot = camera.render(world.objects())
        done = pipeline.step(request, state, n, make_frame(shot.rgb, shot.depth, camera.setup))
        steps.append(done.record)
        push, state = done.record.push, done.state
        if not (push and push.start and push.end):
            break
        world.push(push.start, push.end)
    return steps


def _tests(task: str, change: Change, first_seed: int) -> list[Transition]:
    seeds = range(first_seed + EPISODES, first_seed + EPISODES + TEST_TABLES)
    return [p for seed in seeds for p in simulated_pushes(change(task_layout(task, seed)), np.random.default_rng(seed))]


def gains(first_seed: int) -> Iterator[Gain]:
    with TemporaryDirectory() as folder:
        pipeline = Pipeline(Path(folder))
        models = pipeline.shelf.get()
        for case, (task, change) in CASES.items():
            seeds = range(first_seed, first_seed + EPISODES)
            episodes = [_explore(pipeline, change(task_layout(task, seed)), seed) for seed in seeds]
            kind, unusual = task_layout(task, 0).items[0].kind, _tests(task, change, first_seed)
            seen = [push for steps in episodes for own, push in observed_pushes(steps, models) if own == kind]
            shipped, adapted = models[kind], adapt(models[kind], seen).model or models[kind]
            usual = model_error(shipped, _tests(task, lambda layout: layout, first_seed))
            yield Gain(case, len(seen), usual, model_error(shipped, unusual), model_error(adapted, unusual))
