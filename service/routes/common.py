"""Parameters and answers that several routes share."""

from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response, UploadFile

from keyplan.core.errors import InputError
from keyplan.service.pictures import stored_picture
from keyplan.service.settings import MAX_WAIT_SECONDS
from keyplan.service.store.intake import Upload

Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the answer until it is final.")]
Limit = Annotated[int, Query(ge=1, le=200)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$", description="`next` from the previous page.")]
Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=255, description="Makes a repeat harmless.")]
ENDED = ("succeeded", "failed", "cancelled")
BYTES = "application/octet-stream"


def takes(media_type: str) -> list[Any]:
    """A route's `dependencies`, which answer 415 to a body of another type."""

    async def check(request: Request) -> None:
        if not request.headers.get("content-type", "").lower().startswith(media_type):
            raise InputError("unsupported_media_type", f"Send the body with Content-Type: {media_type}.", 415)

    return [Depends(check)]


def gives(media_type: str) -> dict[str, Any]:
    """A route's options, for one that answers with a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def sent(file: UploadFile | None) -> bool:
    """A browser sends a file field that was left empty as a nameless, empty file."""
    return bool(file and (file.size or file.filename))


def read_upload(image: UploadFile, depth: UploadFile | None) -> Upload:
    return Upload(image.file.read(), depth.file.read() if depth and sent(depth) else None)


def picture_response(image: bytes) -> Response:
    jpeg, (width, height) = stored_picture(image)
    return Response(jpeg, headers={"Upload-Size": f"{width}x{height}"}, media_type="image/jpeg")
