"""Ray, for whatever can use more than one machine: the service's workers, data collection and benchmarks."""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from keyplan.core.errors import KeyplanError

Item = TypeVar("Item")
Result = TypeVar("Result")


def connect(address: str) -> Any:
    """The `ray` module, joined to the cluster whose head is at HOST:PORT."""
    try:
        import ray
    except ImportError:
        raise KeyplanError("missing_extra", 'KEYPLAN_RAY_ADDRESS needs Ray: pip install ".[ray]".') from None
    if not ray.is_initialized():
        host, _, port = address.rpartition(":")
        try:
            # Ray itself keeps trying a dead address for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
            ray.init(address, logging_level=logging.WARNING)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            remedy = "Set KEYPLAN_RAY_ADDRESS to the head's HOST:PORT, on a machine that has joined with `ray start`."
            raise KeyplanError("ray_unavailable", f"Ray at {address} cannot be joined: {error}. {remedy}") from None
    return ray


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order: over Ray when KEYPLAN_RAY_ADDRESS is set, and otherwise in this process.

    Ray runs a call again if its worker dies, so `function` must have no side effects.
    """
    address = os.environ.get("KEYPLAN_RAY_ADDRESS")
    if not address:
        yield from map(function, items)
        return
    ray = connect(address)
    remote = ray.remote(lambda item: function(item))
    ahead = 4 * max(1, int(ray.cluster_resources().get("CPU", 1)))
    pending: deque[Any] = deque()
    for item in items:
        pending.append(remote.remote(item))
        if len(pending) >= ahead:
            yield ray.get(pending.popleft())
    while pending:
        yield ray.get(pending.popleft())
