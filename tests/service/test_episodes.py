import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from PIL import Image

from tests.service.api import SETUP, eventually, picture, refusal


def test_an_episode_runs_to_its_end_and_keeps_every_step(api):
    episode_id = api.begin()
    assert api.episode(episode_id)["status"] == "queued"
    answers = [api.step(episode_id, n).json() for n in range(3)]
    assert [(step["step"], step["status"]) for step in answers] == [(0, "push"), (1, "push"), (2, "succeeded")]
    episode = api.episode(episode_id)
    assert (episode["status"], episode["next_step"]) == ("succeeded", 3)
    assert [step["result"]["interpreter"] for step in episode["steps"]] == ["stand-in"] * 3
    assert api.get(f"/v1/episodes/{episode_id}/steps/1/image").content == picture(1)
    assert [step["step"] for step in api.get(f"/v1/episodes/{episode_id}?first_step=2").json()["steps"]] == [2]
    assert refusal(api.step(episode_id, 3)) == (409, "episode_ended")


def test_a_step_sent_again_is_answered_and_not_planned_again(api):
    episode_id = api.begin("twice")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.step(episode_id, 0).json(), range(4)))
    api.step(episode_id, 1)
    assert all(answer == api.step(episode_id, 0).json() for answer in answers)
    assert api.begun().count("twice") == 2


def test_another_frame_or_a_step_out_of_order_names_the_next_step(api):
    episode_id = api.begin()
    api.step(episode_id, 0)
    for conflict in (api.step(episode_id, 0, picture(99)), api.step(episode_id, 2)):
        assert refusal(conflict) == (409, "step_conflict")
        assert conflict.json()["next_step"] == 1


def test_an_undecided_step_is_202_and_holds_back_the_next(api):
    episode_id = api.begin("hold undecided")
    pending = api.step(episode_id, 0, wait=0)
    assert (pending.status_code, pending.json()["status"]) == (202, "planning")
    assert refusal(api.step(episode_id, 1)) == (409, "step_pending")
    api.let_go("undecided")
    assert api.poll_step(episode_id, 0)["status"] == "push"


def test_a_bad_frame_is_refused_and_does_not_use_up_the_step(api):
    episode_id = api.begin()
    assert refusal(api.step(episode_id, 0, picture(size=(80, 60)))) == (422, "size_mismatch")
    assert api.step(episode_id, 0).json()["status"] == "push"


def test_cancel_ends_the_step_in_hand_with_the_reason_given(api):
    episode_id = api.begin("hold stopped")
    api.step(episode_id, 0, wait=0)
    eventually(lambda: "hold stopped" in api.begun())
    episode = api.post(f"/v1/episodes/{episode_id}/cancel", json={"detail": "The arm was stopped."}).json()
    assert (episode["status"], episode["error"]["detail"]) == ("cancelled", "The arm was stopped.")
    step = api.poll_step(episode_id, 0)
    assert (step["status"], step["push"], step["error"]["code"]) == ("failed", None, "cancelled")
    eventually(lambda: "hold stopped" in dict(api.journal("end")))


def test_a_bug_in_a_step_fails_its_episode(api):
    episode_id = api.begin("raise")
    assert api.step(episode_id, 0).json()["error"]["code"] == "internal"
    assert api.episode(episode_id)["status"] == "failed"


@pytest.mark.parametrize(
    ("setup", "named"),
    [
        (SETUP | {"tool": None}, "tool"),
        (SETUP | {"workspace": None}, "workspace"),
        (SETUP | {"camera": SETUP["camera"] | {"camera_to_world": None}}, "camera_to_world"),
        (SETUP | {"workspace": {"x": [3, 3.4], "y": [3, 3.4]}}, "view"),
    ],
)
def test_an_episode_needs_a_whole_and_possible_setup(api, setup, named):
    response = api.post("/v1/episodes", json={"instruction": "go", "setup": setup})
    assert refusal(response)[0] == 422
    assert named in response.json()["detail"]


def test_a_key_makes_one_episode(api):
    def post(instruction):
        return api.post(
            "/v1/episodes", json={"instruction": instruction, "setup": SETUP}, headers={"Idempotency-Key": "e"}
        )

    assert post("go").json()["id"] == post("go").json()["id"]
    assert refusal(post("other")) == (422, "idempotency_mismatch")


def test_steps_are_drawn_and_animated(api):
    episode_id = api.begin()
    assert refusal(api.get(f"/v1/episodes/{episode_id}/animation.gif")) == (404, "not_found")
    for n in range(3):
        api.step(episode_id, n, picture(80 * n))
    assert Image.open(io.BytesIO(api.get(f"/v1/episodes/{episode_id}/steps/0/preview.png").content)).format == "PNG"
    assert Image.open(io.BytesIO(api.get(f"/v1/episodes/{episode_id}/animation.gif").content)).n_frames == 3


def online(api, name):
    return {robot["name"]: robot["online"] for robot in api.get("/v1/robots").json()["items"]}.get(name)


def test_a_waiting_robot_is_given_its_episodes_oldest_first(api):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(api.put, "/v1/robots/left?wait=60", json=SETUP)
        eventually(lambda: online(api, "left"))
        first = api.begin(robot="left", setup={})
        assert waiting.result().json()["episode"] == first
    second = api.begin(robot="left", setup={"workspace": {"x": [0.3, 0.6], "y": [-0.2, 0.2]}})
    setup = api.episode(second)["request"]["setup"]
    assert (setup["workspace"]["x"], setup["tool"]) == ([0.3, 0.6], SETUP["tool"])
    assert api.put("/v1/robots/left", json=SETUP).json()["episode"] == first
    api.post(f"/v1/episodes/{first}/cancel")
    assert api.put("/v1/robots/left", json=SETUP).json()["episode"] == second


def test_no_episode_waits_for_a_robot_that_is_not_there(api):
    order = {"instruction": "go", "robot": "gone"}
    assert refusal(api.post("/v1/episodes", json=order)) == (404, "robot_not_found")
    with pytest.raises(httpx.ReadTimeout):
        api.put("/v1/robots/gone?wait=60", json=SETUP, timeout=1)
    eventually(lambda: online(api, "gone") is False, seconds=20)
    assert refusal(api.post("/v1/episodes", json=order)) == (409, "robot_offline")
    assert api.delete("/v1/robots/gone").status_code == 204
    assert online(api, "gone") is None
