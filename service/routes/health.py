"""For supervisors and monitors. These need no key, and run on the event loop so that busy threads never delay them."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from keyplan.service.context import Served
from keyplan.service.refusals import try_later
from keyplan.service.routes.common import gives

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: str


@router.get("/healthz")
async def alive() -> Health:
    return Health(status="alive")


@router.get("/readyz")
async def ready(service: Served) -> Health:
    """200 once the models are loaded; otherwise 503 with the code `loading`, `load_failed` or `draining`."""
    service.check_open()
    service.check_models()
    if not service.runner.ready:
        raise try_later("loading", "The models are loading. Plans are accepted meanwhile, and wait.")
    return Health(status="ready")


@router.get("/metrics", **gives("text/plain"))
async def metrics() -> Response:
    """For Prometheus."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
