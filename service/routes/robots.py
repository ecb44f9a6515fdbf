"""Robots: daemons register here, and wait for episodes."""

import asyncio
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Request

from keyplan.core.setup import ROBOT_NAME, Setup
from keyplan.core.wire import Robot
from keyplan.service.context import Served
from keyplan.service.routes.common import Wait, takes
from keyplan.service.store.records import Page

router = APIRouter(prefix="/robots", tags=["robots"])
Name = Annotated[str, Path(pattern=ROBOT_NAME)]


@router.put("/{name}", dependencies=takes("application/json"))
async def put_robot(name: Name, setup: Setup, request: Request, service: Served, wait: Wait = 0) -> Robot:
    """Registers a daemon and keeps it online. With `wait`, it answers as soon as the robot has an episode."""
    fleet = service.fleet
    await to_thread.run_sync(fleet.register, name, setup)
    hang_up = asyncio.ensure_future(request.receive())
    hang_up.add_done_callback(lambda _: service.signals.notify(name))
    try:
        with fleet.polling(name):
            return await service.signals.poll(
                name, wait, lambda: fleet.robot(name), lambda robot: robot.episode is not None or hang_up.done()
            )
    finally:
        (fleet.heard if hang_up.cancel() else fleet.hung_up)(name)


@router.get("")
def list_robots(service: Served) -> Page[Robot]:
    return Page[Robot](items=service.fleet.robots())


@router.delete("/{name}", status_code=204)
def delete_robot(name: Name, service: Served) -> None:
    """Takes a retired robot off the list. Its episodes stay."""
    service.fleet.forget(name)
