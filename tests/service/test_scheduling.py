import asyncio

import httpx
import psutil
import pytest

from keyplan.core.errors import KeyplanError
from tests.service.api import Api, eventually, refusal


def test_one_plan_computes_at_a_time_and_a_step_goes_ahead_of_all(api):
    running, waiting = api.submit("hold turn"), api.submit("after the turn")
    api.reaches(running, "planning")
    assert api.step(api.begin(), 0).json()["status"] == "push"
    assert [api.plan(plan_id, wait=0)["status"] for plan_id in (running, waiting)] == ["running", "queued"]
    api.let_go("turn")
    assert [api.plan(plan_id)["status"] for plan_id in (running, waiting)] == ["succeeded"] * 2


def test_a_slow_vlm_blocks_no_one_and_its_plan_waits_its_turn_afterwards(api):
    slow = api.submit("ask slow")
    api.reaches(slow, "asking")
    assert api.plan(api.submit())["status"] == "succeeded"
    api.reaches(api.submit("hold busy"), "planning")
    api.let_go("slow")
    assert api.plan(slow, wait=0.3)["status"] == "running"
    api.let_go("busy")
    assert api.plan(slow)["status"] == "succeeded"


def test_waiting_clients_hold_no_threads(api):
    plan_id = api.submit("hold polls")
    server = psutil.Process(api.server.pid)

    async def poll_at_once():
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(base_url=api.base_url, limits=limits, timeout=90, trust_env=False) as client:
            polls = asyncio.gather(*(client.get(f"/v1/plans/{plan_id}?wait=60") for _ in range(150)))
            await asyncio.to_thread(eventually, lambda: len(server.net_connections()) > 150)
            assert (await client.get("/v1/plans?limit=1")).json()["items"][0]["status"] == "running"
            assert server.num_threads() < 60
            api.let_go("polls")
            return await polls

    assert {answer.json()["status"] for answer in asyncio.run(poll_at_once())} == {"succeeded"}


def test_plans_are_taken_while_the_models_load(start_standin, tmp_path):
    (tmp_path / "loading").touch()
    with Api(start_standin()) as api:
        assert api.get("/healthz").status_code == 200
        assert refusal(api.get("/readyz")) == (503, "loading")
        plan_id = api.submit()
        assert api.plan(plan_id, wait=0.1)["status"] == "queued"
        (tmp_path / "loading").unlink()
        assert api.plan(plan_id)["status"] == "succeeded"
        assert api.get("/readyz").status_code == 200


def test_a_failed_load_is_reported_with_its_cause(start_standin, tmp_path):
    (tmp_path / "broken").touch()
    with Api(start_standin()) as api:
        assert "download of SAM failed" in api.plan(api.submit())["error"]["detail"]
        assert refusal(api.get("/readyz")) == (503, "load_failed")
        with pytest.raises(KeyplanError, match="download of SAM failed"):
            api.server.wait_ready()
