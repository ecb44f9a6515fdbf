"""The shipped weights, on pictures."""

import functools

import numpy as np
import pytest

from keyplan.benchmarks.grasps.asking import top_grasp
from keyplan.benchmarks.grasps.scoring import held
from keyplan.core.decode import make_frame
from keyplan.core.errors import PlanError
from keyplan.core.grasps import Gripper
from keyplan.core.setup import Setup
from keyplan.core.wire import GraspTask
from keyplan.grasping.network import SHIPPED, Gater
from keyplan.grasping.planner import plan_grasp
from keyplan.grasping.ranking import Ranking
from keyplan.grasping.results import grasp_result
from keyplan.grasping.things import survey
from keyplan.grasping.wording import read
from keyplan.perception import masks
from keyplan.simulation.tools.lift import lifts
from tests.grasping.tabletop import photo_of, png
from tests.language.fake_vlm import FakeVlm

MODEL = Gater.load(SHIPPED)
BENCH, NO_HAMMER = ("hammer", "wrench", "knife", "screwdriver"), ("wrench", "spoon")
SINK = ("sponge", "brush", "mug")
HANDLE, HEAD = 0, 1


@functools.cache
def table_of(kinds):
    photo = photo_of(*kinds, tilt=0.3)
    return photo, survey(MODEL, make_frame(photo.rgb, photo.depth, photo.setup))


def ranking(kinds, text, **gripper):
    return Ranking(MODEL, table_of(kinds)[1], read(MODEL.knowledge, text), Gripper(**gripper))


def grasps(kinds, text, **gripper):
    view = table_of(kinds)[1].frame.view
    return [grasp_result(view, MODEL.knowledge, Gripper(), *pair) for pair in ranking(kinds, text, **gripper).grasps()]


@pytest.mark.parametrize(
    ("kinds", "text", "tool", "part"),
    [
        (BENCH, "knock in the nail", "hammer", HANDLE),
        (BENCH, "hand me the hammer", "hammer", HEAD),
        (NO_HAMMER, "knock in the nail", "wrench", HANDLE),
        (BENCH, "knock in the nail, but not with the hammer", "wrench", HANDLE),
        (BENCH, "tighten the screw", "screwdriver", HANDLE),
        (BENCH, "tighten the bolt", "wrench", HANDLE),
        (BENCH, "slice the zucchini", "knife", HANDLE),
        (BENCH, "hand me the knife", "knife", HEAD),
        (BENCH, "give me something to cut the bread with", "knife", HEAD),
        (BENCH, "pick up the hammer by the head", "hammer", HEAD),
        (SINK, "clean the mug", "sponge", HANDLE),
        (SINK, "wash it", "sponge", HANDLE),
        (SINK, "clean the shoe", "brush", HANDLE),
        (SINK, "hand me the mug", "mug", HEAD),
    ],
)
def test_the_task_decides_the_tool_and_the_part(kinds, text, tool, part):
    assert held(table_of(kinds)[0], grasps(kinds, text)[0]) == (kinds.index(tool), part)


def test_no_grasp_is_offered_on_a_forbidden_part():
    offered = grasps(BENCH, "hand me the knife, not by the blade")
    assert {held(table_of(BENCH)[0], grasp) for grasp in offered} == {(BENCH.index("knife"), HANDLE)}


@pytest.mark.parametrize(
    ("text", "gripper", "code"),
    [
        ("stir the soup", {}, "no_suitable_tool"),
        ("cut the mug", {}, "no_suitable_tool"),
        ("tighten the screw with the hammer", {}, "no_suitable_tool"),
        ("cut the bread, not by the handle", {}, "no_suitable_tool"),
        ("knock in the nail with the hammer", {"opening": 0.012}, "no_suitable_tool"),
        ("hand me the scissors", {}, "object_not_found"),
        ("hand me the banjo", {}, "object_not_found"),
        ("hand me the hammer, not by the blade", {}, "object_not_found"),
        ("cut the bread without touching the mug", {}, "object_not_found"),
        ("hand it to me", {}, "not_understood"),
        ("cut the qzxvj", {}, "not_understood"),
    ],
)
def test_it_fails_rather_than_guess(text, gripper, code):
    with pytest.raises(PlanError) as failure:
        grasps(BENCH, text, **gripper)
    assert failure.value.code == code


