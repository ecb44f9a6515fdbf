"""Simulated tables for the console: sample pictures, and a robot that carries out an episode.

The robot is the real daemon, talking to this server over HTTP.
"""

import logging
import threading
import time
from dataclasses import dataclass
from functools import cache

from PIL import Image
from pydantic import BaseModel

from keyplan.clients.client import Client
from keyplan.clients.daemon import Daemon
from keyplan.clients.hardware import Rig
from keyplan.core.errors import InputError, KeyplanError
from keyplan.core.setup import Setup
from keyplan.core.validation import validate
from keyplan.core.wire import EpisodeRequest
from keyplan.service.context import SIMULATED_ROBOT, Service
from keyplan.service.imports import importing
from keyplan.service.pictures import encode
from keyplan.service.refusals import try_later

SEEDS = {
    "beans-into-square": 4,
    "cube-collection": 9,
    "rope-straightening": 18,
    "t-movement": 29,
    "avoid-cube": 33,
    "granular-collection": 44,
}
MAX_SIMULATIONS = 4
PUSH_SECONDS = 1.0
"""A simulated push takes no time, and a person could not follow it."""
log = logging.getLogger(__name__)
_rendering = threading.Lock()
_places = threading.Semaphore(MAX_SIMULATIONS)


class Sample(BaseModel):
    name: str
    instruction: str
    setup: Setup


@dataclass(frozen=True)
class Rendered:
    sample: Sample
    jpeg: bytes
    depth_png: bytes


def _rig(name: str) -> Rig:
    with importing():
        from keyplan.simulation.robot import simulated_rig

    if name not in SEEDS:
        raise InputError("not_found", f"There is no such sample; choose from {', '.join(SEEDS)}.", 404)
    return simulated_rig(name, SEEDS[name])


@cache
def _render(name: str) -> Rendered:
    with importing():
        from keyplan.simulation.tasks import TASKS

    rig = _rig(name)
    capture = rig.camera.capture()
    assert capture.depth is not None
    sample = Sample(name=name, instruction=TASKS[name].instruction, setup=rig.setup)
    jpeg = encode(Image.fromarray(capture.rgb), "JPEG", quality=95, subsampling=0)
    return Rendered(sample, jpeg, encode(Image.fromarray(capture.depth), "PNG", compress_level=1))


def rendered(name: str) -> Rendered:
    with _rendering:
        return _render(name)


def _carry_out(service: Service, rig: Rig, episode_id: str) -> None:
    key = service.settings.api_key
    try:
        with Client(service.url, key.get_secret_value() if key else None) as client, rig.camera, rig.arm:
            Daemon(client, rig, on_step=lambda step, _: time.sleep(PUSH_SECONDS if step.push else 0)).carry_out(
                episode_id
            )
    except KeyplanError as error:
        log.warning("The simulated robot of episode %s stopped: %s", episode_id, error)
    finally:
        _places.release()
        service.cancel("episode", episode_id, "The simulated robot stopped; the server's log says why.")


def start_simulation(service: Service, name: str, instruction: str, avoid: list[str]) -> str:
    """Starts an episode on a sample's table, and returns its id."""
    service.check_models()
    rig = _rig(name)
    request = validate(
        EpisodeRequest,
        {"instruction": instruction, "avoid": avoid, "setup": rig.setup},
        "The request",
        "invalid_request",
    )
    if not _places.acquire(blocking=False):
        raise try_later("queue_full", f"{MAX_SIMULATIONS} simulations are running. Stop one, or wait for its end.", 429)
    try:
        episode_id = service.intake.add_episode(request, request, None, SIMULATED_ROBOT)
    except InputError:
        _places.release()
        raise
    threading.Thread(target=_carry_out, args=(service, rig, episode_id), daemon=True).start()
    return episode_id
