"""The arms' drivers against fakes at the SDKs' boundary. Every call is checked against the real SDK's signature."""

import inspect
import math
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from keyplan import Client, KeyplanError
from keyplan.clients.daemon import Daemon
from keyplan.clients.drivers.universal import UniversalRobot
from keyplan.clients.drivers.xarm import XArm
from keyplan.clients.hardware import Pose
from keyplan.clients.strokes import Motion
from tests.robot.fakes import HIGH, HOME, LOW, FakeServer, rig

ADDRESS = "arm.invalid"
PUSH = ((0.4, 0.0), (0.5, 0.1))


def drive(arm, enabled=True):
    with arm:
        client = Client(transport=FakeServer([PUSH]).transport)
        return Daemon(client, rig(arm), Motion(enabled=enabled, home=HOME)).carry_out("e")


class Checked:
    """Stands for an instance of `real`: a name or arguments that `real` would not take are an error."""

    def __init__(self, real, fake, *arguments, **options):
        self._real, self._fake = real, fake
        check_call(real.__init__, arguments, options)

    def __getattr__(self, name):
        real = getattr(self._real, name)
        if isinstance(real, property):
            return getattr(self._fake, name)

        def call(*arguments, **options):
            check_call(real, arguments, options)
            self._fake.calls.append(name)
            return getattr(self._fake, name, lambda *_: self._fake.fine)(*arguments, **options)

        return call


def check_call(function, arguments, options):
    if inspect.isfunction(function):
        assert not inspect.signature(function).bind(None, *arguments, **options).arguments.get("kwargs")
        return
    # pybind11 gives its overloads in the docstring alone.
    overloads = [
        re.findall(r", \w+: (\w+)\S*?( = |(?=, |$))", text)
        for text in re.findall(r"\(self: (.*)\) ->", function.__doc__)
    ]
    kinds = [type(argument).__name__ for argument in arguments]
    assert not options and any(
        [kind for kind, _ in overload[: len(kinds)]] == kinds and all(default for _, default in overload[len(kinds) :])
        for overload in overloads
    ), (function.__name__, kinds)


class XArmController:
    """A move is first queued, then under way, then done."""

    fine = 0

    def __init__(self):
        self.position, self.tcp_offset = [HOME[0] * 1000, HOME[1] * 1000, HIGH * 1000, -180, 0, 0], [0] * 6
        self.calls, self.moves, self.states, self.state, self.error, self.code = [], [], [], 4, 0, 0
        self.when_low = {}

    def set_state(self, state):
        self.state, self.states = state or 2, []
        return 0

    def get_state(self):
        if self.states:
            self.state = self.states.pop(0)
            self.position = self.position if self.states else self.moves[-1][0]
        return 0, self.state

    def set_position(self, *position, speed, mvacc, wait):
        assert not wait
        self.moves.append((list(position), speed))
        self.states = [2, 2, 1, 1, 2]
        if self.position[2] < HIGH * 1000 - 1:
            vars(self).update(self.when_low)
        return self.code

    def get_position(self):
        return 0, self.position

    def get_err_warn_code(self):
        return 0, [self.error, 0]

    def get_inverse_kinematics(self, pose):
        return (0, [0] * 7) if math.hypot(*pose[:3]) < 700 else (-7, [])

    def clean_error(self):
        self.error = 0
        return 0


@pytest.fixture
def xarm(monkeypatch):
    sdk, controller = pytest.importorskip("xarm.wrapper"), XArmController()
    real = sdk.XArmAPI
    monkeypatch.setattr(sdk, "XArmAPI", lambda *arguments, **options: Checked(real, controller, *arguments, **options))
    return controller


def test_an_xarm_gets_millimetres_and_degrees(xarm):
    assert drive(XArm(ADDRESS, mount_yaw=0.5)).status == "succeeded"
    position, speed = xarm.moves[-3]
    assert (*position, speed) == pytest.approx((500, 100, LOW * 1000, 180, 0, 45 + math.degrees(0.5), 80))
    assert [call for call in xarm.calls if "get" not in call][:3] == ["motion_enable", "set_mode", "set_state"]
    assert xarm.calls[-1] == "disconnect" and "clean_error" not in xarm.calls


def test_a_dry_run_only_reads_from_an_xarm(xarm):
    assert drive(XArm(ADDRESS), enabled=False).error.detail.startswith("dry_run")
    assert all(call.startswith("get_") for call in xarm.calls[:-1])


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"error": 31}, "error 31, a collision"),
        ({"code": 9}, "set_position returned code 9"),
        ({"states": [], "state": 3}, "paused"),
        ({"states": []}, "reports that its move is done"),
    ],
)
def test_an_xarm_in_trouble_is_stopped_and_sent_nowhere_else(xarm, trouble, cause):
    xarm.when_low = trouble
    assert cause in drive(XArm(ADDRESS)).error.detail
    assert xarm.state == 4 and xarm.moves[-1][0][:3] == pytest.approx([500, 100, LOW * 1000])


