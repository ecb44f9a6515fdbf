"""A PostgreSQL server and a Ray cluster of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.service.api import eventually
from tests.service.fixtures import ROOT


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._port = programs, folder, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # It will not run as root.
        self.password = secrets.token_hex(8)
        self.url = f"postgresql://keyplan:{self.password}@127.0.0.1:{self._port}/postgres"
        (folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(folder, self._user)
        self._call("initdb", "--username=keyplan", "--pwfile=password", "--auth=scram-sha-256", "--no-sync")

    def _call(self, program, *arguments, check=True):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, check=check, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL)

    def start(self):
        self._call("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k ''")

    def stop(self):
        self._call("pg_ctl", "stop", "-m", "fast", check=False)


@contextmanager
def postgres_server():
    pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed; .ci/services installs it")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def ray_cluster(cpus):
    """Gives the variables with which a process joins it."""
    pytest.importorskip("ray")
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        home, port = Path(folder), free_port()
        # Without this file in its home, Ray asks the clouds' metadata addresses where it runs, usage stats or not.
        (home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        shared = {
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_AUTH_MODE": "token",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # Ray otherwise reports that it does not report.
            # On any system, this keeps Ray to 127.0.0.1, and from finding its address by a route to the outside.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        caches = {"HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))}
        command = [
            *(sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block", "--disable-usage-stats"),
            *("--include-dashboard=false", "--node-ip-address=127.0.0.1", f"--port={port}", f"--temp-dir={home}"),
            *(f"--num-cpus={cpus}", "--num-gpus=0", "--object-store-memory=100000000"),
        ]
        log = home / "log"
        with log.open("w") as output:
            env = os.environ | shared | caches | {"HOME": folder, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
            head = psutil.Popen(command, env=env, stdout=output, stderr=output)
        try:
            eventually(lambda: "--block" in log.read_text() or head.poll() is not None, seconds=120)
            assert head.poll() is None, log.read_text()
            yield shared | {"KEYPLAN_RAY_ADDRESS": f"127.0.0.1:{port}"}
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [head, *head.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            head.wait()
