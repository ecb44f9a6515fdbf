"""The manual's `keyplan` commands are run, or at least parsed, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import typer

from keyplan.cli.main import app
from keyplan.clients.uploads import frame_parts
from keyplan.dynamics.bodies import Physics
from keyplan.dynamics.shelf import Shelf
from keyplan.simulation.trial import Trial

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            words = [word.removeprefix(".venv/bin/") for word in shlex.split(line, comments=True)]
            while words and re.match(r"[A-Z_]+=", words[0]):
                words.pop(0)
            if words[:1] == ["keyplan"]:
                yield words[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}, anchor


def test_planning_training_and_adapting_run_as_written(server, tmp_path):
    def run(*words):
        env = os.environ | {"KEYPLAN_DATA_DIR": str(server.data_dir)}
        command = [sys.executable, "-m", "keyplan", *words]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (tmp_path / "table.jpg").write_bytes(frame_parts(Trial("beans-into-square", 3).shoot().rgb, None)["image"][1])
    (plan,) = (words for words in commands(PAGES[0]) if words[0] == "plan")
    assert "inside(" in run(*plan) and (tmp_path / "keyplan-table.png").exists()
    run("robot", "init", "robot.toml")
    settings = tmp_path / "robot.toml"
    settings.write_text(settings.read_text().replace("http://127.0.0.1:8000", server.url))
    shelf = Shelf(server.data_dir)  # The simulator's physics is what shipped, so start from a model that is wrong.
    shelf.add("my-table", [replace(shelf.get()["cube"], physics=Physics(0.02, 0.02, gyration=0.3))])
    without_a_gpu = (words for words in commands(ROOT / "docs" / "dynamics.md") if words[0] not in ("bench", "serve"))
    printed = [run(*words) for words in without_a_gpu]
    assert "trained@1" in printed[0] and "my-table@2" in printed[2] and "succeeded" in printed[3]
