"""Plans: one picture in, pushes out."""

import logging
from abc import abstractmethod
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, File, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from keyplan.core.decode import decode_frame, parse_setup
from keyplan.core.validation import parse_json, validate
from keyplan.core.wire import GraspTask, HandTask, Plan, Task
from keyplan.service.context import Served, Service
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
from keyplan.service.settings import MAX_JSON_BYTES
from keyplan.service.store.intake import ShapeUpload, Upload
from keyplan.service.store.ledger import JobId
from keyplan.service.store.records import Page

router = APIRouter(prefix="/plans", tags=["plans"])
log = logging.getLogger(__name__)


class PictureForm(BaseModel):
    """An unknown field is refused, since a misspelt `avoid` would otherwise be ignored."""

    model_config = ConfigDict(extra="forbid")

    image: UploadFile = Field(description="JPEG, PNG, WebP, TIFF or BMP.")
    instruction: str | None = Field(default=None, description="At most 2,000 characters.")
    depth: UploadFile | None = Field(default=None, description="16-bit PNG or TIFF, or `.npy`.")
    setup: str | UploadFile | None = Field(default=None, description="JSON: the camera, workspace and tool.")
    avoid: list[str] = Field(default=[], description='Not to be touched: "the blue cube". Repeatable.')
    seed: int = 0

    def task_fields(self) -> dict[str, Any]:
        fields = self.model_dump(include={"instruction", "tolerance", "seed"})
        fields["avoid"] = [phrase for phrase in self.avoid if phrase.strip()]
        if setup := content(self.setup):
            fields["setup"] = parse_setup(setup)
        return fields

    @abstractmethod
    def task(self) -> Task: ...

    def upload(self, task: Task) -> Upload | ShapeUpload:
        """Refused unless it can be worked on."""
        upload = read_upload(self.image, self.depth)
        decode_frame(upload.image, upload.depth, task.setup)
        return upload


class PlanForm(PictureForm):
    targets: str | UploadFile | None = Field(default=None, description="JSON, in place of an instruction.")
    tolerance: float | None = Field(default=None, description="Metres within which a target holds.")

    def task(self) -> Task:
        fields = self.task_fields()
        if targets := content(self.targets):
            fields["targets"] = parse_json(targets, "The targets field", "invalid_request")
        return validate(Task, fields, "The request", "invalid_request")


def content(field: str | UploadFile | None) -> str | bytes | None:
    return field if field is None or isinstance(field, str) else field.file.read(MAX_JSON_BYTES + 1)


def _read(service: Service, plan_id: str) -> Plan:
    stage = service.runner.stage(JobId("plan", plan_id))
    plan = service.records.plan(plan_id)
    plan.stage = stage if plan.status == "running" else None
    return plan


def accept(service: Service, form: PictureForm, response: Response, key: str | None) -> Plan:
    task = form.task()
    service.intake.check_room_for_plan(key)
    plan_id, new = service.intake.add_plan(task, form.upload(task), key)
    plan = _read(service, plan_id)
    if new:
        log.info("plan %s was accepted", plan_id)
        service.runner.submit(JobId("plan", plan_id))
    response.headers["Location"] = f"/v1/plans/{plan.id}"
    return plan


@router.post("", status_code=202, dependencies=takes("multipart/form-data"))
async def create_plan(form: Annotated[PlanForm, File()], service: Served, response: Response, key: Key = None) -> Plan:
    """Answers once the plan is stored. From then on it runs to its end, across a crash too."""
    return await to_thread.run_sync(accept, service, form, response, key, limiter=service.plan_uploads)


@router.get("")
def list_plans(service: Served, limit: Limit = 50, cursor: Cursor = None) -> Page[Plan]:
    """Newest first."""
    return service.records.plans(limit, cursor)


@router.get("/{plan_id}")
async def get_plan(plan_id: str, service: Served, wait: Wait = 0) -> Plan:
    return await service.signals.poll(plan_id, wait, lambda: _read(service, plan_id), lambda plan: plan.status in ENDED)


@router.post("/{plan_id}/cancel")
def cancel_plan(plan_id: str, service: Served) -> Plan:
    """Stops the work. A plan that has ended stays as it is."""
    service.cancel("plan", plan_id)
    return _read(service, plan_id)


@router.delete("/{plan_id}", status_code=204)
def delete_plan(plan_id: str, service: Served) -> None:
    """Stops the work, and removes the plan with its pictures."""
    service.delete("plan", plan_id)


@router.get("/{plan_id}/preview.png", **gives("image/png"))
def get_plan_preview(plan_id: str, service: Served) -> Response:
    """Keypoints, targets, pushes and the predicted result, drawn on the picture; or the hand on the shape."""
    return Response(service.records.file("plan", plan_id, 0, "preview"), media_type="image/png")


@router.get("/{plan_id}/hand.ply", **gives(BYTES))
def get_plan_hand(plan_id: str, service: Served) -> Response:
    """A hand grasp's posed hand: a binary PLY mesh, in metres and in the frame of its `pose`."""
    return Response(service.records.file("plan", plan_id, 0, "hand"), media_type=BYTES)


@router.get("/{plan_id}/picture.jpg", **gives("image/jpeg"))
async def get_plan_picture(plan_id: str, service: Served) -> Response:
    """The plain picture, upright and at most 1280 px long. `Upload-Size` is the size that pixels refer to."""
    return await to_thread.run_sync(
        lambda: picture_response(service.records.file("plan", plan_id, 0, "image")), limiter=service.drawing
    )


@router.get("/{plan_id}/request")
def get_plan_request(plan_id: str, service: Served) -> HandTask | GraspTask | Task:
    return service.records.request("plan", plan_id)


@router.get("/{plan_id}/{file}", **gives(BYTES))
def get_plan_file(plan_id: str, file: Literal["image", "depth", "shape"], service: Served) -> Response:
    """The file as it was sent."""
    return Response(service.records.file("plan", plan_id, 0, file), media_type=BYTES)
