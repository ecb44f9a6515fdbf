"""Episodes: the closed loop, one frame a step."""

import logging
from typing import Annotated, Literal

from anyio import to_thread
from fastapi import APIRouter, File, Path, Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from keyplan.core.decode import decode_frame, robot_view
from keyplan.core.setup import Strict
from keyplan.core.wire import Episode, EpisodeRequest, Step
from keyplan.service import pictures
from keyplan.service.context import Served, Service
from keyplan.service.imports import importing
from keyplan.service.routes.common import (
    BYTES,
    ENDED,
    Cursor,
    Key,
    Limit,
    Wait,
    gives,
    picture_response,
    read_upload,
    takes,
)
from keyplan.service.store.ledger import JobId
from keyplan.service.store.records import Page
from keyplan.service.store.rows import digest

router = APIRouter(prefix="/episodes", tags=["episodes"])
log = logging.getLogger(__name__)
Number = Annotated[int, Path(ge=0, le=1_000_000)]
_PLANNING: dict[int | str, dict[str, object]] = {202: {"model": Step, "description": "Still planning"}}


class StepForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    image: UploadFile
    depth: UploadFile | None = None


class Cancellation(Strict):
    detail: str | None = Field(default=None, max_length=2000, description="Why; the episode's error then says so.")


def _with_model_version(service: Service, request: EpisodeRequest) -> EpisodeRequest:
    """Refuses an unknown model now, and records which version a bare name meant."""
    if request.model is None:
        return request
    with importing():
        from keyplan.dynamics.shelf import Shelf

    return request.model_copy(update={"model": Shelf(service.settings.data_dir).resolve(request.model)})


@router.post("", status_code=201, dependencies=takes("application/json"))
def create_episode(request: EpisodeRequest, service: Served, response: Response, key: Key = None) -> Episode:
    """The setup needs the camera with its pose, the workspace and the tool, unless `robot` supplies them."""
    episode_id = service.intake.repeated_episode(request, key)
    if episode_id is None:
        completed = _with_model_version(service, service.fleet.complete(request))
        robot_view(completed.setup)
        episode_id = service.intake.add_episode(request, completed, key, request.robot)
        log.info("episode %s was accepted", episode_id)
    if request.robot:
        service.signals.notify(request.robot)
    response.headers["Location"] = f"/v1/episodes/{episode_id}"
    return service.records.episode(episode_id)


@router.get("")
def list_episodes(service: Served, limit: Limit = 50, cursor: Cursor = None) -> Page[Episode]:
    """Newest first, without their steps."""
    return service.records.episodes(limit, cursor)


@router.get("/{episode_id}")
async def get_episode(
    episode_id: str,
    service: Served,
    wait: Wait = 0,
    first_step: Annotated[int, Query(ge=0, le=1_000_000, description="Leaves out the steps before it.")] = 0,
) -> Episode:
    """The whole record. With `wait`, it answers as soon as the episode ends."""
    return await service.signals.poll(
        episode_id, wait, lambda: service.records.episode(episode_id, first_step), lambda it: it.status in ENDED
    )


@router.post("/{episode_id}/cancel")
def cancel_episode(episode_id: str, service: Served, why: Cancellation | None = None) -> Episode:
    """No further push is planned. An episode that has ended stays as it is."""
    service.cancel("episode", episode_id, why.detail if why else None)
    return service.records.episode(episode_id)


@router.delete("/{episode_id}", status_code=204)
def delete_episode(episode_id: str, service: Served) -> None:
    """Ends the episode, and removes it with its frames."""
    service.delete("episode", episode_id)


@router.get("/{episode_id}/animation.gif", **gives("image/gif"))
async def get_episode_animation(episode_id: str, service: Served) -> Response:
    """The steps' previews in order."""
    gif = await to_thread.run_sync(pictures.animation, service.records, episode_id, limiter=service.drawing)
    return Response(gif, media_type="image/gif")


def _accept_step(service: Service, episode_id: str, n: int, form: StepForm) -> None:
    upload = read_upload(form.image, form.depth)
    fingerprint = digest(upload.image, upload.depth)
    if request := service.intake.expects_step(episode_id, n, fingerprint):
        frame = decode_frame(upload.image, upload.depth, request.setup)
        if service.intake.add_step(episode_id, n, upload, fingerprint):
            service.runner.submit(JobId("episode", episode_id, n), frame)
        if request.robot:
            service.fleet.heard(request.robot)


@router.get("/{episode_id}/steps/{n}", responses=_PLANNING)
async def get_step(episode_id: str, n: Number, service: Served, response: Response, wait: Wait = 0) -> Step:
    step = await service.signals.poll(
        episode_id, wait, lambda: service.records.step(episode_id, n), lambda step: step.status != "planning"
    )
    response.status_code = 202 if step.status == "planning" else 200
    return step


@router.put("/{episode_id}/steps/{n}", responses=_PLANNING, dependencies=takes("multipart/form-data"))
async def put_step(
    episode_id: str, n: Number, form: Annotated[StepForm, File()], service: Served, response: Response, wait: Wait = 0
) -> Step:
    """The table after push `n - 1`. The same frame again gives the first answer; another one is 409."""
    await to_thread.run_sync(_accept_step, service, episode_id, n, form, limiter=service.step_uploads)
    return await get_step(episode_id, n, service, response, wait)


@router.get("/{episode_id}/steps/{n}/preview.png", **gives("image/png"))
async def get_step_preview(episode_id: str, n: Number, service: Served) -> Response:
    """What was seen, the push and its predicted result, drawn on the frame."""
    png = await to_thread.run_sync(pictures.step_preview, service.records, episode_id, n, limiter=service.drawing)
    return Response(png, media_type="image/png")


@router.get("/{episode_id}/steps/{n}/picture.jpg", **gives("image/jpeg"))
async def get_step_picture(episode_id: str, n: Number, service: Served) -> Response:
    """The plain frame, upright and at most 1280 px long. `Upload-Size` is the size that pixels refer to."""
    return await to_thread.run_sync(
        lambda: picture_response(service.records.file("episode", episode_id, n, "image")), limiter=service.drawing
    )


@router.get("/{episode_id}/steps/{n}/{file}", **gives(BYTES))
def get_step_file(episode_id: str, n: Number, file: Literal["image", "depth"], service: Served) -> Response:
    """The file as it was sent."""
    return Response(service.records.file("episode", episode_id, n, file), media_type=BYTES)
