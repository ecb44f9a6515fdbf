"""Imports go only down the table in docs/architecture.md, and the robot's side stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ORDER = [
    "benchmarks",
    "service",
    "grasping",
    "planners",
    "perception",
    "prompt_library",
    "dynamics",
    "simulation",
    "clients",
    "core",
]


def imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", ORDER)
def test_imports_go_only_down(folder):
    used = {name.split(".")[1] for name in imported(folder) if name.startswith("keyplan.")}
    assert used - {"Client"} <= set(ORDER[ORDER.index(folder) :])


def test_core_needs_only_numpy_pydantic_and_pillow():
    outside = {name.split(".")[0] for name in imported("core")} - sys.stdlib_module_names
    assert outside <= {"keyplan", "numpy", "pydantic", "pydantic_core", "PIL"}


def test_the_client_the_daemon_and_the_command_line_load_nothing_heavy():
    code = "import sys, keyplan.cli.main, keyplan.clients.daemon; from keyplan import Client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numba", "mujoco", "fastapi", "scipy"} & set(loaded)


def test_an_image_is_built_from_every_folder():
    assert {f"!{folder}" for folder in ORDER} <= set((ROOT / ".dockerignore").read_text().splitlines())
