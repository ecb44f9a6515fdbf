"""The shipped weights, judged against the true parts."""

import os
from pathlib import Path

import numpy as np
import pytest

from keyplan.benchmarks.hand.cases import cad_tools, generated
from keyplan.benchmarks.hand.judge import Judge
from keyplan.core.errors import PlanError
from keyplan.grasping.hand.distances import gap, height
from keyplan.grasping.hand.grip import PULLS, Grasp
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.planner import HandPlanner
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.wording import read_wish
from keyplan.simulation.tools.parts import labelled_tool, visible


@pytest.fixture(scope="module")
def planner(tmp_path_factory):
    return HandPlanner(tmp_path_factory.mktemp("data"))


def plan(planner, thing, words, **options):
    return planner.plan(Shape(thing.points[: len(thing.points) // 2]), read_wish(words), **options)


def grasp(held):
    return Grasp(held.pose, np.array(list(held.joints.values())))


@pytest.mark.parametrize(
    ("kind", "words", "wanted", "forbidden"),
    [
        ("knife", "hold the knife by the handle, keep off the blade", "handle", ["blade"]),
        ("knife", "pick it up without touching the handle", "blade", ["handle"]),
        ("mug", "take the mug, but touch neither the rim nor the handle", "body", ["rim", "handle"]),
    ],
)
def test_every_forbidden_part_is_kept_off(planner, kind, words, wanted, forbidden):
    thing = generated(kind, 2)
    held = plan(planner, thing, words)
    verdict = Judge(thing.points)(grasp(held), thing.part(wanted), thing.part(*forbidden))
    assert verdict.csr and verdict.tsr_one and held.holds == PULLS
    true = gap(load_hand().links(*grasp(held)), thing.points[thing.part(*forbidden)])
    assert held.clearance == pytest.approx(true, abs=0.008)
    limits = load_hand().limits
    assert (limits[:, 0] <= grasp(held).joints).all() and (grasp(held).joints <= limits[:, 1]).all()


def test_a_cad_tool_is_held_by_its_handle(planner):
    if "KEYPLAN_TEST_DATA" not in os.environ:
        pytest.skip("KEYPLAN_TEST_DATA does not name the folder of tools")
    things = cad_tools(Path(os.environ["KEYPLAN_TEST_DATA"]) / "tools", np.random.default_rng(0))
    [thing] = (thing for thing in things if thing.kind == "screwdriver")
    held = plan(planner, thing, "hold it, and keep off the shaft")
    assert Judge(thing.points)(grasp(held), thing.part("handle"), thing.part("shaft")).tsr_all


def test_a_mug_is_held_from_outside_when_its_inside_is_forbidden(planner):
    tool = labelled_tool("mug", np.random.default_rng(1), 20_000)
    held = planner.plan(Shape(tool.points), read_wish("hold the mug by the body and don't touch the inside"))
    inside = tool.points[tool.part("inside")]
    assert gap(load_hand().links(*grasp(held)), (inside + inside.mean(axis=0)) / 2) > 0.015
    assert gap(load_hand().links(*grasp(held)), inside) > 0.001


def test_the_margin_is_never_relaxed(planner):
    thing = generated("knife", 2)
    assert plan(planner, thing, "hold the knife by the handle, stay 3 cm from the blade").clearance >= 0.03
    with pytest.raises(PlanError, match="mm from: blade") as refusal:
        plan(planner, thing, "hold the knife by the handle, stay 20 cm from the blade")
    assert refusal.value.code == "no_compliant_grasp"


def test_a_part_that_is_not_there_is_not_passed_over(planner):
    with pytest.raises(PlanError, match=r"blade.*Found: handle, body") as refusal:
        plan(planner, generated("mug", 2), "hold the knife by the handle, keep off the blade")
    assert refusal.value.code == "part_not_found"


def test_a_scans_stray_points_are_not_held(planner):
    thing = generated("knife", 2)
    strays = thing.points.mean(axis=0) + np.random.default_rng(0).uniform(-0.15, 0.15, (15, 3))
    held = planner.plan(Shape(np.vstack([thing.points[:3000], strays])), read_wish("hold the knife by the handle"))
    assert Judge(thing.points)(grasp(held), thing.part("handle"), thing.part("tip")).tsr_all


def test_a_seed_repeats(planner):
    thing = generated("spatula", 1)
    first, again, other = (plan(planner, thing, "hold it, not by the blade", seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.pose, again.pose) and not np.allclose(first.pose, other.pose)


def test_the_hand_keeps_clear_of_the_table_and_a_neighbour(planner):
    tool, table = labelled_tool("screwdriver", np.random.default_rng(4), 10_000), np.array([0, 0, 1.0, 0])
    seen, words = visible(tool.mesh, tool.points, np.array([0.2, 0, 1])), read_wish("hold it by the handle")
    free = planner.plan(Shape(tool.points[seen], tool.points[~seen], table=table), words)
    post = np.linspace(0, 1, 100)[:, None] * [0, 0, 0.15] + free.pose[:3, 3] * [1, 1, 0]
    held = planner.plan(Shape(tool.points[seen], tool.points[~seen], post, table), words)
    links = load_hand().links(*grasp(held))
    assert gap(load_hand().links(*grasp(free)), post) < 0.004 <= gap(links, post)
    assert height(links, table) > 0
