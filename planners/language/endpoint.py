"""One Chat Completions call to any OpenAI-compatible server, within a deadline that covers its retries."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import openai
from openai.types.chat import ChatCompletion, ChatCompletionMessageParam
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from keyplan.core.errors import PlanError

ATTEMPTS = 3
FIRST_PAUSE_S = 0.5
_BILLING = re.compile("quota|billing|credit|spend_limit|usage_limit")
_TOO_LONG = re.compile(r"context|too (long|large|many)|at most \d+ image|maximum.*(tokens|length)", re.IGNORECASE)


class VlmSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KEYPLAN_VLM_", env_ignore_empty=True, str_strip_whitespace=True)

    model: str
    timeout: float = Field(default=90.0, gt=0, allow_inf_nan=False)
    examples: int = Field(default=3, ge=0, le=16)
    options: dict[str, Any] = {}
    """Further fields of the request's body, such as `temperature`: servers differ in which they accept."""
    base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL", pattern="^https?://")
    api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class TooLong(PlanError):
    """The server's context, or its limit on pictures, is too small for the request."""


class Endpoint:
    def __init__(self, settings: VlmSettings) -> None:
        self.settings = settings
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""

    def ask(self, messages: list[ChatCompletionMessageParam], deadline: float) -> Reply:
        """`deadline` is on `time.monotonic`. The call has its own thread, in case the caller's runs an event loop."""
        if not (self._key or self.settings.base_url):
            raise _unavailable("KEYPLAN_VLM_MODEL is set, but neither OPENAI_API_KEY nor OPENAI_BASE_URL is.")
        with ThreadPoolExecutor(1) as thread:
            return self._reply(thread.submit(asyncio.run, self._within(messages, deadline)).result())

    async def _within(self, messages: list[ChatCompletionMessageParam], deadline: float) -> object:
        """The client's own timeout is per read, which a server that trickles never reaches."""
        client = openai.AsyncOpenAI(
            base_url=self.settings.base_url, api_key=self._key or "none", max_retries=0, timeout=None
        )
        try:
            async with client, asyncio.timeout(deadline - time.monotonic()):
                return await self._retrying(client, messages, deadline)
        except TimeoutError:
            raise _unavailable(
                f"The VLM did not answer within {self.settings.timeout:g} s. Try again, or raise KEYPLAN_VLM_TIMEOUT."
            ) from None
        except ValueError:
            raise _unavailable("The VLM's answer is not valid JSON, or OPENAI_API_KEY holds odd characters.") from None

    async def _retrying(
        self, client: openai.AsyncOpenAI, messages: list[ChatCompletionMessageParam], deadline: float
    ) -> object:
        attempt = 0
        while True:
            try:
                return await client.chat.completions.create(
                    model=self.settings.model, messages=messages, extra_body=self.settings.options
                )
            except openai.APIError as error:
                pause = _pause(error, attempt)
                attempt += 1
                if pause is None or attempt == ATTEMPTS or time.monotonic() + pause >= deadline:
                    raise self._failure(error) from None
                await asyncio.sleep(pause)

    def _failure(self, error: openai.APIError) -> PlanError:
        if not isinstance(error, openai.APIStatusError):
            return _unavailable(f"The VLM at {error.request.url.host} cannot be reached. Check OPENAI_BASE_URL.")
        status = error.status_code
        if status in (401, 403):
            return _unavailable(f"The VLM's server refused the key (HTTP {status}). Check OPENAI_API_KEY.")
        message = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        said = f"(HTTP {status}: {self._quoted(message)})"
        if _is_billing(error):
            return _unavailable(f"The VLM's account is out of quota or credit {said}. Check its billing.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(str(error.body))):
            return TooLong(
                "vlm_unavailable", f"The request does not fit the VLM's context {said}. Give it a longer one."
            )
        remedy = "Try again later" if status == 429 or status >= 500 else "Check KEYPLAN_VLM_MODEL and OPENAI_BASE_URL"
        return _unavailable(
            f"The VLM's server {'is over its rate limit' if status == 429 else 'failed'} {said}. {remedy}."
        )

    def _scrubbed(self, text: str) -> str:
        """A short key is a keyless server's stand-in, and may be part of any word."""
        text = text.encode(errors="replace").decode().replace("\0", "")
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _quoted(self, said: object) -> str:
        return " ".join(self._scrubbed(str(said or "no detail")).split())[:300]

    def _reply(self, answer: object) -> Reply:
        """The client checks nothing in an answer with status 200."""
        choices = answer.choices if isinstance(answer, ChatCompletion) else None
        message = getattr(choices[0], "message", None) if choices and isinstance(choices, list) else None
        if not choices or message is None:
            said = self._quoted(getattr(answer, "error", answer))[:120]
            raise _unavailable(
                f"The server's answer is not a chat completion ({said}). "
                "Check that OPENAI_BASE_URL names the API, which usually ends in /v1."
            )
        content, reason = getattr(message, "content", None), choices[0].finish_reason
        if (refusal := getattr(message, "refusal", None)) or reason == "content_filter":
            raise PlanError("vlm_invalid", f"The VLM refused: {self._quoted(refusal or 'content filter')}")
        if reason == "length":
            raise PlanError(
                "vlm_invalid", "The VLM's reply was cut off (finish_reason length). Raise its limit on output."
            )
        if not isinstance(content, str) or not content.strip():
            raise PlanError("vlm_invalid", "The VLM's reply is empty: it has no text content.")
        counts = (
            getattr(getattr(answer, "usage", None), name, None) for name in ("prompt_tokens", "completion_tokens")
        )
        return Reply(self._scrubbed(content), *(count if isinstance(count, int) else None for count in counts))


def _unavailable(detail: str) -> PlanError:
    return PlanError("vlm_unavailable", detail)


def _is_billing(error: openai.APIStatusError) -> bool:
    return error.status_code == 402 or bool(_BILLING.search(f"{error.type} {error.code}"))


def _pause(error: openai.APIError, attempt: int) -> float | None:
    """Seconds to wait before trying again; None where that cannot help."""
    backoff: float = FIRST_PAUSE_S * 2**attempt
    if not isinstance(error, openai.APIStatusError):
        return backoff
    if _is_billing(error) or not (error.status_code in (408, 409, 429) or error.status_code >= 500):
        return None
    asked = error.response.headers.get("retry-after", "")
    return float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else backoff
