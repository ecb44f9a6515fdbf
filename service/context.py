"""The parts of a running service, as its routes use them."""

import logging
import shutil
from collections.abc import Sequence
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from keyplan.core.errors import InputError
from keyplan.service.fleet import Fleet
from keyplan.service.guards import PLAN_ROUTES, is_upload
from keyplan.service.refusals import disk_full, try_later
from keyplan.service.settings import MIB, Settings
from keyplan.service.signals import Signals
from keyplan.service.store.database import Database
from keyplan.service.store.intake import Intake
from keyplan.service.store.ledger import Ledger
from keyplan.service.store.records import Records
from keyplan.service.store.rows import TaskKind
from keyplan.service.workers.runner import Runner
from keyplan.service.workers.work import Worker

SIMULATED_ROBOT = "(console)"
"""The robot of the console's simulations, by a name that no daemon can take."""
log = logging.getLogger(__name__)


class Service:
    """`url` is where this process can reach its own server."""

    def __init__(self, settings: Settings, database: Database, workers: Sequence[Worker], url: str) -> None:
        self.settings = settings
        self.url = url
        self.intake = Intake(database)
        self.records = Records(database)
        self.signals = Signals()
        self.fleet = Fleet(self.records)
        self.runner = Runner(workers, Ledger(database), self.records, self.signals.notify)
        # Few pictures are unpacked at once, which bounds memory; and a burst of plans never delays a robot's frame.
        self.plan_uploads = CapacityLimiter(1)
        self.shape_uploads = CapacityLimiter(1)
        self.step_uploads = CapacityLimiter(2)
        self.drawing = CapacityLimiter(2)

    def start(self) -> None:
        while episode_id := self.records.next_episode(SIMULATED_ROBOT):
            self.cancel("episode", episode_id, "The server restarted, and the simulated table went with it.")
        self.runner.start()

    def check_open(self) -> None:
        if self.runner.draining:
            raise try_later("draining", "The server is shutting down. Try again when it is back.")

    def check_models(self) -> None:
        if cause := self.runner.load_error:
            raise InputError("load_failed", cause, 503)

    async def admit(self, request: Request) -> None:
        """Refuses new work for which there is no room, before its body is read."""
        creates = request.method == "POST" and not request.scope["path"].endswith("/cancel")
        if not (creates or is_upload(request.headers)):
            return
        self.check_open()
        needed = self.settings.min_free_mib * MIB + 2 * int(request.headers.get("content-length", "0"))
        if shutil.disk_usage(self.settings.data_dir).free < needed:
            raise disk_full("The data folder's disk")
        if request.scope["path"] in PLAN_ROUTES:
            await to_thread.run_sync(self.intake.check_room_for_plan, request.headers.get("idempotency-key"))

    def cancel(self, kind: TaskKind, task_id: str, detail: str | None = None) -> None:
        if self.records.cancel(kind, task_id, detail or f"The {kind} was cancelled on request."):
            log.info("%s %s was cancelled", kind, task_id)
            self.runner.cancel(task_id)

    def delete(self, kind: TaskKind, task_id: str) -> None:
        self.records.delete(kind, task_id)
        log.info("%s %s was deleted", kind, task_id)
        self.runner.cancel(task_id)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
