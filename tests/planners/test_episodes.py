"""The closed loop on rendered frames, with the real models. A VLM is a fake server on loopback."""

import copy
import io

import numpy as np
import pytest
from PIL import Image

from keyplan.core.decode import make_frame
from keyplan.core.errors import PlanError
from keyplan.core.wire import EpisodeRequest, Task
from keyplan.planners.language.interpreter import load_interpreter
from keyplan.planners.pipeline import Pipeline
from keyplan.simulation.layout import UPRIGHT, Layout
from keyplan.simulation.render import Renderer
from keyplan.simulation.world import World
from tests.language.fake_vlm import FakeVlm, text_of
from tests.planners.tables import cross, cube, tee


@pytest.fixture(scope="module")
def builtin(tmp_path_factory):
    return Pipeline(tmp_path_factory.mktemp("data"))


@pytest.fixture
def asking(builtin, monkeypatch, tmp_path):
    def pipeline_for(vlm):
        for name, value in vlm.env.items():
            monkeypatch.setenv(name, value)
        pipeline = copy.copy(builtin)
        pipeline.interpreter = load_interpreter(tmp_path)
        return pipeline

    return pipeline_for


def run(pipeline, things, person=lambda n, things: things, frozen=False, **fields):
    """`person` may change the table before frame n. The picture's right is the world's +y."""
    layout = Layout(tuple(things))
    camera, things, state, records = Renderer.random(layout, 3), list(layout.items), None, []
    request = EpisodeRequest(setup=camera.setup, **fields)
    while not records or records[-1].status == "push":
        things = list(Layout(tuple(person(len(records), things))).items)
        shot = camera.render(things)
        done = pipeline.step(request, state, len(records), make_frame(shot.rgb, shot.depth, camera.setup))
        records.append(done.record)
        state = done.state
        if done.record.push and not frozen:
            world = World(Layout(tuple(things)))
            world.push(done.record.push.start, done.record.push.end)
            things = world.objects()
    return records, things


def near(thing, place, within=0.012):
    return np.linalg.norm(thing.position - place) < within


def test_a_relative_goal_is_applied_once_though_a_person_moves_the_cube(builtin):
    def person(n, things):
        return [cube(0.52, 0.1)] if n == 1 else things

    records, (moved,) = run(builtin, [cube(0.45, 0.05)], person, instruction="Move the cube 10 cm left")
    assert records[-1].status == "succeeded" and len(records) > 2 and near(moved, (0.45, -0.05))


def test_a_cube_that_is_added_is_collected_too(builtin):
    def person(n, things):
        return [*things, cube(0.55, 0.18, "blue")] if n == 1 else things

    table = [cross(0.45, 0), cube(0.35, -0.12, "green"), cube(0.53, -0.15, "yellow")]
    records, (mark, *cubes) = run(builtin, table, person, instruction="Move all the cubes to the cross")
    assert records[-1].status == "succeeded" and len(cubes) == 3
    assert all(near(one, mark.position, 0.05) for one in cubes)


def test_a_cube_that_is_taken_away_is_not_waited_for(builtin):
    def person(n, things):
        return things[:-1] if n == 1 else things

    table = [cross(0.45, 0), cube(0.35, -0.12, "green"), cube(0.55, 0.15, "yellow"), cube(0.35, 0.18, "blue")]
    records, (mark, *cubes) = run(builtin, table, person, instruction="Move all the cubes to the cross")
    assert records[-1].status == "succeeded" and all(near(one, mark.position, 0.05) for one in cubes)


def test_the_episode_fails_when_its_only_object_goes(builtin):
    table = [cross(0.45, 0), cube(0.35, -0.12, "green")]
    records, _ = run(builtin, table, lambda n, things: things[: 2 - n], instruction="Move the cube to the cross")
    assert records[-1].error.code == "object_not_found"


