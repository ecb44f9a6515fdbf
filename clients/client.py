"""The typed client of the HTTP API."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from keyplan.clients.link import Link, LinkError
from keyplan.clients.uploads import Pixels, frame_parts, shape_parts
from keyplan.core.errors import KeyplanError
from keyplan.core.grasps import Gripper
from keyplan.core.hands import Hand
from keyplan.core.setup import Setup
from keyplan.core.validation import validate
from keyplan.core.wire import Episode, EpisodeRequest, GraspTask, HandTask, Plan, Robot, Step, TargetRequest, Task

DEFAULT_URL = "http://127.0.0.1:8000"
UNFINISHED = ("queued", "running")
LONG_POLL_S = 30.0
Targets = Sequence[TargetRequest | Mapping[str, Any]]
Item = TypeVar("Item")


class Example(BaseModel):
    """An entry of the library from which a VLM is shown examples."""

    name: str
    instruction: str
    specification: str
    shipped: bool


class _Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = None


class Client:
    """Talks to `keyplan serve`. A refusal raises KeyplanError with the server's `code`.

    The key defaults to KEYPLAN_API_KEY. While the server is busy or away, a request is repeated for `patience` seconds.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        api_key: str | None = None,
        *,
        patience: float = 10.0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._link = Link(url, api_key, patience, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()

    def ready(self) -> bool:
        """Whether the server has loaded its models."""
        try:
            self._link.send("GET", "/readyz", retry=False)
        except LinkError as error:
            if error.code != "loading":
                raise
            return False
        return True

    def plan(
        self,
        image: Pixels,
        instruction: str | None = None,
        *,
        depth: Pixels | None = None,
        setup: Setup | Mapping[str, Any] | None = None,
        seed: int = 0,
        targets: Targets | None = None,
        avoid: Sequence[str] = (),
        tolerance: float | None = None,
        timeout: float | None = None,
    ) -> Plan:
        """Submits a plan and waits for its end. A plan that fails is returned too, with its `error`."""
        goal = {"instruction": instruction, "targets": targets, "avoid": avoid, "tolerance": tolerance}
        task = validate(Task, goal | {"setup": setup or {}, "seed": seed}, "The request", "invalid_request")
        return self.wait_for_plan(self.submit_plan(task, image, depth).id, timeout)

    def grasp(
        self,
        image: Pixels,
        instruction: str,
        *,
        depth: Pixels | None = None,
        setup: Setup | Mapping[str, Any] | None = None,
        avoid: Sequence[str] = (),
        gripper: Gripper | Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> Plan:
        """Asks which tool to take and where, and waits. The plan has `grasps`, best first, or an `error`."""
        fields = {"instruction": instruction, "setup": setup or {}, "avoid": avoid, "gripper": gripper or {}}
        task = validate(GraspTask, fields, "The request", "invalid_request")
        return self.wait_for_plan(self.submit_plan(task, image, depth).id, timeout)

    def hand_grasp(
        self,
        shape: Pixels,
        instruction: str,
        *,
        depth: Pixels | None = None,
        setup: Setup | Mapping[str, Any] | None = None,
        avoid: Sequence[str] = (),
        mass: float | None = None,
        seed: int = 0,
        timeout: float | None = None,
    ) -> Plan:
        """Asks how a Shadow Hand holds a thing, and waits. The plan has `hand`, or an `error`.

        `shape` is a PLY, OBJ, STL or GLB file or (N, 3) points, in metres; with `depth` and `setup`, it is a picture.
        """
        fields = {"instruction": instruction, "setup": setup or {}, "avoid": avoid, "mass": mass, "seed": seed}
        task = validate(HandTask, fields | {"hand": Hand()}, "The request", "invalid_request")
        return self.wait_for_plan(self.submit_plan(task, shape, depth).id, timeout)

    def submit_plan(self, task: Task, image: Pixels, depth: Pixels | None = None, *, key: str | None = None) -> Plan:
        """Returns as soon as the plan is stored. The same `key` gives the same plan.

        With a HandTask and no `depth`, `image` is the shape.
        """
        fields = task.model_dump(mode="json", exclude_none=True, exclude={"hand"})
        fields |= {name: json.dumps(fields[name]) for name in ("setup", "targets", "gripper") if name in fields}
        path = _path(
            "hand-grasps" if isinstance(task, HandTask) else "grasps" if isinstance(task, GraspTask) else "plans"
        )
        files = shape_parts(image) if isinstance(task, HandTask) and depth is None else frame_parts(image, depth)
        return self._link.ask(Plan, "POST", path, data=fields, files=files, headers=_idempotent(key))

    def get_plan(self, plan_id: str, wait: float = 0) -> Plan:
        return self._link.ask(Plan, "GET", _path("plans", plan_id), wait=wait)

    def wait_for_plan(self, plan_id: str, timeout: float | None = None) -> Plan:
        waits = _waits(timeout, f"Plan {plan_id}")
        while (plan := self.get_plan(plan_id, next(waits))).status in UNFINISHED:
            pass
        return plan

    def preview(self, plan_id: str) -> bytes:
        """The plan's picture, as PNG."""
        return self._link.send("GET", _path("plans", plan_id, "preview.png")).content

    def hand_mesh(self, plan_id: str) -> bytes:
        """A hand grasp's posed hand, as PLY."""
        return self._link.send("GET", _path("plans", plan_id, "hand.ply")).content

    def plans(self) -> Iterator[Plan]:
        """Newest first."""
        return self._pages(_Page[Plan], "plans")

    def cancel_plan(self, plan_id: str) -> Plan:
        return self._link.ask(Plan, "POST", _path("plans", plan_id, "cancel"))

    def delete_plan(self, plan_id: str) -> None:
        self._link.send("DELETE", _path("plans", plan_id))

    def start_episode(self, request: EpisodeRequest, *, key: str | None = None) -> Episode:
        body = request.model_dump(mode="json", exclude_none=True)
        return self._link.ask(Episode, "POST", "/v1/episodes", json=body, headers=_idempotent(key))

    def get_episode(self, episode_id: str, wait: float = 0, *, steps: bool = True, retry: bool = True) -> Episode:
        params = {} if steps else {"first_step": 1_000_000}
        return self._link.ask(Episode, "GET", _path("episodes", episode_id), wait=wait, params=params, retry=retry)

    def wait_for_episode(self, episode_id: str, timeout: float | None = None) -> Episode:
        waits = _waits(timeout, f"Episode {episode_id}")
        while (episode := self.get_episode(episode_id, next(waits))).status in UNFINISHED:
            pass
        return episode

    def send_step(self, episode_id: str, n: int, image: Pixels, depth: Pixels | None = None, wait: float = 0) -> Step:
        """The table after push `n - 1`. Never retried: after a lost answer, send the next step with a fresh frame."""
        path = _path("episodes", episode_id, "steps", n)
        return self._link.ask(Step, "PUT", path, files=frame_parts(image, depth), wait=wait, retry=False)

    def get_step(self, episode_id: str, n: int, wait: float = 0) -> Step:
        return self._link.ask(Step, "GET", _path("episodes", episode_id, "steps", n), wait=wait, retry=False)

    def step_file(self, episode_id: str, n: int, name: str) -> bytes:
        """`image` or `depth` as they were sent, or `preview.png`."""
        return self._link.send("GET", _path("episodes", episode_id, "steps", n, name)).content

    def animation(self, episode_id: str) -> bytes:
        """The episode's previews, as GIF."""
        return self._link.send("GET", _path("episodes", episode_id, "animation.gif")).content

    def episodes(self) -> Iterator[Episode]:
        """Newest first, without their steps."""
        return self._pages(_Page[Episode], "episodes")

    def cancel_episode(self, episode_id: str, detail: str | None = None) -> Episode:
        body = {"detail": detail and detail[:2000]}
        return self._link.ask(Episode, "POST", _path("episodes", episode_id, "cancel"), json=body)

    def delete_episode(self, episode_id: str) -> None:
        self._link.send("DELETE", _path("episodes", episode_id))

    def register_robot(self, name: str, setup: Setup, wait: float = 0) -> Robot:
        """Keeps a robot online. With `wait`, it answers as soon as the robot has an episode."""
        body = setup.model_dump(mode="json", exclude_none=True)
        return self._link.ask(Robot, "PUT", _path("robots", name), json=body, wait=wait, retry=False)

    def robots(self) -> list[Robot]:
        return list(self._pages(_Page[Robot], "robots"))

    def examples(self) -> list[Example]:
        return list(self._pages(_Page[Example], "examples"))

    def add_example(self, plan_id: str, name: str | None = None) -> Example:
        """Keeps a plan that succeeded as an example."""
        return self._link.ask(Example, "POST", "/v1/examples", json={"plan": plan_id, "name": name}, retry=False)

    def remove_example(self, name: str) -> None:
        self._link.send("DELETE", _path("examples", name))

    def _pages(self, model: type[_Page[Item]], collection: str) -> Iterator[Item]:
        page = self._link.ask(model, "GET", _path(collection))
        yield from page.items
        while page.next:
            page = self._link.ask(model, "GET", _path(collection), params={"cursor": page.next})
            yield from page.items


def _path(*parts: str | int) -> str:
    """Dots are escaped too, so that no id can climb out of its route."""
    return "/v1/" + "/".join(quote(str(part), safe="").replace(".", "%2E") for part in parts)


def _idempotent(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": key or uuid.uuid4().hex}


def _waits(timeout: float | None, what: str) -> Iterator[float]:
    """The lengths of the long polls that fill `timeout`; asking for one more raises."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while True:
        yield round(min(LONG_POLL_S, max(deadline - time.monotonic(), 0)), 3)
        if time.monotonic() >= deadline:
            raise KeyplanError("timeout", f"{what} has not ended after {timeout:g} s; it goes on, so ask again later.")
