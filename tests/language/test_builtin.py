import numpy as np
import pytest

from keyplan.benchmarks.language.instructions import score
from keyplan.benchmarks.language.scoring import judge
from keyplan.core.errors import PlanError
from keyplan.planners.goal import Box, Circle
from keyplan.planners.language.interpreter import BuiltinInterpreter
from keyplan.planners.language.parser import parse
from keyplan.planners.language.prohibitions import ground_avoid

GO = "Move the yellow cube to the red cross"
CHATTER = (
    "Good morning! I hope that you had a quiet night. We have visitors from the faculty this afternoon, and my "
    "supervisor is very keen that everything goes smoothly. I don't know who left the cubes like this. The camera was "
    "set up yesterday, and it took ages to get the lighting right. Sorry to bother you again so soon. "
)


@pytest.fixture
def ask(seen):
    return lambda instruction, name="three": BuiltinInterpreter().interpret(*seen(name), instruction).specification


def refusal(ask, *arguments):
    with pytest.raises(PlanError) as caught:
        ask(*arguments)
    return caught.value


def test_the_development_set_has_no_wrong_goal_and_few_refusals():
    outcomes = list(score(BuiltinInterpreter(), "development"))
    assert [(o.instruction, o.answer) for o in outcomes if o.verdict == "wrong"] == []
    assert np.mean([outcome.verdict == "right" for outcome in outcomes]) > 0.98


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("p1 = p4 + [0.3, 0]; avoid(circle(o2, 5))", "right"),
        ("move(o1, to=o4)", "wrong"),
        ("move(o1, to=o4 + [3, 0]); avoid(o2)", "wrong"),
        ("move(o1, to=o4); move(o3, by=[2, 0]); avoid(o2)", "wrong"),
    ],
)
def test_the_benchmark_judges_by_outcome(seen, answer, verdict):
    scene = seen("three")[1]
    assert judge(parse(answer, scene), "move(o1, to=o4); avoid(o2)", scene) == verdict


@pytest.mark.parametrize(
    "instruction",
    [
        "MOVE THE WHITE CUBE 5.08CM LEFT",
        "move the white cube 2 inches to the left",
        "Move the \u201cwhite cube\u201d 2\u201d left.",
        "mvoe teh whiet cueb 50.8 mm lefft",
        "move the cube to the right of the grey obstacle left by 5,08 cm",
        "move the cube nearest the gray obstacle left by 5.08 cm",
        "move the white cube 0.0508 m west please",
        CHATTER * 3 + "When you get a chance, could you move the white cube two inches left? Thanks so much.",
    ],
    ids=lambda text: text[:40],
)
def test_how_it_is_typed_does_not_change_the_goal(ask, instruction):
    assert ask(instruction, "inside") == "move(o5, by=[-5.08, 0])"


@pytest.mark.parametrize(
    "instruction",
    [
        f"{GO} without touching the blue cube.",
        f"Without touching the blue cube, {GO}",
        "Move the yellow cube, not touching the blue one, to the cross",
        f"{GO}; don\u2019t hit blue",
        f"Never disturb the blue cube. {GO}.",
        f"{GO} and make sure the blue cube doesn't move",
        f"{GO} but keep it away from the blue block",
        f"{GO}. The blue one is fragile.",
        f"{GO} without moving the cube in the middle",
        "Move the yellow cube around the blue cube to the cross",
    ],
)
def test_a_prohibition_is_kept_wherever_it_stands(ask, instruction):
    assert ask(instruction) == "move(o1, to=o4)\navoid(o2)"


def test_a_prohibition_takes_its_object_out_of_a_plural(ask):
    assert ask("Move the cubes to the cross, but don't touch the blue one") == "gather([o1, o3], at=o4)\navoid(o2)"


