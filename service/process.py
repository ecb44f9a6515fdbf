"""A real `keyplan serve` as a child process, for the demo, the benchmarks and the tests."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import httpx

from keyplan.core.errors import KeyplanError

_SERVING = re.compile(rb"keyplan is serving at (\S+)\s")
_NOT_INHERITED = ("KEYPLAN_API_KEY", "KEYPLAN_DATABASE_URL")
"""They belong to the user's own server, whose records a throw-away one must leave alone."""


class ServerProcess:
    """Serves on a free loopback port from `__enter__` to `__exit__`; `env` adds to this process's variables."""

    def __init__(
        self,
        data_dir: Path,
        env: Mapping[str, str] | None = None,
        command: Sequence[str] = (sys.executable, "-m", "keyplan", "serve"),
    ) -> None:
        self.data_dir = data_dir
        self.env = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED} | dict(env or {})
        self.url = ""
        self._command = command
        self._log_file = data_dir / "server.log"

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def log(self) -> str:
        return self._log_file.read_text(errors="replace")

    def start(self) -> Self:
        """Returns once it takes requests, which is before its models are loaded. A restart keeps the port."""
        self.data_dir.mkdir(parents=True, exist_ok=True)
        port = self.url.rpartition(":")[2] or "0"
        command = [*self._command, "--port", port, "--data-dir", str(self.data_dir)]
        with self._log_file.open("ab") as log:
            earlier = log.tell()
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        while not (line := _SERVING.search(self._log_file.read_bytes(), earlier)):
            if self.process.poll() is not None:
                raise self._ended()
            time.sleep(0.02)
        self.url = line[1].decode()
        return self

    def wait_ready(self, timeout: float = 1800) -> Self:
        """Returns once the models are loaded, which at first use includes their download."""
        deadline = time.monotonic() + timeout
        with httpx.Client(base_url=self.url, timeout=timeout, trust_env=False) as http:
            while time.monotonic() < deadline:
                try:
                    answer = http.get("/readyz")
                except httpx.TransportError:
                    raise self._ended() from None
                if answer.is_success:
                    return self
                if answer.json()["code"] != "loading":
                    raise KeyplanError(answer.json()["code"], answer.json()["detail"])
                time.sleep(0.1)
        raise KeyplanError("server_failed", f"The server's models did not load within {timeout:g} s.")

    def kill(self) -> None:
        """As `kill -9` does."""
        self.process.kill()
        self.process.wait()

    def stop(self, timeout: float = 35) -> None:
        """Lets it drain, and kills it if that takes too long."""
        self.process.terminate()
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()

    def _ended(self) -> KeyplanError:
        return KeyplanError("server_failed", f"The server ended early. Its log ends:\n{self.log[-2000:]}")
