"""Open-vocabulary push planning for tabletop robots."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keyplan.clients.client import Client
    from keyplan.core.errors import KeyplanError
    from keyplan.core.setup import Setup
    from keyplan.core.wire import Episode, EpisodeRequest, Plan, Task

__all__ = ["Client", "Episode", "EpisodeRequest", "KeyplanError", "Plan", "Setup", "Task"]
_HOMES = {"Client": "clients.client", "KeyplanError": "core.errors", "Setup": "core.setup"}


def __getattr__(name: str) -> object:
    """The names load at first use, which keeps `keyplan --help` instant."""
    if name not in __all__:
        raise AttributeError(f"module 'keyplan' has no attribute {name!r}")
    return getattr(importlib.import_module(f"keyplan.{_HOMES.get(name, 'core.wire')}"), name)
