"""Trying keyplan with no camera and no robot."""

from anyio import to_thread
from fastapi import APIRouter, Response
from pydantic import Field

from keyplan.core.setup import Strict
from keyplan.core.wire import Episode, Instruction
from keyplan.service.context import Served
from keyplan.service.routes.common import gives, takes
from keyplan.service.simulator import SEEDS, Sample, rendered, start_simulation
from keyplan.service.store.records import Page

router = APIRouter(tags=["simulator"])


class Simulation(Strict):
    sample: str = Field(description="The name of a sample.")
    instruction: Instruction
    avoid: list[Instruction] = Field(default=[])


@router.get("/samples")
def list_samples() -> Page[Sample]:
    """Simulated tables, each with an instruction that suits it and its camera's setup."""
    return Page[Sample](items=[rendered(name).sample for name in SEEDS])


@router.get("/samples/{name}/image.jpg", **gives("image/jpeg"))
def get_sample_image(name: str) -> Response:
    return Response(rendered(name).jpeg, media_type="image/jpeg")


@router.get("/samples/{name}/depth.png", **gives("image/png"))
def get_sample_depth(name: str) -> Response:
    return Response(rendered(name).depth_png, media_type="image/png")


@router.post("/simulations", status_code=201, dependencies=takes("application/json"))
async def create_simulation(order: Simulation, service: Served, response: Response) -> Episode:
    """Starts an episode that a simulated robot carries out on a sample's table."""
    arguments = (service, order.sample, order.instruction, order.avoid)
    episode_id = await to_thread.run_sync(start_simulation, *arguments, limiter=service.drawing)
    response.headers["Location"] = f"/v1/episodes/{episode_id}"
    return await to_thread.run_sync(service.records.episode, episode_id)