def test_an_xarm_reports_its_limits_and_is_cleared_only_when_asked(xarm):
    xarm.error = 1
    assert "emergency stop" in drive(XArm(ADDRESS)).error.detail and "motion_enable" not in xarm.calls
    with XArm(ADDRESS) as arm:
        arm.clear_fault()
        assert arm.fault() is None and not arm.reaches(Pose(0.9, 0, 0.2))
    xarm.tcp_offset = [0, 0, 172, 0, 0, 0]
    assert "TCP offset" in drive(XArm(ADDRESS)).error.detail and not xarm.moves


class UrController:
    """A move is first accepted but not running, then running, then done."""

    fine = True

    def __init__(self):
        self.at, self.calls, self.moves, self.progress, self.operation = [*HOME, HIGH, math.pi, 0, 0], [], [], [], 0
        self.protective, self.running, self.accepts, self.when_low = False, True, True, {}

    def moveL(self, pose, speed, acceleration, asynchronous):
        assert asynchronous
        self.moves.append((pose, speed))
        self.progress = [(self.operation, False), (self.operation + 1, True), (self.operation + 1, False)]
        if self.at[2] < HIGH - 0.001:
            vars(self).update(self.when_low)
        return self.accepts

    def getAsyncOperationProgressEx(self):
        running = False
        if self.progress:
            self.operation, running = self.progress.pop(0)
            self.at = self.at if self.progress else self.moves[-1][0]
        return SimpleNamespace(operationId=lambda: self.operation, isAsyncOperationRunning=lambda: running)

    def getActualTCPPose(self):
        return self.at

    def getActualTCPSpeed(self):
        return [0.0] * 6

    getTCPOffset = getActualTCPSpeed

    def isProtectiveStopped(self):
        return self.protective

    def unlockProtectiveStop(self):
        self.protective = False

    def isEmergencyStopped(self):
        return False

    def isProgramRunning(self):
        return self.running


@pytest.fixture
def ur(monkeypatch):
    controller = UrController()
    interfaces = {
        "rtde_control": "RTDEControlInterface",
        "rtde_receive": "RTDEReceiveInterface",
        "dashboard_client": "DashboardClient",
    }
    for module, name in interfaces.items():
        sdk = pytest.importorskip(module)

        real = getattr(sdk, name)

        def opened(address, real=real):
            controller.calls.append(real.__name__)
            return Checked(real, controller, address)

        monkeypatch.setattr(sdk, name, opened)
    assert {"operationId", "isAsyncOperationRunning"} <= set(dir(sys.modules["rtde_control"].AsyncOperationStatus))
    return controller


def test_a_ur_gets_metres_and_a_rotation_vector(ur):
    assert drive(UniversalRobot(ADDRESS)).status == "succeeded"
    pose, speed = ur.moves[-3]
    assert (*pose[:3], speed) == pytest.approx((0.5, 0.1, LOW, 0.08))
    flange = Rotation.from_rotvec(pose[3:]).as_matrix()
    assert pytest.approx(np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0, -1]])) == flange[:, [0, 2]].T
    assert ur.calls[-3:] == ["stopScript", "disconnect", "disconnect"]


@pytest.mark.parametrize("yaw", [-170, -90, 0, 30, 179])
def test_a_ur_pose_is_read_as_yaw_and_tilt(ur, yaw):
    ur.at = [0.1, 0.2, 0.3, *Rotation.from_euler("xyz", [175, 0, yaw], degrees=True).as_rotvec()]
    with UniversalRobot(ADDRESS) as arm:
        assert np.degrees([arm.pose().yaw, arm.pose().tilt]) == pytest.approx([yaw, 5], abs=1e-6)


def test_a_dry_run_never_takes_control_of_a_ur(ur):
    assert drive(UniversalRobot(ADDRESS), enabled=False).error.detail.startswith("dry_run")
    assert "RTDEControlInterface" not in ur.calls


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [({"protective": True}, "protective stop"), ({"accepts": False}, "moveL"), ({"running": False}, "script")],
)
def test_a_ur_in_trouble_is_stopped_and_sent_nowhere_else(ur, trouble, cause):
    ur.when_low = trouble
    assert cause in drive(UniversalRobot(ADDRESS)).error.detail
    assert "stopL" in ur.calls and ur.moves[-1][0][:3] == pytest.approx([0.5, 0.1, LOW])
    with UniversalRobot(ADDRESS) as arm:
        arm.clear_fault()
        assert arm.fault() is None


@pytest.mark.parametrize(
    ("driver", "module", "extra"), [(XArm, "xarm.wrapper", "xarm"), (UniversalRobot, "rtde_receive", "ur")]
)
def test_a_missing_sdk_names_its_extra(monkeypatch, driver, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(KeyplanError, match=rf"keyplan\[{extra}\]"):
        driver(ADDRESS).connect()
