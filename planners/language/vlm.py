"""The VLM interpreter: examples, a labelled picture and the instruction go out; a specification comes back."""

import time
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError
from pydantic_settings import SettingsError

from keyplan.core.errors import KeyplanError, PlanError
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.core.wire import Exchange
from keyplan.perception.clip import REPO, load_clip
from keyplan.perception.labelling import labelled_picture
from keyplan.planners.language import prompt
from keyplan.planners.language.description import describe
from keyplan.planners.language.endpoint import Endpoint, Reply, TooLong, VlmSettings
from keyplan.planners.language.interpreter import Interpretation
from keyplan.planners.language.parser import parse, tidy
from keyplan.planners.language.statements import SpecificationError
from keyplan.prompt_library.library import Example, Library, jpeg
from keyplan.prompt_library.retrieval import Retriever

PICTURE_SIDE = 1024


def read_settings() -> VlmSettings:
    try:
        return VlmSettings()  # type: ignore[call-arg]
    except SettingsError:
        problem = "KEYPLAN_VLM_OPTIONS: it must be a JSON object"
    except ValidationError as error:
        first = error.errors()[0]
        setting = str(first["loc"][0])
        problem = f"{setting if setting.isupper() else 'KEYPLAN_VLM_' + setting.upper()}: {first['msg']}"
    raise KeyplanError("invalid_setting", f"Mend the setting {problem}.")


class VlmInterpreter:
    """A faulty reply gets one request for repair. It never falls back on the built-in interpreter."""

    remote = True

    def __init__(self, endpoint: Endpoint, data_dir: Path) -> None:
        self.name, self._endpoint = endpoint.settings.model, endpoint
        self._retriever = Retriever(Library(data_dir), load_clip, data_dir / "embeddings" / REPO.rpartition("/")[2])

    def interpret(self, frame: Frame, scene: Scene, instruction: str, note: str = "") -> Interpretation:
        picture, settings = labelled_picture(frame, scene), self._endpoint.settings
        examples = self._retriever.top(picture, instruction, settings.examples)
        asked = text = prompt.question(describe(scene), instruction, note)
        shown, deadline = jpeg(picture, PICTURE_SIDE, quality=90), time.monotonic() + settings.timeout
        replies: list[Reply] = []
        while True:
            try:
                replies.append(self._endpoint.ask(prompt.messages(examples, text, shown), deadline))
                goal = parse(replies[-1].text, scene)
                return Interpretation(goal, tidy(replies[-1].text), _exchange(text, replies, examples))
            except TooLong:
                if not examples:
                    raise
                examples = []
            except SpecificationError as fault:
                if len(replies) > 1:
                    detail = f"The VLM's reply is not a valid goal, even after a request to repair it. {fault.detail}"
                    raise PlanError("vlm_invalid", detail) from None
                text = prompt.repair(asked, replies[0].text, fault.detail)


def _exchange(asked: str, replies: Sequence[Reply], examples: Sequence[tuple[Example, bytes]]) -> Exchange:
    """Tokens are summed over the request and its repair."""
    return Exchange(
        prompt=f"{prompt.RULES}\n{asked}",
        reply=replies[-1].text,
        examples=[example.name for example, _ in examples],
        prompt_tokens=sum(reply.prompt_tokens or 0 for reply in replies) or None,
        completion_tokens=sum(reply.completion_tokens or 0 for reply in replies) or None,
    )
