import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keyplan.core.errors import PlanError
from keyplan.planners.goal import Along, Apart, Beside, Box, Gather, Goal, Inside, Nearest, Reach, Turn
from keyplan.planners.language.parser import NAMES, parse, tidy
from keyplan.planners.language.statements import SpecificationError


@pytest.fixture
def scene(seen):
    """Cubes o1 to o3 with keypoints p1 to p3, and a flat cross o4 with p4."""
    return seen("three")[1]


@pytest.mark.parametrize(
    "reply",
    [
        "p1 = p2 + [-5, 0, 0]",
        "p1 = p2 - [5,0,0]",
        "P1 = P2 + [-5, 0]",
        "p_1 = p_2 + (-5.0, 0, 0)",
        r"$p_{1} = p\_2 + [−5, 0, 0]$",  # noqa: RUF001
        "p1 = [-5, 0] + p2",
        "p1 = p2 + [-2, 1] - [3, 1]",
        "p1 = p2 + np.array([-5, 0, 0])",
        "```python\np1 = p2 + [-5, 0, 0]  # length = 40 cm\n```",
        "```p1 = p2 + [-5, 0, 0]```",
        "Sure! The gap = 5 cm, so:\r\n\r\n```\r\np1 = p2 + [-5, 0, 0]\r\n```\r\nLet me know if p3 = p4 + [0, 0] too.",
        'def keypoint_specification():\n    """Not p3 = p4."""\n    # p2 = C\n    p1 = p2 + [-5, 0, 0]\n    return p1',
        "The yellow cube (p1) goes left of p2.\nThe answer is p1 = p2 + [-5, 0, 0].",
        "1. **p1 = p2 + [-5, 0, 0]** (left of the blue cube)",
        "Use `p1 = p2 + [-5, 0, 0]` for this.\nDone.",
        "p1 = p2 + [\n  -5,\n  0, 0]",
        "<think>maybe p1 = p4 + [0, 0]</think>p1 = p2 + [-5, 0, 0];",
        "p1 = p2 + [-5, 0, 0]\np1 = p2 + [-5, 0, 0]",
        "For the cube(s) in view:\np1 = p2 + [-5, 0, 0]",
    ],
)
def test_a_target_is_read_however_it_is_dressed(scene, reply):
    ((clause,),) = parse(reply, scene).stages
    assert (clause.keypoint, clause.to.anchor) == ("p1", "p2")
    assert clause.to.offset == pytest.approx(-0.05 * scene.view.axes[0])
    assert parse(tidy(reply), scene) == parse(reply, scene)


def test_offsets_are_centimetres_right_and_up_in_the_picture_from_its_centre(scene):
    ((clause,),) = parse("p1 = [10, 5]", scene).stages
    assert parse("p1 = C + [10, 5, 0]", scene).stages[0][0] == clause
    du, dv = scene.view.to_pixel(scene.view.centre + clause.to.offset) - scene.view.to_pixel(scene.view.centre)
    assert du > 0 and dv == pytest.approx(-du / 2, rel=0.05)
    assert np.linalg.norm(clause.to.offset) == pytest.approx(math.hypot(0.1, 0.05))


@pytest.mark.parametrize(
    "reply", ["Done.", "done", "```\nDone.\n```", 'def f():\n  return "Done."', "It is there. Done."]
)
def test_done_leaves_nothing_to_do(scene, reply):
    assert parse(reply, scene) == Goal()


