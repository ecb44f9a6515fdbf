"""Real server processes, for any test: with the real pipeline, or with the stand-in."""

import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from keyplan.service.process import ServerProcess

ROOT = Path(__file__).parents[2]
LOCAL = {"KEYPLAN_RAY_ADDRESS": "", "KEYPLAN_VLM_MODEL": ""}


def standin_process(data_dir, **env):
    command = (sys.executable, "-m", "tests.service.standin")
    return ServerProcess(data_dir, LOCAL | {"PYTHONPATH": str(ROOT)} | env, command)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Ready, keyless and shared, so that the models load once. Tests must not stop it."""
    with ServerProcess(tmp_path_factory.mktemp("server"), LOCAL) as process:
        yield process.wait_ready()


@pytest.fixture
def start_standin(tmp_path):
    """Starts a server of the test's own on `tmp_path`; keywords are its environment variables."""
    with ExitStack() as stack:
        yield lambda **env: stack.enter_context(standin_process(tmp_path, **env))
