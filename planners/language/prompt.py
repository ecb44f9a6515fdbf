"""The request to a VLM. The rules are the system message, and all about this table is in the last message."""

import base64
from collections.abc import Sequence
from importlib.resources import files

from openai.types.chat import ChatCompletionMessageParam, ChatCompletionUserMessageParam

from keyplan.prompt_library.library import Example

RULES = files(__package__).joinpath("rules.txt").read_text("utf-8")
QUOTED_REPLY = 1500


def question(scene_text: str, instruction: str, note: str = "") -> str:
    return f"{scene_text}\n\nInstruction: {instruction}" + (f"\n\nSo far: {note}" if note else "")


def repair(asked: str, reply: str, fault: str) -> str:
    """The whole question again, since a server with a short context keeps no earlier message."""
    return (
        f"{asked}\n\nYour last answer was:\n{reply[-QUOTED_REPLY:]}\n\n"
        f"It was rejected. {fault}\nWrite the whole answer again, corrected."
    )


def messages(examples: Sequence[tuple[Example, bytes]], asked: str, picture: bytes) -> list[ChatCompletionMessageParam]:
    """`examples` come best first, and are sent best last: the oldest messages are the first to be dropped."""
    turns: list[ChatCompletionMessageParam] = [{"role": "system", "content": RULES}]
    for example, shown in reversed(examples):
        turns.append(_user(question(example.scene, example.instruction), shown))
        turns.append({"role": "assistant", "content": example.specification})
    return [*turns, _user(asked, picture)]


def _user(text: str, jpeg: bytes) -> ChatCompletionUserMessageParam:
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return {
        "role": "user",
        "content": [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": text}],
    }
