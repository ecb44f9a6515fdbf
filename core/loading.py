"""Loading the large libraries and their models quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For making objects that live for ever. Walking them costs a fifth of the start, and later stalls every thread."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
