"""The main flows, on the real models in a real server."""

import io
import json
import re
import subprocess
import sys

import pytest
from PIL import Image

from tests.service.api import SETUP, Api, refusal
from tests.service.fixtures import ROOT


@pytest.fixture(scope="module")
def real(server):
    with Api(server) as client:
        yield client


def test_a_plan_is_drawn_and_becomes_an_example(real):
    sample = real.get("/v1/samples").json()["items"][0]
    image, depth = (real.get(f"/v1/samples/{sample['name']}/{name}").content for name in ("image.jpg", "depth.png"))
    plan = real.plan(real.submit(sample["instruction"], image, {"depth": depth}, setup=json.dumps(sample["setup"])))
    assert plan["error"] is None
    assert sorted(thing["kind"] for thing in plan["result"]["objects"]) == ["granular", "mark"]
    assert plan["result"]["pushes"]
    assert Image.open(io.BytesIO(real.get(f"/v1/plans/{plan['id']}/preview.png").content)).width >= 640

    added = real.post("/v1/examples", json={"plan": plan["id"], "name": "my-beans"})
    assert added.status_code == 201, added.text
    path = added.headers["Location"]
    assert real.get(path).json()["specification"] == plan["result"]["specification"]
    assert Image.open(io.BytesIO(real.get(f"{path}/picture.jpg").content)).format == "JPEG"
    shipped = next(example for example in real.get("/v1/examples").json()["items"] if example["shipped"])
    assert refusal(real.delete(f"/v1/examples/{shipped['name']}"))[0] == 409
    assert real.delete(path).status_code == 204
    assert refusal(real.get(path))[0] == 404


def test_a_failed_plan_is_no_example(api):
    plan = api.plan(api.submit("refuse rope"))
    assert refusal(api.post("/v1/examples", json={"plan": plan["id"]})) == (409, "not_an_example")


def test_an_unknown_model_is_refused_at_once(real):
    order = {"instruction": "go", "setup": SETUP, "model": "nobody"}
    assert refusal(real.post("/v1/episodes", json=order)) == (422, "unknown_model")


def test_stored_frames_replay_to_the_same_pushes(real):
    order = {"sample": "cube-collection", "instruction": "Move all the cubes to the pink cross."}
    episode = real.episode(real.post("/v1/simulations", json=order).json()["id"], wait=60)
    assert (episode["status"], episode["error"]) == ("succeeded", None)
    replay = real.post("/v1/episodes", json=episode["request"]).json()["id"]
    for step in episode["steps"]:
        stored = f"/v1/episodes/{episode['id']}/steps/{step['step']}"
        again = real.step(
            replay, step["step"], real.get(f"{stored}/image").content, real.get(f"{stored}/depth").content
        )
        assert (again.json()["status"], again.json()["push"]) == (step["status"], step["push"])
    animation = Image.open(io.BytesIO(real.get(f"/v1/episodes/{episode['id']}/animation.gif").content))
    assert animation.n_frames == len(episode["steps"])


def test_the_commands_in_the_manual_work(real, tmp_path):
    (tmp_path / "table.jpg").write_bytes(real.get("/v1/samples/beans-into-square/image.jpg").content)
    page = (ROOT / "docs" / "api.md").read_text().replace("http://127.0.0.1:8000", real.server.url)
    blocks = dict(reversed(re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL)))  # The first of each.

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    post, poll = blocks["sh"].splitlines()
    plan_id = json.loads(run("sh", "-c", post))["id"]
    assert json.loads(run("sh", "-c", poll.replace("ID", plan_id)))["result"]["pushes"]
    assert "->" in run(sys.executable, "-c", blocks["python"])
    assert Image.open(tmp_path / "plan.png").format == "PNG"