def test_the_leftmost_cube_stays_the_one_that_it_was(builtin):
    def person(n, things):
        return [*things, cube(0.58, 0.22, "blue")] if n == 1 else things

    table = [cube(0.4, -0.15, "green"), cube(0.52, -0.05, "yellow")]
    records, (green, yellow, _) = run(builtin, table, person, instruction="Move the leftmost cube 20 cm right")
    assert records[-1].status == "succeeded" and near(green, (0.4, 0.05), 0.02) and near(yellow, (0.52, -0.05), 0.002)


def test_a_turn_is_not_worked_out_again_when_something_else_appears(builtin):
    def person(n, things):
        return [*things, cube(0.6, 0.24, "blue")] if n == 1 else things

    table = [tee(0, 0).placed((0.42, -0.05), UPRIGHT + 2.2)]
    records, (turned, _) = run(builtin, table, person, instruction="Turn the T upright")
    dx, dy = turned.points[1] - turned.points[0]
    assert records[-1].status == "succeeded" and abs(np.arctan2(dx, dy)) < 0.16


@pytest.mark.parametrize(("max_pushes", "code"), [(20, "no_progress"), (2, "push_limit"), (0, "push_limit")])
def test_an_arm_that_does_nothing_never_succeeds(builtin, max_pushes, code):
    records, _ = run(
        builtin, [cube(0.45, 0.1)], frozen=True, instruction="Move the cube 10 cm left", max_pushes=max_pushes
    )
    assert records[-1].error.code == code and len(records) <= min(max_pushes + 1, 8)


def test_direct_targets_and_a_prohibition_given_as_a_field(builtin):
    targets = [{"from": [0.45, -0.1], "to": [0.45, 0.12]}]
    table = [cube(0.45, -0.1, "yellow"), cube(0.45, 0, "blue")]
    records, (yellow, blue) = run(builtin, table, targets=targets, avoid=["the blue cube"], tolerance=0.005)
    assert records[-1].status == "succeeded" and near(yellow, (0.45, 0.12), 0.007) and near(blue, (0.45, 0), 1e-4)


def test_exploration_makes_as_many_pushes_as_asked(builtin):
    records, (moved,) = run(builtin, [cube(0.45, 0)], explore=True, max_pushes=3)
    assert [record.status for record in records] == ["push"] * 3 + ["succeeded"] and not near(moved, (0.45, 0))


@pytest.mark.parametrize("second", ["Done.", "p1 = p1 + [-10, 0, 0]", "move(o1, by=[-10, 0])"])
def test_a_vlm_confirms_and_a_repeated_answer_moves_nothing_further(asking, second):
    with FakeVlm("p1 = p1 + [-10, 0, 0]", second) as vlm:
        records, (moved,) = run(asking(vlm), [cube(0.45, 0.05)], instruction="Shift it left by 10 cm")
    assert records[-1].status == "succeeded" and near(moved, (0.45, -0.05)) and len(vlm.requests) == 2
    assert "Moved since the instruction was given" in text_of(vlm.requests[1]["messages"][-1])


def test_a_vlm_corrects_its_own_goal(asking):
    with FakeVlm("p1 = p1 + [-5, 0, 0]", "p1 = p1 + [0, 8, 0]", "Done.") as vlm:
        records, (moved,) = run(asking(vlm), [cube(0.45, 0.05)], instruction="Put it over there")
    assert records[-1].status == "succeeded" and near(moved, (0.37, 0), 0.02)


def test_a_vlms_done_does_not_make_an_unmet_goal_a_success(asking):
    with FakeVlm("p1 = p1 + [-10, 0, 0]", "Done.") as vlm:
        records, _ = run(asking(vlm), [cube(0.45, 0.05)], frozen=True, instruction="Shift it left")
    assert records[-1].error.code == "no_progress"


def test_a_target_that_starts_on_nothing_is_refused(builtin):
    layout = Layout((cube(0.45, 0),))
    camera = Renderer.random(layout, 3)
    Image.fromarray(camera.render(layout.items).rgb).save(file := io.BytesIO(), "PNG")
    with pytest.raises(PlanError, match="Nothing movable"):
        builtin.plan(
            Task(targets=[{"from_pixel": [50, 50], "to_pixel": [300, 200]}], setup=camera.setup), file.getvalue(), None
        )
