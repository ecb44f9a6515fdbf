"""The robots whose daemons have registered, and which of them are there now."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from keyplan.core.decode import robot_view
from keyplan.core.errors import InputError
from keyplan.core.setup import Setup
from keyplan.core.wire import EpisodeRequest, Robot
from keyplan.service.store.records import Records

SILENCE_SECONDS = 60.0
"""A daemon says nothing while its arm moves."""


class Fleet:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._setups = records.robots()
        self._heard: dict[str, float] = {}
        self._polling: Counter[str] = Counter()

    def register(self, name: str, setup: Setup) -> None:
        if self._setups.get(name) != setup:
            robot_view(setup)
            self._records.set_robot(name, setup)
            self._setups[name] = setup
        self.heard(name)

    def forget(self, name: str) -> None:
        self._setup(name)
        self._records.set_robot(name, None)
        self._setups.pop(name, None)

    def heard(self, name: str) -> None:
        self._heard[name] = time.monotonic()

    def hung_up(self, name: str) -> None:
        self._heard.pop(name, None)

    @contextmanager
    def polling(self, name: str) -> Iterator[None]:
        self._polling[name] += 1
        try:
            yield
        finally:
            self._polling[name] -= 1

    def _online(self, name: str) -> bool:
        return self._polling[name] > 0 or time.monotonic() - self._heard.get(name, -math.inf) < SILENCE_SECONDS

    def _setup(self, name: str) -> Setup:
        if name not in self._setups:
            known = ", ".join(sorted(self._setups)) or "none"
            detail = f"No such robot has registered (known: {known}). Start its daemon with `keyplan robot serve`."
            raise InputError("robot_not_found", detail, 404)
        return self._setups[name]

    def robot(self, name: str) -> Robot:
        setup = self._setup(name)
        return Robot(name=name, setup=setup, online=self._online(name), episode=self._records.next_episode(name))

    def robots(self) -> list[Robot]:
        return [self.robot(name) for name in sorted(self._setups)]

    def complete(self, request: EpisodeRequest) -> EpisodeRequest:
        """Fills in the robot's setup. An absent robot is refused, lest its arm start on an old order much later."""
        if request.robot is None:
            return request
        setup = self._setup(request.robot)
        if not self._online(request.robot):
            detail = f"{request.robot} is offline. Start its daemon with `keyplan robot serve`, and try again."
            raise InputError("robot_offline", detail, 409)
        given = {name: getattr(request.setup, name) for name in request.setup.model_dump(exclude_defaults=True)}
        return request.model_copy(update={"setup": setup.model_copy(update=given)})
