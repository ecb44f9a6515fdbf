"""The HTTP application."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Security
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from keyplan.service import problems
from keyplan.service.context import Service
from keyplan.service.guards import Guards
from keyplan.service.routes import episodes, examples, grasps, hands, health, plans, robots, simulations
from keyplan.service.telemetry import RequestTimer

CONSOLE = Path(__file__).parent / "console"


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="keyplan",
        summary="Open-vocabulary push planning for tabletop robots.",
        version=version("keyplan"),
        redoc_url=None,
        redirect_slashes=False,
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service
    # Guards checks the key; this only describes it in the OpenAPI document.
    described_key = [Security(HTTPBearer(auto_error=False))] if service.settings.api_key else []
    v1 = APIRouter(prefix="/v1", dependencies=described_key)
    for resource in (plans, grasps, hands, episodes, robots, examples, simulations):
        v1.include_router(resource.router)
    app.include_router(v1)
    app.include_router(health.router)

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        return FileResponse(CONSOLE / "index.html")

    app.mount("/console", StaticFiles(directory=CONSOLE))
    problems.install(app)
    app.add_middleware(Guards, settings=service.settings, admit=service.admit)
    app.add_middleware(RequestTimer)
    return app
