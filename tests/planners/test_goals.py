"""Every form of goal is reached on MuJoCo, judged here on the true state."""

from itertools import product

import numpy as np
import pytest

from keyplan.core.errors import PlanError
from keyplan.core.polygons import arc_length, polyline_distance
from keyplan.core.scene import Keypoint
from keyplan.core.setup import Board, Stick
from keyplan.planners.sequence import plan_sequence
from keyplan.simulation import items
from keyplan.simulation.contact import gap
from tests.planners.tables import MODELS, carry_out, cross, cube, pile, pursue, rope, scene_of, tee


def apart(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1)


def test_a_relative_move_is_made_once():
    (moved,) = carry_out("p1 = p1 + [-10, 0, 0]", [cube(0.05, 0.05)], Board())
    assert apart(moved.position, (-0.05, 0.05)) < 0.01


def test_keypoints_sent_to_one_place_gather_there():
    *cubes, mark = carry_out(
        "p1 = p4\np2 = p4\np3 = p4", [cube(-0.1, 0), cube(0, 0.15), cube(0.2, 0.1), cross(0.05, -0.05)], Board()
    )
    assert max(apart(one.position, mark.position) for one in cubes) < 0.045


def test_one_keypoint_of_a_pile_moves_all_of_it():
    beans, mark = carry_out("p1 = p2 + [0, 0, 0]", [pile(-0.1, 0), cross(0.1, 0.05)], Board())
    assert apart(beans.points, mark.position).max() < 0.055


@pytest.mark.parametrize(
    ("specification", "centre"),
    [
        ("p2 = p2 + [5, 0]", (-0.05, 0)),
        ("p2 = p2 + [5, 0]\np3 = p3 + [5, 0]", (-0.05, 0)),
        ("p2 = C + [5, 0]", (0.05, 0)),
    ],
)
def test_a_keypoint_on_a_piles_rim_shifts_it_or_sends_it_to_a_place(specification, centre):
    scene = scene_of(pile(-0.1, 0))
    rim = sorted(scene["o1"].points, key=lambda grain: -grain[1])[:2]
    marked = [Keypoint(label=f"p{n}", object="o1", position=grain) for n, grain in enumerate(rim, 2)]
    scene = scene.model_copy(update={"keypoints": (*scene.keypoints, *marked)})
    assert apart(pursue(specification, scene).objective(scene).destinations().mean(axis=0), centre) < 0.005


def test_a_rope_is_laid_between_its_ends_targets():
    (laid,) = carry_out("p1 = C + [-15, 0]\np2 = C + [15, 0]", [rope((-0.12, 0.02), (0, 0.1), (0.12, 0.02))], Stick())
    assert np.abs(laid.points[:, 1]).max() < 0.02
    assert apart(laid.points[0], laid.points[-1]) > 0.9 * arc_length(laid.points)


def test_a_t_turns_on_the_spot():
    before = tee(0, 0)
    (after,) = carry_out("turn(o1, 90)", [before], Stick())
    (x0, y0), (x1, y1) = (one.points[1] - one.points[0] for one in (before, after))
    assert np.degrees(np.arctan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1)) == pytest.approx(90, abs=8)
    assert apart(after.position, before.position) < 0.05


def test_beside_is_near_clear_and_on_the_side_named():
    moved, other = carry_out('beside([o1], o2, side="right")', [cube(-0.15, 0), cube(0, 0, "blue")], Board())
    assert 0 < gap(moved, other) < 0.035 and moved.position[0] > 0.03 and apart(other.position, (0, 0)) < 0.002


def test_mixed_cubes_are_sorted_into_groups():
    things = [cube(-0.08, 0), cube(0.04, 0.05), cube(-0.02, -0.05, "green"), cube(0.1, -0.02, "green")]
    a, b, c, d = (one.position for one in carry_out("apart([o1, o2], [o3, o4])", things, Board()))
    assert max(apart(a, b), apart(c, d)) < min(apart(*pair) for pair in product((a, b), (c, d)))


def test_cubes_line_up_along_a_path():
    cubes = carry_out(
        "along([o1, o2, o3], [C + [-12, 0], C + [12, 0]])", [cube(-0.1, 0.1), cube(0, -0.1), cube(0.15, 0.08)], Board()
    )
    assert apart([one.position for one in cubes], [(-0.12, 0), (0, 0), (0.12, 0)]).max() < 0.01


def test_a_pile_spreads_along_a_path():
    (beans,) = carry_out("along([o1], [C + [-7, 0], C + [7, 0]])", [pile(0, 0.05)], Board())
    assert polyline_distance(beans.points, np.array([[-0.07, 0], [0.07, 0]])).max() < 0.035
    assert np.ptp(beans.points[:, 0]) > 0.09


def test_an_object_leaves_a_region():
    moved, square = carry_out(
        "outside([o1], o2)", [cube(0.01, 0), items.outline("green", "square", 0.12).placed((0, 0), 0)], Board()
    )
    assert gap(moved, square) > 0


def test_a_later_stage_sees_where_an_earlier_one_left_things():
    first, second = carry_out(
        "move(o1, by=[10, 0])\nthen()\nmove(o2, to=o1 + [0, -10])", [cube(-0.1, 0.1), cube(-0.1, -0.1)], Board()
    )
    assert apart(first.position, (0, 0.1)) < 0.01 and apart(second.position, first.position - [0, 0.1]) < 0.01


def test_a_wall_is_gone_round_untouched():
    wall = [cube(0, y, "blue") for y in (-0.045, 0, 0.045)]
    moved, mark, *after = carry_out(
        "move(o1, to=o2)\navoid(o3)\navoid(o4)\navoid(o5)", [cube(-0.1, 0), cross(0.1, 0), *wall], Board()
    )
    assert apart(moved.position, mark.position) < 0.01
    assert max(apart(a.points, b.points).max() for a, b in zip(wall, after, strict=True)) < 1e-4


RING = [cube(0.07 * np.cos(a), 0.07 * np.sin(a), "blue") for a in np.linspace(0, 2 * np.pi, 9, endpoint=False)]


@pytest.mark.parametrize(
    ("specification", "things"),
    [
        ("move(o1, by=[15, 0])", [cube(0.3, 0)]),
        ("move(o1, to=o2)\navoid(o2)", [cube(0.1, 0), cross(0, 0)]),
        ("move(o1, to=C)\n" + "\n".join(f"avoid(o{n})" for n in range(2, 11)), [cube(0.13, 0), *RING]),
    ],
    ids=["outside the workspace", "into what is avoided", "walled in"],
)
def test_an_impossible_goal_fails_with_no_push(specification, things):
    scene = scene_of(*things)
    with pytest.raises(PlanError) as caught:
        plan_sequence(MODELS, pursue(specification, scene), scene, Board(), 0, lambda: None)
    assert caught.value.code in ("unreachable", "no_progress")


def test_a_goal_that_holds_needs_no_push_and_a_seed_repeats():
    scene = scene_of(cube(0, 0), cross(0.002, 0), cross(0.1, 0.1))
    done, first, again = (
        plan_sequence(MODELS, pursue(f"move(o1, to={mark})", scene), scene, Board(), 3, lambda: None).strokes
        for mark in ("o2", "o3", "o3")
    )
    assert not done and first and np.array_equal(first, again)
