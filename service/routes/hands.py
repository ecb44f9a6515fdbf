"""Hand grasps: plans whose result is a pose and joint angles of the Shadow Hand."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, File, Response, UploadFile
from pydantic import Field

from keyplan.core.hands import Hand
from keyplan.core.validation import validate
from keyplan.core.wire import HandTask, Plan, Task
from keyplan.service.context import Served
from keyplan.service.imports import importing
from keyplan.service.routes.common import Key, sent, takes
from keyplan.service.routes.plans import PictureForm, accept
from keyplan.service.store.intake import ShapeUpload, Upload

router = APIRouter(prefix="/hand-grasps", tags=["grasps"])


class HandForm(PictureForm):
    shape: UploadFile | None = Field(default=None, description="PLY, OBJ, STL or GLB: a mesh or points, in metres.")
    image: UploadFile | None = Field(default=None, description="In place of a shape; with `depth` and `setup`.")  # type: ignore[assignment]
    instruction: str = Field(description='Such as "hold the knife by the handle, keep off the blade".')
    avoid: list[str] = Field(default=[], description='Further parts not to be touched: "the tip". Repeatable.')
    mass: float | None = Field(default=None, description="Kilograms. By default it is estimated from the shape.")

    def task(self) -> HandTask:
        fields = self.task_fields() | {"hand": Hand(), "mass": self.mass}
        task = validate(HandTask, fields, "The request", "invalid_request")
        task.check_files(shape=sent(self.shape), image=sent(self.image), depth=sent(self.depth))
        return task

    def upload(self, task: Task) -> Upload | ShapeUpload:
        if not (self.shape and sent(self.shape)):
            return super().upload(task)
        with importing():
            from keyplan.grasping.hand.reading import read_shape

        data = self.shape.file.read()
        return ShapeUpload(data, read_shape(data).points.astype("<f8").tobytes())


@router.post("", status_code=202, dependencies=takes("multipart/form-data"))
async def create_hand_grasp(
    form: Annotated[HandForm, File()], service: Served, response: Response, key: Key = None
) -> Plan:
    """Makes a plan, which is polled, cancelled and deleted under `/v1/plans`."""
    return await to_thread.run_sync(accept, service, form, response, key, limiter=service.shape_uploads)
