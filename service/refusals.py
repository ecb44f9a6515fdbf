"""Refusals that carry more than a status."""

from keyplan.core.errors import InputError


class Refusal(InputError):
    def __init__(
        self, code: str, detail: str, status: int, next_step: int | None = None, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(code, detail, status)
        self.next_step = next_step
        self.headers = headers or {}


def try_later(code: str, detail: str, status: int = 503) -> Refusal:
    return Refusal(code, detail, status, headers={"Retry-After": "5"})


def disk_full(place: str) -> Refusal:
    remedy = "Free some space on the server, for example with `keyplan prune --older-than 30d`."
    return Refusal("disk_full", f"{place} is out of space, so nothing was stored. {remedy}", 507)
