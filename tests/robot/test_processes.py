"""`keyplan robot` as a process of its own, against real server processes."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from keyplan import Client, EpisodeRequest
from keyplan.core.setup import Setup, Stick
from keyplan.service.process import ServerProcess
from tests.robot.fakes import HIGH, read_journal
from tests.robot.files import command, write_robot
from tests.robot.simulated import replayed, strokes
from tests.service.fixtures import LOCAL, ROOT, standin_process


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with standin_process(tmp_path_factory.mktemp("server")) as process:
        yield process.wait_ready().url


@pytest.fixture
def start():
    daemons = []

    def started(*arguments):
        line = [sys.executable, "-m", "keyplan", "robot", *map(str, arguments)]
        daemons.append(subprocess.Popen(line, env=os.environ | {"PYTHONPATH": str(ROOT)}))
        return daemons[-1]

    yield started
    for daemon in daemons:
        daemon.kill()
        daemon.wait()


def until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def post(client, instruction, robot="left", **fields):
    until(lambda: any(known.name == robot and known.online for known in client.robots()))
    return client.start_episode(EpisodeRequest(instruction=instruction, robot=robot, **fields)).id


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_mid_stroke_stops_the_arm_and_the_episode_says_so(tmp_path, url, start, number):
    (tmp_path / "hold").touch()
    daemon = start("run", write_robot(tmp_path, url), "go")
    until(lambda: strokes(tmp_path / "journal"))
    daemon.send_signal(number)
    assert daemon.wait(60) == 1
    assert [entry["event"] for entry in read_journal(tmp_path / "journal")][-2:] == ["stroke", "stop"]
    episode = next(Client(url).episodes())
    assert episode.status == "cancelled" and "stop during the push" in episode.error.detail


def test_serve_refuses_another_tool_and_holds_a_fault_across_a_restart_until_cleared(tmp_path, url, start):
    path, journal, client = write_robot(tmp_path, url), tmp_path / "journal", Client(url)
    daemon = start("serve", path)
    assert "wrong_tool" in client.wait_for_episode(post(client, "go", setup=Setup(tool=Stick())), 60).error.detail

    (tmp_path / "hold").touch()
    episode_id = post(client, "go")
    until(lambda: strokes(journal))
    (tmp_path / "collision").touch()
    assert "a collision" in client.wait_for_episode(episode_id, 60).error.detail
    daemon.terminate()
    assert daemon.wait(60) == 0

    (tmp_path / "hold").unlink()
    (tmp_path / "collision").unlink()
    start("serve", path)
    assert "keyplan robot clear" in client.wait_for_episode(post(client, "go"), 60).error.detail
    assert read_journal(journal)[-1]["event"] == "stop"
    assert "a collision" in command("clear", path)[1]
    first, second = post(client, "go"), post(client, "go")
    assert [client.wait_for_episode(episode_id, 60).status for episode_id in (first, second)] == ["succeeded"] * 2
    assert len(strokes(journal)) == 5


def test_check_moves_nothing_draws_the_workspace_and_names_what_is_wrong(tmp_path, url):
    status, said = command("check", write_robot(tmp_path, url))
    assert status == 0 and said.count(" ok ") == 4
    assert (np.asarray(Image.open(tmp_path / "robot-workspace.png"))[236, 107:111] == (0, 255, 120)).all(axis=1).any()
    (tmp_path / "collision").touch()
    status, said = command("check", write_robot(tmp_path, url, lambda text: text.replace("0.75", "0.6")))
    assert status == 1 and said.count("FAILED") == 2 and "a collision" in said and "beyond the arm's reach" in said
    assert not read_journal(tmp_path / "journal")


def test_no_push_runs_twice_when_the_daemon_and_the_server_are_killed(tmp_path, start):
    """With the real pipeline and the simulator, through `robot serve` and a posted episode."""
    path, journal, hold = tmp_path / "robot.toml", tmp_path / "journal", tmp_path / "hold"
    with ServerProcess(tmp_path / "server", LOCAL) as server, Client(server.url) as client:
        path.write_text(
            f'name = "left"\nserver = "{server.url}"\nmotion = {{enabled = true, push_speed = 0.001}}\n'
            f"rig = {{driver = 'tests.robot.simulated:lasting_rig', journal = '{journal}'}}\n"
        )
        hold.touch()
        daemon = start("serve", path)
        episode_id = post(client, replayed(journal).task.instruction)
        until(lambda: strokes(journal) or client.get_episode(episode_id).error)
        daemon.kill()
        daemon.wait()
        moves_before = len(read_journal(journal))
        start("serve", path)
        until(lambda: len(strokes(journal)) == 2 or client.get_episode(episode_id).error)
        server.kill()
        hold.unlink()
        until(lambda: read_journal(journal)[-1]["event"] == "move")
        server.start()
        episode = client.wait_for_episode(episode_id, 400)

    assert episode.status == "succeeded", episode.error
    assert replayed(journal).verdict().solved
    planned = iter((*step.push.start, *step.push.end) for step in episode.steps if step.push)
    assert all(stroke in planned for stroke in strokes(journal)), "each stroke is a later step's push"
    lift = read_journal(journal)[moves_before]
    assert lift["start"][:2] == lift["end"][:2] and lift["end"][2] == pytest.approx(HIGH)


def test_the_first_steps_of_the_manual_work_in_the_simulator(tmp_path, server):
    path = tmp_path / "robot.toml"
    command("init", path)
    path.write_text(path.read_text().replace("http://127.0.0.1:8000", server.url))
    assert command("check", path)[0] == 0
    status, said = command("run", path, "Move the yellow cube to the red cross.")
    assert status == 0 and "Step 0: push from" in said and "succeeded" in said, said
    status, said = command("explore", path, "--pushes", 2)
    assert status == 0 and said.count("push from") == 2, said
