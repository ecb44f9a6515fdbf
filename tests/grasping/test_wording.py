import pytest

from keyplan.core.errors import PlanError
from keyplan.grasping.knowledge import shipped_knowledge
from keyplan.grasping.wording import read


def summary(text, avoid=()):
    request = read(shipped_knowledge(), text, avoid)
    said = {name: getattr(request, name) for name in request.model_dump(exclude_defaults=True)}
    return " ".join(f"{k}={'+'.join(map(str, v)) if isinstance(v, list) else v}" for k, v in said.items())


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Knock in the nail", "action=knock target=nail"),
        ("could you hammer this nail in, please?", "action=knock target=nail"),
        ("drive the nail into the board", "action=knock target=nail not_with=board"),
        ("drive the screw in", "action=turn target=screw"),
        ("take the nail out", "action=pull target=nail"),
        ("get the nail out of the wall", "action=pull target=nail not_with=wall"),
        ("the bolt needs tightening", "action=turn target=bolt"),
        ("I need to slice some tomatoes", "action=cut target=tomato"),
        ("cut the apple in half", "action=cut target=apple"),
        ("cut a slice of bread", "action=cut target=bread"),
        ("use the wrench to knock in the nail", "action=knock target=nail tool=wrench"),
        ("pick up the knife and cut the bread", "action=cut target=bread tool=knife"),
        ("grab something to stir my coffee with", "action=stir target=coffee"),
        ("grasp the hammer for hammering", "action=knock tool=hammer"),
        ("clean the shoes with the big brush", "action=clean target=shoe tool=big brush"),
        ("which tool should I use to open the parcel?", "action=cut target=parcel"),
        ("pour from the bottle", "action=pour tool=bottle"),
        ("pour water into the mug", "action=pour target=water not_with=mug"),
        ("hand me the hammer", "tool=hammer hand_over=True"),
        ("hand over the hamer", "tool=hammer hand_over=True"),
        ("Pass the red screwdriver on the left to me.", "tool=left red screwdriver hand_over=True"),
        ("give me a pair of scissors, handle first", "tool=scissors hand_over=True"),
        ("hand me the spare knife", "tool=knife hand_over=True"),
        ("I need the pliers", "tool=pliers hand_over=True"),
        ("hand it to me", "hand_over=True"),
        ("give me something to cut the rope", "action=cut target=rope hand_over=True"),
        ("pick it up", ""),
        ("use the hammer", "tool=hammer by=handle"),
        ("hit the nail on the head", "action=knock target=nail"),
        ("lift the mug by its handle", "tool=mug by=handle"),
        ("grab the handle of the pan", "tool=pan by=handle"),
        ("grasp the hammer's head", "tool=hammer by=head"),
        ("hold the spoon by the bowl", "tool=spoon by=bowl"),
        ("hand me the knife, but not by the blade", "tool=knife hand_over=True not_by=blade"),
        ("pick up the knife without touching its sharp edge", "tool=knife not_by=sharp edge"),
        ("Take the mug. Don't grab it by the handle or the rim!", "tool=mug not_by=handle+rim"),
        ("hold the knife by the handle, keep off the blade", "tool=knife by=handle not_by=blade"),
        ("pick up the hammer and leave the handle free", "tool=hammer not_by=handle"),
        ("pick up the knife. The blade is sharp, so don't touch it", "tool=knife not_by=blade"),
        ("bring me the pliers, and don't hold them by the handles", "tool=pliers hand_over=True not_by=handle"),
        ("pass me the screwdriver so I can take the handle", "tool=screwdriver hand_over=True not_by=handle"),
        ("knock in the nail with anything but the hammer", "action=knock target=nail not_with=hammer"),
        ("knock in the nail, don't use the hammer", "action=knock target=nail not_with=hammer"),
        ("knock in the nail without the hammer", "action=knock target=nail not_with=hammer"),
        ("cut the bread without touching the mug", "action=cut target=bread avoid=mug"),
        ("what can I do with the hammer?", "tool=hammer question=action"),
        ("what can the hammer do to the nail", "target=nail tool=hammer question=action"),
        ("what can I cut with the saw?", "action=cut tool=saw question=target"),
        ("what is the wrench for", "tool=wrench question=action"),
    ],
)
def test_wordings(text, meant):
    assert summary(text) == meant


def test_the_avoid_field_takes_parts_and_things():
    assert summary("pick up the knife", ["the blade", "the blue mug"]) == "tool=knife not_by=blade avoid=blue mug"


@pytest.mark.parametrize(
    "text",
    [
        "sing a song",
        "?!",
        "do not pick up the knife",
        "don't cut the bread",
        "never hand me the knife",
        "pick up the knife, not by the flange",
        "pick up the knife unless it is hot",
        "pick up the hammer and the knife",
        "cut the bread and stir the soup",
        "open the door",
        "hit me",
        "cut my finger",
        "\u628a\u9524\u5b50\u7ed9\u6211",
        "take " + "the big red " * 160,
        "not " + "a b or " * 280,
    ],
)
def test_what_is_unclear_is_refused(text):
    with pytest.raises(PlanError) as refusal:
        summary(text)
    assert refusal.value.code == "not_understood"
