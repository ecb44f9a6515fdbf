"""Whose turn it is to compute. Each worker has one slot, since a single job already uses all its cores."""

import threading
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Ticket:
    """A claim to a slot. `grant` is given the worker's index, and must not block."""

    urgent: bool
    order: int
    grant: Callable[[int], None]
    worker: int | None = None
    """A job that has begun can go on only where it began."""
    eligible: Callable[[], bool] = field(default=lambda: True)

    def fits(self, worker: int) -> bool:
        return self.worker in (None, worker) and self.eligible()


class Slots:
    """Urgent tickets first, then the oldest."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._free: list[int] = []
        self._tickets: list[Ticket] = []

    def request(self, ticket: Ticket) -> None:
        with self._lock:
            insort(self._tickets, ticket, key=lambda waiting: (not waiting.urgent, waiting.order))
            self.dispatch()

    def withdraw(self, ticket: Ticket) -> bool:
        """False where it has been granted already."""
        with self._lock:
            waiting = ticket in self._tickets
            if waiting:
                self._tickets.remove(ticket)
            return waiting

    def release(self, worker: int) -> None:
        with self._lock:
            self._free.append(worker)
            self.dispatch()

    def wanted_urgently(self, worker: int) -> bool:
        with self._lock:
            return any(ticket.urgent and ticket.fits(worker) for ticket in self._tickets)

    def dispatch(self) -> None:
        with self._lock:
            for worker in list(self._free):
                if ticket := next((ticket for ticket in self._tickets if ticket.fits(worker)), None):
                    self._tickets.remove(ticket)
                    self._free.remove(worker)
                    ticket.grant(worker)
