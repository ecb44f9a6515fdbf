"""Asking a VLM to restate an instruction as JSON, for the planners whose requests are not in the goal language."""

import re
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from openai.types.chat import ChatCompletionContentPartParam, ChatCompletionMessageParam
from pydantic import ValidationError

from keyplan.core.errors import PlanError
from keyplan.core.validation import explain
from keyplan.core.wire import Exchange
from keyplan.planners.language.endpoint import Endpoint
from keyplan.planners.language.prompt import repair

T = TypeVar("T")


def restate(
    endpoint: Endpoint,
    rules: str,
    asked: str,
    parse: Callable[[str], T],
    pictures: Sequence[ChatCompletionContentPartParam] = (),
) -> tuple[T, Exchange]:
    """`parse` is given the reply's JSON. If it raises ValueError, the VLM gets one request for repair."""
    text, deadline = asked, time.monotonic() + endpoint.settings.timeout
    while True:
        messages: list[ChatCompletionMessageParam] = [
            {"role": "system", "content": rules},
            {"role": "user", "content": [*pictures, {"type": "text", "text": text}]},
        ]
        reply = endpoint.ask(messages, deadline)
        if reply.text.strip().lower().startswith("cannot"):
            detail = f"The VLM could not make a grasp of the instruction. {reply.text.strip()[:300]}"
            raise PlanError("not_understood", detail)
        try:
            request = parse(re.sub(r"^[^{]*|(?<=\})[^}]*$", "", reply.text))
        except ValueError as error:
            fault = explain(error.errors()) if isinstance(error, ValidationError) else str(error)
            if text != asked:
                detail = f"The VLM's reply is not a valid request, even after being asked to repair it. {fault}"
                raise PlanError("vlm_invalid", detail) from None
            text = repair(asked, reply.text, fault)
        else:
            counts = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
            return request, Exchange.model_validate({"prompt": f"{rules}\n{text}", "reply": reply.text} | counts)
