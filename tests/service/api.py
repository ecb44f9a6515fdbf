"""Plain HTTP calls, as an outside program would make them."""

import io
import json
import time

import httpx
from PIL import Image

SETUP = {
    "camera": {
        "width": 64,
        "height": 48,
        "fx": 61.5,
        "fy": 61.5,
        "cx": 31.5,
        "cy": 23.5,
        "camera_to_world": [[0, 1, 0, 0.45], [1, 0, 0, 0], [0, 0, -1, 0.75], [0, 0, 0, 1]],
    },
    "workspace": {"x": [0.23, 0.67], "y": [-0.31, 0.31]},
    "tool": {"kind": "board", "width": 0.10, "thickness": 0.005},
}


def picture(shade=0, size=(64, 48)):
    buffer = io.BytesIO()
    Image.new("RGB", size, (shade, 100, 100)).save(buffer, "PNG")
    return buffer.getvalue()


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.03)
    return value


def refusal(response):
    """The status and code of a problem document."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    body = response.json()
    assert body["status"] == response.status_code
    assert body["detail"]
    return response.status_code, body["code"]


class Api(httpx.Client):
    def __init__(self, server):
        key = server.env.get("KEYPLAN_API_KEY")
        super().__init__(
            base_url=server.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=90,
            trust_env=False,
            verify=False,
        )
        self.server = server

    def post_plan(self, instruction="go", image=None, files=None, key=None, **fields):
        return self.post(
            "/v1/plans",
            data={name: value for name, value in {"instruction": instruction, **fields}.items() if value is not None},
            files={"image": image or picture(), **(files or {})},
            headers={"Idempotency-Key": key} if key else {},
        )

    def submit(self, *args, **fields):
        response = self.post_plan(*args, **fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def plan(self, plan_id, wait=60):
        return self.get(f"/v1/plans/{plan_id}", params={"wait": wait}).raise_for_status().json()

    def reaches(self, plan_id, stage):
        eventually(lambda: self.plan(plan_id, wait=0)["stage"] == stage)

    def begin(self, instruction="go", **fields):
        response = self.post("/v1/episodes", json={"instruction": instruction, "setup": SETUP, **fields})
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def step(self, episode_id, n, image=None, depth=None, wait=60):
        files = {"image": image or picture(n % 256)} | ({"depth": depth} if depth else {})
        return self.put(f"/v1/episodes/{episode_id}/steps/{n}", params={"wait": wait}, files=files)

    def poll_step(self, episode_id, n):
        return self.get(f"/v1/episodes/{episode_id}/steps/{n}?wait=60").raise_for_status().json()

    def episode(self, episode_id, wait=0):
        return self.get(f"/v1/episodes/{episode_id}", params={"wait": wait}).raise_for_status().json()

    def let_go(self, name):
        """Ends the stand-in's `hold NAME` or `ask NAME`."""
        (self.server.data_dir / name).touch()

    def journal(self, event="begin"):
        """The instructions that the stand-in has begun, or ended, each with its process id."""
        file = self.server.data_dir / "journal"
        entries = map(json.loads, file.read_text().splitlines() if file.exists() else [])
        return [(instruction, pid) for kind, instruction, pid in entries if kind == event]

    def begun(self):
        return [instruction for instruction, _ in self.journal()]