def test_the_inverse_questions():
    assert {use.action for use in ranking(BENCH, "what can the hammer do to the nail?").uses()} == {"knock", "pull"}
    targets = {use.target for use in ranking(BENCH, "what can I cut with the knife?").uses()}
    assert {"bread", "fruit"} <= targets
    assert not {"wood", "mug", "nail"} & targets


def test_the_most_stable_grasp_lifts_its_tool_and_one_beside_it_does_not():
    photo, offered = table_of(NO_HAMMER)[0], grasps(NO_HAMMER, "pick it up")
    best, pose = offered[0], np.array(offered[0].pose)
    assert best.stability == max(grasp.stability for grasp in offered)
    assert np.linalg.det(pose) == pytest.approx(1, abs=1e-4)
    assert lifts(photo.tools, pose, best.opening, Gripper()) == held(photo, best)[0]
    pose[:3, 3] += pose[:3, 0] * 0.04
    assert lifts(photo.tools, pose, best.opening, Gripper()) is None


def test_a_small_oblique_photo_with_no_scale_is_answered_in_its_own_pixels(tmp_path):
    photo = photo_of("hammer", "pliers", size=(224, 224), tilt=0.6)
    task = GraspTask(instruction="knock in the nail", gripper=Gripper())
    result = plan_grasp(tmp_path, task, png(photo.rgb)).result
    assert held(photo, result.grasps[0]) == (0, HANDLE)
    assert result.grasps[0].pose is result.grasps[0].opening is result.objects[0].position is None


@pytest.mark.parametrize("name", ["lab-cubes.jpg", "rope-and-tape.png"])
def test_a_real_photo_with_no_tools_offers_none(photos, tmp_path, name):
    with pytest.raises(PlanError) as failure:
        plan_grasp(
            tmp_path, GraspTask(instruction="knock in the nail", gripper=Gripper()), (photos / name).read_bytes()
        )
    assert failure.value.code == "no_suitable_tool"


@pytest.mark.parametrize("depth", [True, False])
def test_tools_that_nearly_touch_are_told_apart(depth):
    photo = photo_of("hammer", "pliers", "sponge", "spoon", tilt=0.5, gap=0.003)
    frame = make_frame(photo.rgb, *((photo.depth, photo.setup) if depth else (None, Setup())))
    assert len(masks.pieces(masks.grow(photo.ids > 0, 3), 1, 4)) < 4
    found = {thing.kind: thing.mask for thing in survey(MODEL, frame).things}
    assert all(masks.overlap(found[tool.kind], photo.ids == n) > 0.8 for n, tool in enumerate(photo.tools, 1))


@pytest.mark.parametrize("tilt", [0.0, 0.6])
def test_a_mug_is_taken_by_its_handle_to_pour(tilt):
    photo = photo_of("mug", tilt=tilt)
    table = survey(MODEL, make_frame(photo.rgb, photo.depth, photo.setup))
    assert held(photo, top_grasp(MODEL, table, "pour the water")) == (0, HANDLE)


def test_a_bare_table_has_nothing_on_it():
    assert not survey(MODEL, make_frame(np.full((90, 160, 3), 180, np.uint8), None, Setup())).things


def test_a_vlm_words_the_request_and_may_repair_it(tmp_path, monkeypatch):
    photo, task = photo_of(*NO_HAMMER, tilt=0.3), GraspTask(instruction="my tea needs a swirl", gripper=Gripper())
    with FakeVlm('{"action": "swirl"}', '```json\n{"action": "stir", "target": {"noun": "drink"}}\n```') as vlm:
        for name, value in vlm.env.items():
            monkeypatch.setenv(name, value)
        result = plan_grasp(tmp_path, task, png(photo.rgb)).result
    assert held(photo, result.grasps[0]) == (NO_HAMMER.index("spoon"), HANDLE)
    assert len(vlm.requests) == 2
    assert "The action must be one of" in result.exchange.prompt
