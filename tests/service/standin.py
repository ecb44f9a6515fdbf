"""The real server round a pipeline that has no models and does as its instruction says.

`hold X` computes and `ask X` waits for a VLM until the file X is in the data folder. `crash` kills the process, `raise`
and `nan` have bugs, and `refuse` finds nothing. An episode pushes twice and then succeeds.
"""

import argparse
import io
import json
import os
import signal
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from PIL import Image

from keyplan.core.decode import decode_frame
from keyplan.core.errors import KeyplanError, PlanError
from keyplan.core.scene import Scene
from keyplan.core.setup import Board
from keyplan.core.wire import Exchange, PlanResult, Push, StepRecord
from keyplan.prompt_library.library import Library

PUSH = Push(start=(0.45, 0.0), end=(0.4, 0.0), start_pixel=(10, 10), end_pixel=(30, 10))


class StandIn:
    def __init__(self, folder):
        self.folder = self.data_dir = folder
        while (folder / "loading").exists():
            time.sleep(0.02)
        if (folder / "broken").exists():
            raise KeyplanError("model_unavailable", "The download of SAM failed.")

    def _note(self, event, instruction):
        with (self.folder / "journal").open("a") as journal:
            journal.write(json.dumps([event, instruction, os.getpid()]) + "\n")

    def _act(self, instruction, progress):
        verb, _, name = (instruction or "").partition(" ")
        progress("perceiving")
        self._note("begin", instruction)
        try:
            if verb == "ask":
                progress("asking")
            while verb in ("ask", "hold") and not (self.folder / name).exists():
                time.sleep(0.02)
                if verb == "hold":
                    progress("planning")
            progress("planning")
            if verb == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if verb == "raise":
                raise RuntimeError(f"a bug that quotes {os.environ.get('KEYPLAN_API_KEY')}")
            if verb == "refuse":
                raise PlanError("object_not_found", f"No {name} is in view.")
        finally:
            self._note("end", instruction)
        empty = {
            "objects": [],
            "keypoints": [],
            "targets": [],
            "timings": {"plan": float("nan" if verb == "nan" else 0)},
        }
        shipped = [example.name for example in Library(self.folder).examples()]
        empty["exchange"] = Exchange(prompt=instruction or "", reply=instruction or "", examples=shipped[:3])
        return PlanResult(interpreter="stand-in", specification=instruction or "", tool=Board(), pushes=[PUSH], **empty)

    def plan(self, task, image, depth, progress):
        frame = decode_frame(image, depth, task.setup)
        preview = io.BytesIO()
        Image.new("RGB", (8, 8)).save(preview, "PNG")
        result = self._act(task.instruction, progress)
        return SimpleNamespace(result=result, preview=preview.getvalue(), scene=Scene(view=frame.view, objects=()))

    def step(self, request, state, n, frame, progress):
        assert json.loads(state or "-1") == n - 1
        result = self._act(request.instruction, progress)
        done = n >= 2
        record = StepRecord(step=n, status="succeeded" if done else "push", push=None if done else PUSH, result=result)
        return SimpleNamespace(record=record, state=json.dumps(n))


if __name__ == "__main__":
    from keyplan.service.server import serve
    from keyplan.service.settings import load_settings
    from tests.service.standin import StandIn as Importable

    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int)
    parser.add_argument("--data-dir", type=Path)
    options = parser.parse_args()
    serve(load_settings(options.data_dir), "127.0.0.1", options.port, partial(Importable, options.data_dir))
