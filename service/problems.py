"""Every refusal as `application/problem+json` (RFC 9457)."""

import errno
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from keyplan.core.errors import InputError, KeyplanError
from keyplan.core.validation import explain
from keyplan.service.refusals import Refusal, disk_full

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str = Field(description="The cause and the remedy.")
    next_step: int | None = Field(default=None, description="On a step's 409: the step that the episode expects.")


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, description in {
        "4XX": "Refused",
        "501": "A package is missing",
        "503": "Try again later",
        "507": "The disk is full",
    }.items()
}


def problem(error: InputError) -> Response:
    body = Problem(title=HTTPStatus(error.status).phrase, status=error.status, code=error.code, detail=error.detail)
    headers = {}
    if isinstance(error, Refusal):
        body.next_step, headers = error.next_step, error.headers
    return Response(body.model_dump_json(exclude_none=True), error.status, headers, MEDIA_TYPE)


def _invalid(error: RequestValidationError) -> InputError:
    faults = [{**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors()]
    return InputError("invalid_request", f"The request is not valid: {explain(faults)}.")


def _from_http(request: Request, error: HTTPException) -> InputError:
    cause = error.__cause__
    if isinstance(cause, InputError):
        return cause
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return disk_full("The temporary folder")
    if error.status_code == 400:
        return InputError("invalid_request", f"The body cannot be read: {str(error.detail).rstrip('.')}.")
    status = HTTPStatus(error.status_code)
    detail = f"{status.phrase}: {request.method} {request.url.path[:200]}. The routes are listed at /docs."
    return Refusal(status.name.lower(), detail, status.value, headers=dict(error.headers or {}))


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case InputError():
            return problem(error)
        case KeyplanError():
            return problem(InputError(error.code, error.detail, 409))
        case RequestValidationError():
            return problem(_invalid(error))
        case HTTPException():
            return problem(_from_http(request, error))
    return problem(InputError("internal", "The server met a fault of its own; its log has the details.", 500))


def install(app: FastAPI) -> None:
    for kind in (KeyplanError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
