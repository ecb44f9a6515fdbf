"""Grasps: plans whose result is where to take hold of a tool."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, File, Response, UploadFile
from pydantic import Field

from keyplan.core.validation import parse_json, validate
from keyplan.core.wire import GraspTask, Plan
from keyplan.service.context import Served
from keyplan.service.routes.common import Key, takes
from keyplan.service.routes.plans import PictureForm, accept, content

router = APIRouter(prefix="/grasps", tags=["grasps"])


class GraspForm(PictureForm):
    instruction: str = Field(description='Such as "knock in the nail". At most 2,000 characters.')
    gripper: str | UploadFile | None = Field(
        default=None, description="JSON: `opening`, `jaw` and `finger`, in metres."
    )

    def task(self) -> GraspTask:
        gripper = parse_json(content(self.gripper) or "{}", "The gripper field", "invalid_request")
        return validate(GraspTask, self.task_fields() | {"gripper": gripper}, "The request", "invalid_request")


@router.post("", status_code=202, dependencies=takes("multipart/form-data"))
async def create_grasp(
    form: Annotated[GraspForm, File()], service: Served, response: Response, key: Key = None
) -> Plan:
    """Makes a plan, which is polled, cancelled and deleted under `/v1/plans`."""
    return await to_thread.run_sync(accept, service, form, response, key, limiter=service.plan_uploads)
