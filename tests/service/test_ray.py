import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

from keyplan.clients.client import Client
from keyplan.clients.daemon import Daemon
from keyplan.core.errors import KeyplanError
from keyplan.service.process import ServerProcess
from keyplan.simulation.cluster import spread
from keyplan.simulation.robot import rig_for
from keyplan.simulation.tools.parts import labelled_tool
from keyplan.simulation.trial import Trial
from tests.service.api import Api, eventually
from tests.service.backends import free_port, ray_cluster
from tests.service.fixtures import LOCAL, standin_process


@pytest.fixture(scope="module")
def cluster():
    with ray_cluster(cpus=5) as env:
        yield env


class TestStandIn:
    @pytest.fixture(scope="class")
    @staticmethod
    def api(cluster, tmp_path_factory):
        with standin_process(tmp_path_factory.mktemp("ray"), **cluster) as process, Api(process) as client:
            eventually(lambda: "keyplan_workers_ready 2.0" in client.get("/metrics").text, seconds=120)
            yield client

    def test_two_workers_compute_at_once_and_can_be_stopped(self, api):
        plans = [api.submit("hold one"), api.submit("hold two")]
        for plan_id in plans:
            api.reaches(plan_id, "planning")
        pids = dict(api.journal())
        assert len({pids["hold one"], pids["hold two"], api.server.pid}) == 3
        api.post(f"/v1/plans/{plans[0]}/cancel")
        eventually(lambda: "hold one" in dict(api.journal("end")))
        api.let_go("two")
        assert api.plan(plans[1])["status"] == "succeeded"

    def test_failures_cross_the_wire_with_their_codes(self, api):
        assert api.plan(api.submit("refuse rope"))["error"]["code"] == "object_not_found"
        assert api.plan(api.submit("raise"))["error"]["code"] == "internal"

    def test_a_hand_grasp_comes_back_with_its_mesh(self, api):
        points = labelled_tool("hammer", np.random.default_rng(3), 5000).points
        with Client(api.server.url) as client:
            assert client.hand_mesh(client.hand_grasp(points, "hold it by the handle").id).startswith(b"ply")

    def test_a_step_whose_worker_is_killed_is_answered_by_another(self, api):
        episode_id = api.begin("hold killed")
        api.step(episode_id, 0, wait=0)
        os.kill(eventually(lambda: dict(api.journal()).get("hold killed")), signal.SIGKILL)
        api.let_go("killed")
        assert api.poll_step(episode_id, 0)["status"] == "push"
        assert [api.step(episode_id, n).json()["status"] for n in (1, 2)] == ["push", "succeeded"]

    def test_a_plan_that_kills_its_workers_fails_alone(self, api):
        bystander = api.submit("ask bystander")
        api.reaches(bystander, "asking")
        poison = api.plan(api.submit("crash"))
        assert (poison["error"]["code"], api.begun().count("crash")) == ("internal", 3)
        api.let_go("bystander")
        assert api.plan(bystander)["status"] == "succeeded"


def test_a_real_episode_ends_right_though_its_worker_is_killed(cluster, tmp_path):
    trial = Trial("cube-collection", seed=9)

    def kill_the_worker(step, _capture):
        if step.step == 1:
            (worker,) = (child for child in psutil.Process().children(recursive=True) if "ray::Host" in child.name())
            worker.kill()

    with (
        ServerProcess(tmp_path, LOCAL | cluster | {"KEYPLAN_RAY_WORKERS": "1"}) as server,
        Client(server.url) as client,
    ):
        episode = Daemon(client, rig_for(trial), on_step=kill_the_worker).run(trial.task.instruction)
    assert "lost worker 0" in server.log
    assert (episode.status, trial.verdict().solved) == ("succeeded", True)


def test_spread_keeps_the_order_on_other_processes(cluster):
    program = (
        "import os; from keyplan.simulation.cluster import spread\n"
        "squares, pids = zip(*spread(lambda n: (n * n, os.getpid()), range(50)))\n"
        "assert squares == tuple(n * n for n in range(50)) and os.getpid() not in pids"
    )
    subprocess.run([sys.executable, "-c", program], env=os.environ | cluster, check=True, timeout=120)


def test_spread_stays_in_process_without_an_address(monkeypatch):
    monkeypatch.delenv("KEYPLAN_RAY_ADDRESS", raising=False)
    assert list(spread(lambda n: (n, os.getpid()), range(2))) == [(0, os.getpid()), (1, os.getpid())]


def test_a_dead_address_is_named(monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("KEYPLAN_RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    with pytest.raises(KeyplanError, match="cannot be joined"):
        list(spread(abs, [1]))
