"""The VLM's restatement of an instruction that the built-in reader cannot read. It is sent words, and no shape."""

from pydantic import Field

from keyplan.core.setup import Strict
from keyplan.core.wire import Exchange
from keyplan.grasping.hand.pieces import known_parts
from keyplan.grasping.hand.said import Reading, read
from keyplan.planners.language.endpoint import Endpoint
from keyplan.planners.language.restating import restate

RULES = """\
A robot hand is to hold one thing. Restate the user's instruction as one JSON object, in English, and write nothing \
else. Leave out the fields that do not apply.
- "thing": what is to be held, such as "red mug", only if the user says what.
- "by": the part to hold, only if the user says or clearly implies which.
- "not_by": a list of every part that must not be touched. Never leave one out.
Parts are: {parts}. If the user means a part that is none of these, use the user's own word for it.
Example: {{"thing": "knife", "by": "handle", "not_by": ["blade"]}}
If the instruction cannot be restated so, answer: Cannot, and then the reason.
"""


class _Restated(Strict):
    thing: str | None = Field(default=None, max_length=80)
    by: str | None = Field(default=None, max_length=80)
    not_by: list[str] = Field(default=[], max_length=16)


def ask(endpoint: Endpoint, partial: Reading) -> tuple[Reading, Exchange]:
    """Whatever the `partial` reading found to be ruled out stays so, though the VLM leave it out."""

    def parse(reply: str) -> Reading:
        said = _Restated.model_validate_json(reply)
        hold = f"hold the {said.thing or 'thing'}" + (f" by the {said.by}" if said.by else "")
        reading = read(hold, [f"the {part[:80]}" for part in said.not_by])
        if reading.unread:
            raise ValueError("Each value must be a plain name of one to three words, with no article.")
        return reading

    rules = RULES.format(parts=", ".join(known_parts()))
    reading, exchange = restate(endpoint, rules, f"Instruction: {partial.instruction}", parse)
    reading.keep_bans(partial)
    return reading, exchange
