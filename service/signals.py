"""Long polls that hold no thread."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

T = TypeVar("T")


class Signals:
    """Wakes the requests that wait on a topic: a plan's or an episode's id, or a robot's name."""

    def __init__(self) -> None:
        self._waiting: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False
        self._readers = CapacityLimiter(2)  # More threads would only take the interpreter from the event loop.

    def notify(self, topic: str) -> None:
        """Callable from any thread."""
        if self._loop and not self._closed:
            self._loop.call_soon_threadsafe(self._wake, topic)

    def _wake(self, topic: str) -> None:
        for event in self._waiting.get(topic, ()):
            event.set()

    def close(self) -> None:
        """Makes every poll, now and later, answer with what stands."""
        self._closed = True
        for topic in self._waiting:
            self._wake(topic)

    async def poll(self, topic: str, seconds: float, read: Callable[[], T], done: Callable[[T], bool]) -> T:
        """Reads, in a thread, at every signal until `done` or for `seconds`. It listens first, so it misses none."""
        self._loop = loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        event = asyncio.Event()
        self._waiting[topic].add(event)
        try:
            while True:
                last = self._closed or loop.time() >= deadline
                value = await to_thread.run_sync(read, limiter=self._readers)
                if last or done(value):
                    return value
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await event.wait()
                event.clear()
        finally:
            self._waiting[topic].discard(event)
            if not self._waiting[topic]:
                del self._waiting[topic]
