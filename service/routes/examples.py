"""The prompt library."""

from anyio import to_thread
from fastapi import APIRouter, Response
from pydantic import Field

from keyplan.core.decode import decode_frame
from keyplan.core.errors import InputError
from keyplan.core.scene import Scene
from keyplan.core.setup import Strict
from keyplan.prompt_library.library import Example, Library
from keyplan.service.context import Served, Service
from keyplan.service.imports import importing
from keyplan.service.routes.common import gives, takes
from keyplan.service.store.records import Page

router = APIRouter(prefix="/examples", tags=["examples"])


class NewExample(Strict):
    plan: str = Field(description="The id of a plan that succeeded.")
    name: str | None = Field(default=None, max_length=200, description="By default, made from the instruction.")


def _library(service: Service) -> Library:
    return Library(service.settings.data_dir)


def _add(service: Service, new: NewExample) -> Example:
    records = service.records
    plan, scene = records.plan(new.plan), records.state("plan", new.plan)
    if not (plan.result and plan.instruction and scene):
        raise InputError("not_an_example", "Only a push plan that succeeded from words can be an example.", 409)
    upload = records.upload("plan", new.plan)
    frame = decode_frame(upload.image, upload.depth, records.request("plan", new.plan).setup)
    seen, specification = Scene.model_validate_json(scene), plan.result.specification
    with importing():
        from keyplan.planners.language.examples import add_example

    return add_example(service.settings.data_dir, frame, seen, plan.instruction, specification, new.name)


@router.post("", status_code=201, dependencies=takes("application/json"))
async def create_example(new: NewExample, service: Served, response: Response) -> Example:
    """Keeps a plan's picture, instruction and specification, to be shown to the VLM for requests like it."""
    example = await to_thread.run_sync(_add, service, new, limiter=service.drawing)
    response.headers["Location"] = f"/v1/examples/{example.name}"
    return example


@router.get("")
def list_examples(service: Served) -> Page[Example]:
    return Page[Example](items=_library(service).examples())


@router.get("/{name}")
def get_example(name: str, service: Served) -> Example:
    return _library(service).get(name)


@router.get("/{name}/picture.jpg", **gives("image/jpeg"))
def get_example_picture(name: str, service: Served) -> Response:
    return Response(_library(service).picture(name), media_type="image/jpeg")


@router.delete("/{name}", status_code=204)
def delete_example(name: str, service: Served) -> None:
    """Shipped examples cannot be removed."""
    _library(service).remove(name)
