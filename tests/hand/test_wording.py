import random
from pathlib import Path

import pytest

from keyplan.core.errors import PlanError
from keyplan.grasping.hand.asking import ask
from keyplan.grasping.hand.clauses import tables, tools
from keyplan.grasping.hand.pieces import known_parts
from keyplan.grasping.hand.said import read
from keyplan.grasping.hand.wording import read_wish, wish_of
from keyplan.planners.language.endpoint import Endpoint, VlmSettings
from keyplan.simulation.tools.parts import KINDS, PARTS
from tests.language.fake_vlm import FakeVlm

LINES = Path(__file__).with_name("wordings.txt").read_text("utf-8").splitlines()
CASES = [line.replace("\\n", "\n").rsplit(" | ", 1) for line in LINES if not line.startswith("#")]


def summary(make, *arguments):
    """A part is shown by its likeliest meaning; "all the rest" by its word."""
    try:
        wish = make(*arguments)
    except PlanError as error:
        return error.code
    banned = [f"-{part.word if len(part.meanings) > 5 else part.meanings[0]}" for part in wish.forbidden]
    margin = [str(wish.margin)] if wish.margin else []
    return " ".join([wish.kind or "?", wish.wanted.meanings[0] if wish.wanted else "?", *banned, *margin])


@pytest.mark.parametrize(("text", "meant"), CASES)
def test_wordings(text, meant):
    assert summary(read_wish, text) == meant


def test_the_words_mean_the_generators_tools_and_parts():
    meanings = {meaning.rpartition(":")[2] for key in tables()["PIECE"] for meaning in key.split()}
    assert meanings == set(known_parts()) == set(PARTS) and set(tools()) <= set(KINDS)


def test_no_added_words_make_a_prohibition_vanish():
    rng = random.Random(0)
    words = [word for text, _ in CASES for word in text.split() if word.isalpha() and "claw" not in word]
    bans = ["don't touch the claw", "keep off the claw", "not by the claw", "the claw is off limits", "avoid the claw"]
    understood = 0
    for _ in range(150):
        pieces = [rng.choice(CASES)[0], " ".join(rng.sample(words, rng.randrange(3))), rng.choice(bans)]
        text = rng.choice([". ", ", ", " and ", "; "]).join(rng.sample(pieces, 3))
        try:
            wish = read_wish(text)
        except PlanError:
            continue
        understood += 1
        assert any("claw" in part.meanings for part in wish.forbidden), text
    assert understood > 30


@pytest.mark.parametrize("text", ["not the blade or " * 115, "take " + "the big red " * 160, "a, " * 660])
def test_the_longest_instructions_end_in_an_answer(text):
    assert summary(read_wish, text) in ("not_understood", "part_not_found")


def test_the_avoid_field_takes_parts_and_whole_prohibitions():
    assert summary(wish_of, read("hold the knife", ["blade", "keep off the tip"])) == "knife ? -blade -tip"
    assert summary(wish_of, read("hold the knife", ["the flange"])) == "part_not_found"
    assert summary(wish_of, read("hold the knife", ["hold the blade"])) == "not_understood"


def test_other_things_can_be_avoided_only_in_a_view():
    reading = read("hold the red knife without touching the table or the mug")
    assert (reading.thing, summary(wish_of, reading, True)) == ("the red knife", "knife ?")
    assert summary(wish_of, reading) == "part_not_found"


@pytest.mark.parametrize(
    ("replies", "meant"),
    [
        (['```json\n{"thing": "knife", "by": "handle", "not_by": ["tip"]}\n```'], "knife handle -tip -blade"),
        (["The handle.", '{"thing": "knife"}'], "knife ? -blade"),
        (['{"by": "blade"}'], "not_understood"),
        (['{"not_by": ["flange"]}'], "part_not_found"),
        (['{"by": "handle unless it is wet"}'], "vlm_invalid"),
        (["Cannot: it is a riddle."], "not_understood"),
    ],
)
def test_a_vlm_restates_what_is_unread_and_cannot_lift_a_ban(replies, meant):
    partial = read("Nimm das Messer am Griff. Don't touch the blade.")
    with FakeVlm(*replies) as vlm:
        endpoint = Endpoint(VlmSettings(model="fake", OPENAI_BASE_URL=vlm.url))
        assert partial.unread and summary(lambda: wish_of(ask(endpoint, partial)[0])) == meant
