"""Settings files, and the `keyplan robot` commands run in this process."""

import json

from typer.testing import CliRunner

from keyplan.cli.robot import app
from keyplan.core.errors import KeyplanError
from tests.inputs.tabletop import pose

SETTINGS = """\
name = "left"
server = "{url}"
table_z = 0

[camera]
driver = "tests.robot.fakes:FakeCamera"

[arm]
driver = "tests.robot.fakes:JournalArm"
journal = '{folder}/journal'

[tool]
kind = "board"
width = 0.1
thickness = 5e-03
length = 0.15

[workspace]
x = [0.25, 0.65]
y = [-0.28, 0.28]

[motion]
enabled = true
home = [0.2, -0.4]
reach = [0.15, 0.75]
push_speed = 0.002
"""


def write_robot(folder, url="http://keyplan.invalid", edit=lambda text: text):
    (folder / "robot.toml").write_text(edit(SETTINGS.format(url=url, folder=folder)))
    (folder / "robot-pose.json").write_text(json.dumps({"camera_to_world": pose().tolist()}))
    return folder / "robot.toml"


def command(*arguments, **options):
    """Its exit status and all that it says."""
    result = CliRunner().invoke(app, list(map(str, arguments)), **options)
    if not isinstance(result.exception, KeyplanError | SystemExit | None):
        raise result.exception
    return result.exit_code, result.output + str(result.exception or "")
