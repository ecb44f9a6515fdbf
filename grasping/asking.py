"""The VLM's reading of a grasping instruction. It only fills in the request; the embedding still picks the grasp."""

import base64
import re
import time
from collections.abc import Sequence

from openai.types.chat import ChatCompletionMessageParam
from PIL import Image
from pydantic import ValidationError

from keyplan.core.errors import PlanError
from keyplan.core.validation import explain
from keyplan.core.wire import Exchange
from keyplan.grasping.knowledge import HAND_OVER, LIFT, Knowledge
from keyplan.grasping.request import Request
from keyplan.grasping.things import Thing
from keyplan.planners.language.endpoint import Endpoint
from keyplan.planners.language.prompt import repair
from keyplan.planners.language.vlm import PICTURE_SIDE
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
    endpoint: Endpoint, knowledge: Knowledge, picture: Image.Image, things: Sequence[Thing], instruction: str
) -> tuple[Request, Exchange]:
    """A faulty reply gets one request for repair."""
    actions = [action for action in knowledge.actions if action not in (LIFT, HAND_OVER)]
    targets = dict.fromkeys(row.target for row in knowledge.triplets if row.target in knowledge.kinds)
    rules = RULES.format(actions=", ".join(actions), targets=", ".join(targets))
    asked = text = f"In view: {', '.join(f'{t.id} ({t.color} {t.name})' for t in things)}.\nInstruction: {instruction}"
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg(picture, PICTURE_SIDE, 90)).decode()}"
    deadline = time.monotonic() + endpoint.settings.timeout
    while True:
        messages: list[ChatCompletionMessageParam] = [
            {"role": "system", "content": rules},
            {
                "role": "user",
                "content": [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": text}],
            },
        ]
        reply = endpoint.ask(messages, deadline)
        try:
            request = _request(reply.text, actions, [thing.id for thing in things])
        except ValueError as error:
            fault = explain(error.errors()) if isinstance(error, ValidationError) else str(error)
            if text != asked:
                detail = f"The VLM's reply is not a valid request, even after being asked to repair it. {fault}"
                raise PlanError("vlm_invalid", detail) from None
            text = repair(asked, reply.text, fault)
        else:
            counts = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
            return request, Exchange.model_validate({"prompt": f"{rules}\n{text}", "reply": reply.text} | counts)


def _request(reply: str, actions: list[str], ids: list[str]) -> Request:
    if reply.strip().lower().startswith("cannot"):
        raise PlanError("not_understood", f"The VLM could not make a grasp of the instruction. {reply.strip()[:300]}")
    request = Request.model_validate_json(re.sub(r"^[^{]*|(?<=\})[^}]*$", "", reply))
    named = [request.tool, request.target, *request.avoid, *request.not_with]
    if request.action not in (None, *actions):
        raise ValueError(f"The action must be one of: {', '.join(actions)}.")
    if any(thing and thing.id and thing.id not in ids for thing in named):
        raise ValueError(f"An id must be one of: {', '.join(ids)}.")
    if not (request.action or request.tool) or (request.question == "target" and not request.action):
        raise ValueError("It needs an action or a tool; a question for the target needs both.")
    return request
