"""Leaves a small data folder as this version writes it: `python -m tests.service.stored.make VERSION`.

Run it once for each new schema version. A folder that has been released is never made again.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from PIL import Image

from keyplan.service.pictures import encode
from keyplan.service.process import ServerProcess
from keyplan.simulation.render import Renderer
from keyplan.simulation.tasks import TASKS, task_layout
from tests.service.api import Api, picture
from tests.service.fixtures import LOCAL

layout, instruction = task_layout("cube-movement", 2), TASKS["cube-movement"].instruction
renderer = Renderer.random(layout, 2, size=(320, 240))
image = encode(Image.fromarray(renderer.render(layout.items).rgb), "JPEG", quality=85)
setup = renderer.setup.model_dump(mode="json")

with tempfile.TemporaryDirectory() as folder, ServerProcess(Path(folder), LOCAL) as server, Api(server) as api:
    server.wait_ready()
    assert api.plan(api.submit(instruction, image, key="first", setup=json.dumps(setup)))["result"]
    assert api.plan(api.submit("Straighten the rope.", image, setup=json.dumps(setup)))["error"]
    api.put("/v1/robots/arm", json=setup)
    assert api.step(api.begin(instruction, robot="arm", setup={}), 0, image).json()["push"]
    api.submit("Move the yellow cube 5 cm left.", image, setup=json.dumps(setup))
    server.kill()
    kept = Path(__file__).parent / f"v{sys.argv[1]}"
    kept.mkdir()
    with closing(sqlite3.connect(Path(folder) / "keyplan.db", isolation_level=None)) as database:
        # A preview is half a megabyte, and the store only hands it back.
        database.execute("UPDATE files SET data = ? WHERE name = 'preview'", [picture()])
        database.execute("VACUUM INTO ?", [str(kept / "keyplan.db")])