@pytest.mark.parametrize(
    ("ending", "clause"),
    [
        (" and don't go too fast", "don't go too fast"),
        (", then sing a song", "sing a song"),
        (" and juggle the others", "juggle the others"),
        (" twice", "twice"),
        (" unless the blue one is in the way", "unless the blue one"),
        (". Touching the blue cube would be bad.", "touching the blue cube would be bad"),
        (". You lose a point each time the blue cube is touched.", "blue cube is touched"),
        (". The blue cube is upside down, so flip it.", "flip it"),
        (". You must not go faster than a snail.", "must not go faster"),
        (" when I say go", "i say go"),
        (". I mean the green one.", "i mean the green one"),
        (". Use at most three pushes.", "at most three pushes"),
        (". \u4e0d\u8981\u78b0\u84dd\u8272", "\u4e0d\u8981\u78b0\u84dd\u8272"),
    ],
)
def test_a_clause_that_cannot_be_expressed_is_named_and_never_dropped(ask, ending, clause):
    error = refusal(ask, GO + ending)
    assert error.code == "not_understood" and clause in error.detail and "KEYPLAN_VLM_MODEL" in error.detail


@pytest.mark.parametrize(
    "instruction",
    [
        "Straighten the rope",
        "Move the purple cube left",
        "Move the tube to the cross",
        f"{GO} without touching the mug",
    ],
)
def test_an_absent_object_is_reported_with_what_is_in_view(ask, instruction):
    error = refusal(ask, instruction)
    assert error.code == "object_not_found"
    assert "In view: 1 yellow cube, 1 blue cube, 1 green cube, 1 red cross mark." in error.detail


def test_an_empty_table_has_nothing_to_push(seen):
    frame, scene = seen("three")
    empty = scene.model_copy(update={"objects": (), "keypoints": ()})
    for instruction in ("Move it left", "Gather everything", "Move the cube to the centre", "Move the red one up"):
        with pytest.raises(PlanError, match="In view: nothing") as caught:
            BuiltinInterpreter().interpret(frame, empty, instruction)
        assert caught.value.code == "object_not_found"


def test_a_singular_that_fits_several_objects_is_refused_with_them_listed(ask):
    error = refusal(ask, "Move the red cube to the centre", "mixed")
    assert error.code == "not_understood" and "o1 (red cube), o3 (red cube), o5 (red cube)" in error.detail


def test_a_colour_may_be_a_neighbour_of_the_one_seen(seen):
    frame, scene = seen("three")
    tape = scene["o4"].model_copy(update={"rgb": (238, 70, 85)})
    scene = scene.model_copy(update={"objects": (*scene.objects[:3], tape)})
    for color in ("pink", "red"):
        reading = BuiltinInterpreter().interpret(frame, scene, f"Move the yellow cube to the {color} cross")
        assert reading.specification == "move(o1, to=o4)"


@pytest.mark.parametrize(
    "piece", ["red ", "the cube and ", "the cube next to ", ", ", "don't ", "move it left then ", "5 "]
)
def test_a_long_repetitive_instruction_ends_in_a_goal_or_a_refusal(ask, piece):
    try:
        assert ask(("move " + piece * 1000)[:2000])
    except PlanError as error:
        assert error.code in ("not_understood", "object_not_found", "unreachable")


def test_the_avoid_field_takes_objects_areas_and_whole_prohibitions(seen):
    phrases = ["the blue cube", "GREEN block", "the left half", "stay 4 cm away from the cross"]
    blue, green, half, cross, margin = ground_avoid(*seen("three"), phrases)
    assert (blue, green, cross) == ("o2", "o3", "o4") and isinstance(half, Box) and isinstance(margin, Circle)
    assert margin.radius == pytest.approx(0.06, abs=0.003)
    assert ground_avoid(*seen("mixed"), ["the green cubes"]) == ("o2", "o4", "o6")
    for phrase, code in (("the rope", "object_not_found"), ("the cube", "not_understood"), ("?", "not_understood")):
        with pytest.raises(PlanError) as caught:
            ground_avoid(*seen("three"), [phrase])
        assert caught.value.code == code
