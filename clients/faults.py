"""A fault holds until a person clears it."""

import os
from datetime import datetime
from pathlib import Path

from keyplan.core.errors import KeyplanError


class FaultLatch:
    """With a file, the fault outlives the daemon, and another process can clear it."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._unsaved: str | None = None

    @property
    def held(self) -> str | None:
        if self._file and self._file.exists():
            return self._file.read_text(encoding="utf-8", errors="replace") or "its cause was not recorded."
        return self._unsaved

    def hold(self, cause: str) -> None:
        self._unsaved = f"{datetime.now():%Y-%m-%d %H:%M:%S}: {cause}"
        if self._file:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("w", encoding="utf-8") as file:
                file.write(self._unsaved)
                file.flush()
                os.fsync(file.fileno())
            self._unsaved = None

    def clear(self) -> None:
        self._unsaved = None
        if self._file:
            self._file.unlink(missing_ok=True)

    def check(self) -> None:
        if held := self.held:
            remedy = "Look at the arm and the table, then run `keyplan robot clear`."
            raise KeyplanError("fault_held", f"The arm is stopped by a fault, at {held} {remedy}")
