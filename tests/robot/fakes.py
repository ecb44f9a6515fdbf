"""An arm, a camera and a server that misbehave on request. The arm and camera also load by import path."""

import json
import math
import re
import time
from dataclasses import astuple
from pathlib import Path

import httpx
import numpy as np

from keyplan.clients.hardware import Arm, Camera, Capture, Pose, Rig
from keyplan.core.setup import Board
from tests.inputs.tabletop import setup

LENGTH, HOME = 0.15, (0.2, -0.4)
LOW, HIGH = LENGTH + 0.003, LENGTH + 0.12
SETUP = setup().model_copy(update={"tool": Board()})


class FakeArm(Arm):
    """Arrives at once, unless `quirk(arm, target)` returns True to say that it has dealt with the move."""

    def __init__(self, quirk=lambda arm, target: False):
        self.at, self.quirk = Pose(*HOME, HIGH), quirk
        self.moves, self.speeds, self.stops, self.enabled = [], [], 0, False
        self.trouble, self.under_way, self.moved_at = None, False, 0.0

    def pose(self):
        return self.at

    def enable(self):
        self.enabled = True

    def start_move(self, target, speed):
        self.moves.append((self.at, target))
        self.speeds.append(speed)
        if not self.quirk(self, target):
            self.at = target
        self.moved_at = time.monotonic()

    def moving(self):
        return self.under_way

    def stop(self):
        self.stops, self.under_way = self.stops + 1, False

    def fault(self):
        return self.trouble

    @property
    def strokes(self):
        return [((a.x, a.y), (b.x, b.y)) for a, b in self.moves if is_stroke(a, b)]


def is_stroke(start, end):
    """Any sideways move below the travel height."""
    return min(start.z, end.z) < HIGH - 0.01 and math.hypot(start.x - end.x, start.y - end.y) > 1e-6


class JournalArm(FakeArm):
    """Outlives its daemon in a file of its moves. While the file `hold` is beside that, a stroke sticks half-way."""

    def __init__(self, journal):
        super().__init__()
        self.journal = Path(journal)
        for entry in read_journal(self.journal):
            self.at = Pose(*entry["at"])

    def _note(self, event, **more):
        with self.journal.open("a") as file:
            file.write(json.dumps({"event": event, "at": astuple(self.at)} | more) + "\n")

    def start_move(self, target, speed):
        start, self.target, stroke = self.at, target, is_stroke(self.at, target)
        self.under_way = stroke and self.journal.with_name("hold").exists()
        self.at = Pose(*(np.add(astuple(start), astuple(target)) / 2).tolist()) if self.under_way else target
        self._note("stroke" if stroke else "move", start=astuple(start), end=astuple(target))

    def moving(self):
        if self.under_way and not self.journal.with_name("hold").exists():
            self.at, self.under_way = self.target, False
        return self.under_way

    def stop(self):
        super().stop()
        self._note("stop")

    def fault(self):
        return "a collision" if self.journal.with_name("collision").exists() else None

    def clear_fault(self):
        self.journal.with_name("collision").unlink(missing_ok=True)


def read_journal(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class FakeCamera(Camera):
    """Each frame differs. After an arm's move, the first `buffered` frames are from before it, and are red."""

    def __init__(self, arm=None, buffered=0):
        self.arm, self.buffered, self.served = arm, buffered, {}

    def capture(self):
        rgb = np.full((480, 640, 3), 128, np.uint8)
        rgb[:16] = np.random.default_rng().integers(256, size=(16, 640, 1))
        moved_at = getattr(self.arm, "moved_at", 0.0)
        self.served[moved_at] = self.served.get(moved_at, 0) + 1
        if self.served[moved_at] <= self.buffered:
            return Capture(rgb * np.uint8([1, 0, 0]), None, moved_at - 0.01)
        return Capture(rgb, None, time.monotonic())

    def intrinsics(self):
        return SETUP.camera


def rig(arm=None, buffered=0, tool=SETUP.tool):
    arm = arm or FakeArm()
    return Rig(FakeCamera(arm, buffered), arm, SETUP.model_copy(update={"tool": tool}), LENGTH)


class FakeServer:
    """One episode of the given pushes. `meddle(request, answer)` may drop or change any answer."""

    def __init__(self, pushes, meddle=lambda request, answer: answer):
        self.pushes, self.meddle, self.steps, self.uploads = pushes, meddle, [], []
        request = {"instruction": "go", "setup": SETUP.model_dump(mode="json")}
        self.episode = {"id": "e", "status": "running", "request": request, "created_at": "2026-01-01T00:00:00Z"}
        self.transport = httpx.MockTransport(self._handle)

    def _handle(self, request):
        answer = self.meddle(request, self._answer(request))
        return answer if isinstance(answer, httpx.Response) else httpx.Response(200, text=json.dumps(answer))

    def _answer(self, request):
        path = request.url.path
        if step := re.search(r"/steps/(\d+)$", path):
            return self._put(int(step[1]), request) if request.method == "PUT" else self.steps[int(step[1])]
        if path.endswith("/cancel") and self.episode["status"] == "running":
            self.episode |= {"status": "cancelled", "error": {"code": "cancelled"} | json.loads(request.content)}
        return self.episode | {"next_step": len(self.steps)}

    def _put(self, n, request):
        if n != len(self.steps) or self.episode["status"] != "running":
            return httpx.Response(409, json={"code": "step_conflict", "detail": "", "next_step": len(self.steps)})
        self.uploads.append(request.read())
        if n < len(self.pushes):
            start, end = self.pushes[n]
            push = {"start": start, "end": end, "start_pixel": (0, 0), "end_pixel": (0, 0)}
            self.steps.append({"step": n, "status": "push", "push": push})
        else:
            self.steps.append({"step": n, "status": "succeeded"})
            self.episode["status"] = "succeeded"
        return self.steps[n]
