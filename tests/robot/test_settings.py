import re
import subprocess
import sys

import pytest

from keyplan import KeyplanError
from keyplan.clients.settings import RobotFile
from tests.inputs.test_files import CAMERA, ROS, SAVINGS
from tests.robot.fakes import SETUP
from tests.robot.files import command, write_robot


def connect(path):
    with RobotFile.read(path).connected() as rig:
        return rig


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_file_gives_the_setup_however_it_was_saved(tmp_path, saving):
    path = write_robot(tmp_path)
    path.write_bytes(SAVINGS[saving]("# 90° from the wall\n" + path.read_text()))
    rig = connect(path)
    assert (rig.setup, rig.tool_length) == (SETUP, 0.15)


def test_intrinsics_and_a_driver_are_found_beside_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "lens.yaml").write_text(ROS)
    (tmp_path / "lab_camera.py").write_text("from tests.robot.fakes import FakeCamera as Mine\n")
    own = 'lab_camera:Mine"\nintrinsics = "lens.yaml'
    camera = connect(
        write_robot(tmp_path, edit=lambda text: text.replace("tests.robot.fakes:FakeCamera", own))
    ).setup.camera
    assert (camera.distortion, camera.camera_to_world) == (CAMERA.distortion, SETUP.camera.camera_to_world)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("length = 0.15", "", "length: is missing"),
        ("width = 0.1", "", "width: is missing"),
        ("length = 0.15", "length = 150", "in metres"),
        ("length = 0.15", "length = 0,15", "line 16"),
        ("length = 0.15", "length = nan", "length"),
        ("enabled = true", 'enabled = "no"', "enabled: should be a valid boolean"),
        ("enabled = true", "enable = true", "enable: is not a known key"),
        ("push_speed = 0.002", "push_speed = 80", "0.25"),
        ("home = [0.2, -0.4]", "", "no default for motion.home"),
        ("table_z = 0", "", "no default for table_z"),
        ('"left"', '"../left"', "name"),
        ("tests.robot.fakes:JournalArm", "kuka", "xarm, ur, or your own"),
        ("tests.robot.fakes:JournalArm", "xarm", "missing a required argument: 'address'"),
        ("tests.robot.fakes:JournalArm", "nowhere:Arm", "cannot be imported"),
        ("tests.robot.fakes:FakeCamera", "tests.robot.fakes:FakeArm", "must give a keyplan.clients.hardware.Camera"),
        ('tests.robot.fakes:FakeCamera"', 'webcam"\nwidth = "wide"', "width: should be a valid integer"),
        ("[camera]", '[camera]\npose = "other.json"', "keyplan robot calibrate"),
        ("[camera]", '[camera]\nintrinsics = "C:\\Users\\lab.yaml"', "Windows path"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, old, new, cause):
    with pytest.raises(KeyplanError, match=re.escape(cause)):
        connect(write_robot(tmp_path, edit=lambda text: text.replace(old, new)))


def test_init_writes_a_working_simulator_and_never_overwrites(tmp_path):
    assert command("init", tmp_path / "my robot.toml")[0] == 0
    assert connect(tmp_path / "my robot.toml").arm.simulated
    status, said = command("init", tmp_path / "my robot.toml", "--arm", "ur")
    assert status == 1 and "exists" in said


@pytest.mark.parametrize(("arm", "camera"), [("xarm", "realsense"), ("ur", "webcam")])
def test_init_for_a_real_arm_guesses_nothing_and_leaves_motion_off(tmp_path, arm, camera):
    path = tmp_path / "robot.toml"
    command("init", path, "--arm", arm, "--camera", camera)
    with pytest.raises(KeyplanError, match="is missing"):
        RobotFile.read(path)
    values = {"table_z": 0, "address": '"arm.invalid"', "width": 0.1, "thickness": 0.005, "length": 0.15}
    path.write_text(re.sub(r"# (\w+) = \?", lambda m: f"{m[1]} = {values.get(m[1], [0.2, 0.6])}", path.read_text()))
    robot = RobotFile.read(path)
    assert robot.camera() and robot.arm().address == "arm.invalid" and not robot.settings.motion.enabled


def test_a_second_daemon_cannot_take_the_same_robot(tmp_path):
    with RobotFile.read(write_robot(tmp_path)).exclusive():
        assert "Another daemon" in command("run", tmp_path / "robot.toml", "go")[1]


def test_the_robot_side_imports_nothing_of_the_server():
    code = """
import pkgutil, sys, keyplan, keyplan.cli.main, keyplan.clients as clients
assert "httpx" not in sys.modules and keyplan.Client
for module in pkgutil.walk_packages(clients.__path__, "keyplan.clients."):
    __import__(module.name)
print(sorted({"torch", "scipy", "cv2", "fastapi", "mujoco", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
