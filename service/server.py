"""The server process: start-up in an order that fails early, and a shutdown that drains."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import uvicorn
from filelock import FileLock, Timeout

from keyplan.core.errors import KeyplanError
from keyplan.service.app import create_app
from keyplan.service.context import Service
from keyplan.service.guards import is_loopback
from keyplan.service.imports import importing
from keyplan.service.settings import Settings
from keyplan.service.store.database import Database
from keyplan.service.telemetry import configure_logs
from keyplan.service.workers.remote import ray_workers
from keyplan.service.workers.work import Loader, LocalWorker, Worker

if TYPE_CHECKING:
    from keyplan.planners.pipeline import Pipeline

KEEP_ALIVE_SECONDS = 120
"""Longer than a push takes, so that a daemon keeps its one link."""
log = logging.getLogger(__name__)


def load_pipeline(data_dir: Path) -> "Pipeline":
    with importing():
        from keyplan.planners.pipeline import Pipeline

    return Pipeline(data_dir)


def _claim(data_dir: Path) -> FileLock:
    """Two servers on one folder would both run its stored jobs. The lock ends with the process, however that ends."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(data_dir / "server.lock")
        lock.acquire(timeout=2)
    except Timeout:
        detail = f"Another keyplan server is using {data_dir}. Stop it, or choose another folder with --data-dir."
        raise KeyplanError("data_dir_in_use", detail) from None
    except OSError as error:
        detail = f"{data_dir} cannot be used: {error.strerror}. Choose another folder with --data-dir."
        raise KeyplanError("bad_data_dir", detail) from None
    return lock


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        detail = f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --host or --port."
        raise KeyplanError("cannot_listen", detail) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _workers(settings: Settings, loader: Loader) -> Sequence[Worker]:
    if settings.ray_address:
        return ray_workers(settings.ray_address, settings.ray_workers, loader)
    return [LocalWorker(loader)]


class _DrainingServer(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            ws="none",
            log_config=None,
            access_log=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """HTTP stays up while begun jobs finish, so that clients get their answers. A second Ctrl-C stops the jobs."""
        log.info("Draining: begun work finishes, and waiting work stays stored for the next start")
        service = self._service
        drained = asyncio.ensure_future(asyncio.to_thread(service.runner.drain, service.settings.drain_seconds))
        while not drained.done():
            await asyncio.wait([drained], timeout=0.1)
            if self.force_exit:
                service.runner.interrupt()
        service.signals.close()
        await super().shutdown(sockets)


def serve(settings: Settings, host: str, port: int, loader: Loader | None = None) -> NoReturn:
    """Prints its URL on one line, serves until SIGTERM or Ctrl-C, and ends the process."""
    if settings.api_key is None and not is_loopback(host):
        detail = f"Anyone who reaches {host} could move your robots. Set KEYPLAN_API_KEY to listen beyond loopback."
        raise KeyplanError("key_required", detail)
    configure_logs()
    # A planning thread otherwise keeps the event loop from the interpreter for 5 ms at each of its many turns.
    sys.setswitchinterval(0.001)
    with _claim(settings.data_dir), _listen(host, port) as listener:
        database = Database(settings)
        workers = _workers(settings, loader or partial(load_pipeline, settings.data_dir.resolve()))
        service = Service(settings, database, workers, _url(listener))
        server = _DrainingServer(service)
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, server.handle_exit)
        print(f"keyplan is serving at {service.url}", flush=True)
        service.start()
        server.run([listener])
        database.close()
    # Threads may still be loading a model or waiting for a VLM, and native code can abort an orderly exit under them.
    os._exit(0)
