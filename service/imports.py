"""The heavy modules load after the server has begun to answer, in whichever thread first needs them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from keyplan.core.errors import InputError

_lock = threading.Lock()


@contextmanager
def importing() -> Iterator[None]:
    """Stands round each such import: two threads that enter one large package at once can each see it half made."""
    with _lock:
        try:
            yield
        except ModuleNotFoundError as error:
            detail = f'The server lacks {error.name}. In its checkout, run: pip install ".[server]"'
            raise InputError("missing_extra", detail, 501) from None
