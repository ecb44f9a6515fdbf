"""One kept-alive HTTP connection to the server, with its refusals turned into errors."""

import os
import random
import time
from collections.abc import Iterator
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from keyplan.core.errors import InputError, KeyplanError
from keyplan.core.validation import explain
from keyplan.core.wire import Failure

Model = TypeVar("Model", bound=BaseModel)
TIMEOUT_S = 30.0
TRY_LATER = (429, 502, 503, 504)


class LinkError(KeyplanError):
    """No answer, or "try later". The request may or may not have taken effect."""

    retry_after = 0.0


def back_off() -> Iterator[float]:
    """Seconds to wait between tries: doubling to five, with jitter so that robots do not return all at once."""
    delay = 0.1
    while True:
        yield delay * random.uniform(0.7, 1.0)
        delay = min(2 * delay, 5.0)


class Link:
    def __init__(self, url: str, api_key: str | None, patience: float, transport: httpx.BaseTransport | None) -> None:
        address = _address(url)
        key = (os.environ.get("KEYPLAN_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(
                "invalid_key", "The API key holds a line break or a character outside ASCII; copy it again."
            )
        self.url = str(address.copy_with(userinfo=b""))
        self.patience = patience
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
            limits=httpx.Limits(keepalive_expiry=60),
            transport=transport,
        )

    def close(self) -> None:
        self._http.close()

    def send(self, method: str, path: str, *, wait: float = 0, retry: bool = True, **request: Any) -> httpx.Response:
        """Every request of the API may be repeated, so a LinkError is retried until the patience runs out."""
        if wait:
            request["params"] = request.get("params", {}) | {"wait": wait}
        deadline = time.monotonic() + (self.patience if retry else 0)
        delays = back_off()
        while True:
            try:
                return self._once(method, path, timeout=httpx.Timeout(TIMEOUT_S + wait, connect=5), **request)
            except LinkError as error:
                delay = max(next(delays), error.retry_after)
                if time.monotonic() + delay > deadline:
                    raise
                time.sleep(delay)

    def ask(self, model: type[Model], method: str, path: str, **request: Any) -> Model:
        try:
            return model.model_validate_json(self.send(method, path, **request).content)
        except ValidationError as error:
            detail = f"{self.url} does not answer as a keyplan server does: {explain(error.errors())}."
            raise KeyplanError("bad_answer", detail) from None

    def _once(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **request)
        except httpx.RequestError as error:
            raise LinkError(
                "server_unreachable",
                f"{self.url} did not answer ({error or type(error).__name__}). "
                "Check the address, and that `keyplan serve` is running there.",
            ) from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    def _refusal(self, response: httpx.Response) -> KeyplanError:
        status = response.status_code
        try:
            problem = Failure.model_validate_json(response.content)
        except ValidationError:
            problem = Failure(code="bad_answer", detail=f"{self.url} answered HTTP {status}, and not as keyplan does.")
        if status not in TRY_LATER:
            return InputError(problem.code, problem.detail, status)
        error = LinkError(problem.code, problem.detail)
        if (seconds := response.headers.get("Retry-After", "")).isdecimal():
            error.retry_after = float(seconds)
        return error


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host:
            return address
    except httpx.InvalidURL:
        pass
    raise InputError("invalid_url", "The server's address is not a URL such as http://127.0.0.1:8000.")
