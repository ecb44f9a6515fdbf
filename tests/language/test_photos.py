"""Words that need the picture, on real photos with real perception."""

import pytest

from keyplan.core.decode import decode_frame
from keyplan.core.errors import PlanError
from keyplan.core.setup import Setup
from keyplan.perception.perceiver import Perceiver
from keyplan.planners.language.interpreter import BuiltinInterpreter


def asker(path):
    frame = decode_frame(path.read_bytes(), None, Setup())
    scene = Perceiver().perceive(frame)
    return scene, lambda instruction: BuiltinInterpreter().interpret(frame, scene, instruction).goal.stages[0][0]


def test_chessmen_are_told_from_other_things_and_sorted_by_shade(photos):
    scene, ask = asker(photos / "chessmen.jpg")
    for instruction in ("Sort the chessmen into light and dark", "Separate the white chess pieces from the black ones"):
        light, dark = ([sum(scene[name].rgb) for name in group] for group in ask(instruction).groups)
        assert (len(light), len(dark)) == (4, 4) and min(light) > max(dark)
    with pytest.raises(PlanError, match="Nothing in view fits"):
        ask("Move the screwdriver to the centre")


def test_a_letter_is_read(photos):
    scene, ask = asker(photos / "t-and-letter.png")
    for place in ("the red letter", "the N"):
        clause = ask(f"Move the T to the right of {place}")
        assert (scene[clause.objects[0]].kind, scene[clause.other].kind, clause.side) == ("t_block", "mark", "right")
    with pytest.raises(PlanError, match="Nothing in view fits"):
        ask("Move the T to the right of the letter M")
