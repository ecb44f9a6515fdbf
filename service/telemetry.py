"""Prometheus metrics, and logs in which every line of a job carries its id."""

import logging
import os
import time
from contextvars import ContextVar

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics
from starlette.types import ASGIApp, Message, Receive, Scope, Send

disable_created_metrics()  # type: ignore[no-untyped-call]
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300)
STAGE_SECONDS = Histogram("keyplan_stage_seconds", "Time in each stage.", ["kind", "stage"], buckets=_SECONDS)
JOBS = Counter("keyplan_jobs", "Plans and steps ended, by status or failure code.", ["kind", "outcome"])
UNFINISHED = Gauge("keyplan_jobs_unfinished", "Plans and steps that wait or run.", ["kind"])
WORKERS = Gauge("keyplan_workers_ready", "Workers with their models loaded.")
REQUEST_SECONDS = Histogram("keyplan_http_seconds", "Time to answer.", ["route", "status"], buckets=_SECONDS)

job_label: ContextVar[str] = ContextVar("job_label", default="")


def redact(text: str) -> str:
    """Foreign error messages may quote a key. Short ones are the dummies that keyless VLM servers are given."""
    for name in ("KEYPLAN_API_KEY", "OPENAI_API_KEY", "KEYPLAN_DATABASE_URL", "RAY_AUTH_TOKEN", "HF_TOKEN"):
        if len(secret := os.environ.get(name, "")) >= 8:
            text = text.replace(secret, f"<{name}>")
    return text


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.job = f" [{job_label.get()}]" if job_label.get() else ""
        return redact(super().format(record))


def configure_logs() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s%(job)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("keyplan").setLevel(logging.INFO)


class RequestTimer:
    """ASGI middleware. Requests are labelled by their route's function, so that no caller can mint new series."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("endpoint"), "__name__", "other")
                REQUEST_SECONDS.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, timed)
