import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from keyplan.core.errors import KeyplanError
from tests.service.api import SETUP, Api, eventually, picture, refusal
from tests.service.backends import postgres_server


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return {"KEYPLAN_DATABASE_URL": request.getfixturevalue("postgres").url} if request.param == "postgres" else {}


def prune(server, *options):
    command = [sys.executable, "-m", "keyplan", "prune", "--data-dir", server.data_dir, *options]
    return subprocess.run(command, env=server.env, capture_output=True, text=True)


def test_accepted_work_survives_kill_9_and_goes_only_when_pruned(start_standin, database):
    server = start_standin(**database)
    with Api(server) as api:
        done = api.plan(api.submit("done \0 ü", key="done"))
        api.put("/v1/robots/arm", json=SETUP)
        episode_id = api.begin("ask step", robot="arm")
        api.step(episode_id, 0, wait=0)
        running, queued = api.submit("hold plan"), api.submit("queued")
        api.reaches(running, "planning")
        server.kill()
        api.let_go("plan")
        api.let_go("step")
        server.start()
        assert [api.plan(plan_id)["status"] for plan_id in (running, queued)] == ["succeeded"] * 2
        assert api.poll_step(episode_id, 0)["status"] == api.step(episode_id, 1).json()["status"] == "push"
        assert api.plan(api.submit("done \0 ü", key="done")) == done
        assert api.begun().count("done \0 ü") == 1
        assert api.get("/v1/robots").json()["items"][0]["episode"] == episode_id
        assert (server.data_dir / "keyplan.db").exists() != bool(database)

        assert prune(server, "--older-than", "1h").stdout == "Deleted plans: 0, episodes: 0.\n"
        assert prune(server, "--older-than", "0s").stdout == "Deleted plans: 3, episodes: 0.\n"
        assert api.get("/v1/plans").json()["items"] == []
        assert api.step(episode_id, 2).json()["status"] == "succeeded"


def test_a_plan_that_kills_the_server_is_tried_three_times_and_fails_alone(start_standin):
    server = start_standin()
    with Api(server) as api:
        bystander = api.submit("ask bystander")
        gate, poison, behind = api.submit("hold gate"), api.submit("crash"), api.submit("behind")
        api.let_go("gate")
        for _ in range(3):
            assert server.process.wait(60) == -9
            server.start()
        api.let_go("bystander")
        assert [api.plan(plan_id)["status"] for plan_id in (bystander, gate, behind)] == ["succeeded"] * 3
        assert "3 times" in api.plan(poison)["error"]["detail"]
        assert api.begun().count("crash") == 3


def test_sigterm_finishes_what_has_begun_and_keeps_the_rest(start_standin):
    server = start_standin()
    with Api(server) as api, ThreadPoolExecutor() as pool:
        running, queued = api.submit("hold drain"), api.submit("queued")
        api.reaches(running, "planning")
        polls = [pool.submit(api.plan, plan_id) for plan_id in (running, queued)]
        server.process.terminate()
        eventually(lambda: api.get("/readyz").json().get("code") == "draining")
        assert refusal(api.post_plan()) == (503, "draining")
        api.let_go("drain")
        assert [poll.result()["status"] for poll in polls] == ["succeeded", "queued"]
        assert server.process.wait(60) == 0
        server.start()
        assert api.plan(queued)["status"] == "succeeded"


def test_work_that_outlasts_the_drain_is_not_blamed_for_it(start_standin):
    server = start_standin(KEYPLAN_DRAIN_SECONDS="0")
    with Api(server) as api:
        plan_id = api.submit("hold long")
        api.reaches(plan_id, "planning")
        server.stop()
        api.let_go("long")
        server.start()
        assert api.plan(plan_id)["status"] == "succeeded"
        assert "try 2" not in server.log


def test_simulations_are_bounded_and_end_with_their_server(start_standin):
    server, order = start_standin(), {"sample": "avoid-cube", "instruction": "ask simulated"}
    with Api(server) as api:
        started = [api.post("/v1/simulations", json=order).json()["id"] for _ in range(4)]
        assert refusal(api.post("/v1/simulations", json=order)) == (429, "queue_full")
        server.kill()
        server.start()
        assert all("restarted" in api.episode(episode_id)["error"]["detail"] for episode_id in started)


def test_a_nearly_full_disk_refuses_new_work(start_standin):
    with Api(start_standin(KEYPLAN_MIN_FREE_MIB=str(2**40))) as api:
        assert refusal(api.post_plan()) == (507, "disk_full")
        assert api.get("/v1/plans").json()["items"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_failing_writes_refuse_new_work_and_lose_no_accepted_work(start_standin):
    with Api(start_standin()) as api:
        accepted = api.submit("hold disk")
        api.reaches(accepted, "planning")
        process, unlimited = psutil.Process(api.server.pid), psutil.RLIM_INFINITY
        process.rlimit(psutil.RLIMIT_FSIZE, (20_000, unlimited))
        assert refusal(api.post_plan()) == (507, "disk_full")
        assert refusal(api.post_plan(image=picture() + bytes(2**21))) == (507, "disk_full")
        api.let_go("disk")
        assert api.plan(accepted, wait=0.5)["status"] == "running"
        process.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        assert api.plan(accepted)["status"] == "succeeded"
        assert len(api.get("/v1/plans").json()["items"]) == 1


def test_accepted_work_waits_out_a_postgres_restart(start_standin, postgres):
    with Api(start_standin(KEYPLAN_DATABASE_URL=postgres.url)) as api:
        accepted = api.submit("hold outage")
        api.reaches(accepted, "planning")
        postgres.stop()
        api.let_go("outage")
        assert refusal(api.post_plan()) == (503, "store_unavailable")
        postgres.start()
        assert api.plan(accepted)["status"] == "succeeded"
        assert postgres.password not in api.server.log
        api.delete(f"/v1/plans/{accepted}")


def test_a_second_server_cannot_share_a_data_folder(api, start_standin, tmp_path):
    (tmp_path / "server.lock").hardlink_to(api.server.data_dir / "server.lock")
    with pytest.raises(KeyplanError, match="Another keyplan server"):
        start_standin()


def test_prune_refuses_an_age_without_a_clear_unit(api):
    assert prune(api.server, "--older-than", "6m").returncode == 2