def test_whole_object_forms_stages_and_prohibitions(scene):
    goal = parse(
        "gather([o1, o2], at=o4)\nthen()\nbeside(o1, o2, side='left')\nturn(o1, -90)\nthen()\n"
        "apart([o1], [o2])\nthen()\nnearest([o1], [o4]); inside([o2], box(C, 10, 20))\nthen()\n"
        "along([o1, o2], [C, C + [9, 0]])\navoid(o3, circle(p3, 6))",
        scene,
    )
    forms = [[type(clause) for clause in stage] for stage in goal.stages]
    assert forms == [[Gather], [Beside, Turn], [Apart], [Nearest, Inside], [Along]]
    assert goal.stages[1][1].angle == pytest.approx(-math.pi / 2)
    assert goal.stages[3][1].region == Box(centre={}, width=0.1, height=0.2)
    assert goal.avoid[0] == "o3" and goal.avoid[1].radius == pytest.approx(0.06)
    assert isinstance(parse("move(p1, to=o4)", scene).stages[0][0], Reach)


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ("p0 = p2 + [0, 0, 0]", "p0 is not in the scene"),
        ("p1 = p99 + [0, 0, 0]", "p99 is not in the scene"),
        ("p2 = p4\np1 = p2 + [5, 0", "cut off"),
        ("p2 = p4\np1 = p2 +", "not a valid statement"),
        ('p1 = p2 + [len("x"),0,0]', "plain numbers"),
        ("p1 = p2 + [2 * 3, 0]", "plain numbers"),
        ("p1 = p2 + [1e999, 0]", "plain numbers"),
        ("p1 = p2 + [True, 0]", "plain numbers"),
        ("p1 = (p2 + p3) / 2", "a place is"),
        ("p1 = p2 + [1, 0] * 5", "a place is"),
        ("p1 = p2 + [1, 0] if p3 else p4", "a place is"),
        ("p1 = p2 + [769, 0, 0]", "outside the workspace"),
        ("p1 = p2 + [0, 0, 5]", "cannot lift"),
        ("p4 = p1 + [0, 0, 0]", "flat mark"),
        ("p1 = p2\np1 = p3", "another target"),
        ("p1 += [5, 0]", "write `pN = PLACE`"),
        ("p1 = p4\nstack(o2, o3)", "write `pN = PLACE`"),
        ("for cube in cubes:\n    p1 = p4", "loops are not allowed"),
        ("move(o1)", "either to"),
        ("move(o1, to=o4, speed=3)", "its arguments are"),
        ("inside([o1], o2)", "solid"),
        ("straighten(o1)", "only a rope"),
        ("apart([o1, o2], [o2])", "no object in two"),
        ("move(o1, to=o4)\navoid(o1)", "both moved and avoided"),
        ("avoid(o2)", "no goal"),
        ("I am sorry, this cannot be done.", "no statement"),
        ("p1 = " + "(" * 3000, "cut off"),
        ("p1 = p2" + " + [0, 0]" * 500, "characters long"),
        ("p1 = p4\n" * 300, "over 256 statements"),
        ("x" * 60_000, "characters long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(scene, reply, fault):
    with pytest.raises(SpecificationError, match=fault):
        parse(reply, scene)


def test_nothing_is_evaluated(scene, tmp_path):
    with pytest.raises(SpecificationError):
        parse(f"p1 = p2 + [open({str(tmp_path / 'made')!r}, 'w').write('x'), 0]", scene)
    assert not list(tmp_path.iterdir())


def test_a_reply_may_decline_the_task(scene):
    with pytest.raises(PlanError, match=r"the rope.*In view: 1 yellow cube") as missing:
        parse('missing("the rope")', scene)
    with pytest.raises(PlanError, match="stacking") as impossible:
        parse('impossible("stacking needs a gripper")', scene)
    assert (missing.value.code, impossible.value.code) == ("object_not_found", "not_understood")


ATOMS = st.sampled_from(
    ["p1", "p4", "o1", "o2", "o3", "o4", "C", "0", "5", "-7.5", "900", "None", "'left'", "[]", "1j"]
)
TERMS = st.recursive(
    ATOMS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda parts: f"[{', '.join(parts)}]")
        | st.tuples(inner, st.sampled_from([" + ", " - ", " * "]), inner).map("".join)
        | st.builds("{}({})".format, st.sampled_from(["circle", "box"]), st.lists(inner, max_size=3).map(", ".join))
    ),
    max_leaves=6,
)
ARGUMENTS = st.lists(st.tuples(st.sampled_from(["", "", "", "to=", "by=", "at=", "*"]), TERMS).map("".join), max_size=3)
STATEMENTS = st.builds("{}({})".format, st.sampled_from(NAMES), ARGUMENTS.map(", ".join)) | st.builds(
    "{} = {}".format, ATOMS, TERMS
)


@settings(max_examples=400)
@given(
    st.lists(STATEMENTS | st.text(max_size=12) | st.sampled_from(["```", "#", "Done.", "\0"]), max_size=3).map(
        "\n".join
    )
)
def test_any_text_gives_a_goal_or_a_plan_error(seen, text):
    try:
        goal = parse(text, seen("three")[1])
    except PlanError as error:
        assert error.detail
    else:
        assert Goal.model_validate_json(goal.model_dump_json()) == goal
