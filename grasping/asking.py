"""The VLM's reading of a grasping instruction. It only fills in the request; the embedding still picks the grasp."""

import base64
import functools
from collections.abc import Sequence

from PIL import Image

from keyplan.core.wire import Exchange
from keyplan.grasping.knowledge import HAND_OVER, LIFT, Knowledge
from keyplan.grasping.request import Request
from keyplan.grasping.things import Thing
from keyplan.planners.language.endpoint import Endpoint
from keyplan.planners.language.restating import restate
from keyplan.planners.language.vlm import PICTURE_SIDE, read_settings
from keyplan.prompt_library.library import jpeg

RULES = """\
A robot with a parallel gripper is to grasp one of the things in the picture. Restate the user's instruction as \
one JSON object, and write nothing else. Leave out the fields that do not apply.
- "action": what the tool will be used for, one of: {actions}. Omit it if a thing is only picked up or handed over.
- "target": what the action is done to. Its noun is the nearest of: {targets}.
- "tool": the thing to grasp, only if the user says which.
- "hand_over": true if the thing is to be given to a person.
- "by": the part to grasp, only if the user says which. "not_by": a list of parts that must not be touched.
- "avoid": a list of things in view that must not be touched. "not_with": a list of things that must not be the tool.
- "question": "action" if the user asks what the tool can do, "target" if the user asks what it can act on.
A thing is {{"id": "o2"}} if it is in the picture, or else {{"noun": "nail"}}.
Example: {{"action": "cut", "target": {{"noun": "bread"}}, "not_by": ["blade"]}}
If the instruction cannot be restated so, answer: Cannot, and then the reason.
"""


def ask(
    knowledge: Knowledge, picture: Image.Image, things: Sequence[Thing], instruction: str
) -> tuple[Request, Exchange, str]:
    """The request, what was said, and the VLM's name."""
    actions = [action for action in knowledge.actions if action not in (LIFT, HAND_OVER)]
    targets = dict.fromkeys(row.target for row in knowledge.triplets if row.target in knowledge.kinds)
    rules = RULES.format(actions=", ".join(actions), targets=", ".join(targets))
    asked = f"In view: {', '.join(f'{t.id} ({t.color} {t.name})' for t in things)}.\nInstruction: {instruction}"
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture, PICTURE_SIDE, 90)).decode()}"
    endpoint, parse = Endpoint(read_settings()), functools.partial(_request, actions, [thing.id for thing in things])
    request, exchange = restate(endpoint, rules, asked, parse, [{"type": "image_url", "image_url": {"url": url}}])
    return request, exchange, endpoint.settings.model


def _request(actions: list[str], ids: list[str], reply: str) -> Request:
    request = Request.model_validate_json(reply)
    named = [request.tool, request.target, *request.avoid, *request.not_with]
    if request.action not in (None, *actions):
        raise ValueError(f"The action must be one of: {', '.join(actions)}.")
    if any(thing and thing.id and thing.id not in ids for thing in named):
        raise ValueError(f"An id must be one of: {', '.join(ids)}.")
    if not (request.action or request.tool) or (request.question == "target" and not request.action):
        raise ValueError("It needs an action or a tool; a question for the target needs both.")
    return request
