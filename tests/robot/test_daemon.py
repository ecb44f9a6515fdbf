import io
import math
import threading
import time
from dataclasses import replace

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keyplan import Client, KeyplanError
from keyplan.clients import daemon as daemon_module
from keyplan.clients import mover
from keyplan.clients.daemon import Daemon
from keyplan.clients.faults import FaultLatch
from keyplan.clients.hardware import HardwareError, Pose
from keyplan.clients.strokes import Motion, Routes, UnsafeMove
from keyplan.core.setup import Board, Stick
from keyplan.core.wire import Push
from tests.robot.fakes import HIGH, HOME, LOW, FakeArm, FakeServer, is_stroke, rig

PUSHES = [((0.4, 0.0), (0.5, 0.1)), ((0.5, -0.1), (0.3, -0.05)), ((0.6, 0.2), (0.6, 0.1))]
MOTION = Motion(enabled=True, home=HOME, reach=(0.15, 0.68))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(mover, "SETTLE_S", 0.02)
    monkeypatch.setattr(daemon_module, "CAMERA_PATIENCE_S", 0.3)


def drive(server, robot, motion=MOTION, **options):
    return Daemon(Client(transport=server.transport, patience=0), robot, motion, **options).carry_out("e")


def is_step(request, n):
    return request.method == "PUT" and request.url.path.endswith(f"/steps/{n}")


def test_a_push_is_travel_descend_push_lift_withdraw_at_capped_speeds():
    robot = rig()
    assert drive(FakeServer(PUSHES[:1]), robot).status == "succeeded"
    places = [(target.x, target.y, target.z) for _, target in robot.arm.moves]
    assert places == [(0.4, 0, HIGH), (0.4, 0, LOW), (0.5, 0.1, LOW), (0.5, 0.1, HIGH), (*HOME, HIGH)]
    assert robot.arm.speeds == [0.15, 0.08, 0.08, 0.15, 0.15]
    with pytest.raises(ValueError, match=r"0\.25"):
        Motion(travel_speed=1)


POINT = st.tuples(st.floats(0.2, 0.7), st.floats(-0.33, 0.33))


@given(POINT, POINT)
def test_any_stroke_is_refused_or_stays_inside_with_the_board_across_it(start, end):
    try:
        legs = Routes(rig(), MOTION).stroke(Push(start=start, end=end, start_pixel=(0, 0), end_pixel=(0, 0)))
    except UnsafeMove:
        return
    for pose in (leg.target for leg in legs if leg.target.z < HIGH):
        assert 0.2499 < pose.x < 0.6501 and abs(pose.y) < 0.2801
        assert math.sin(pose.yaw - math.atan2(end[1] - start[1], end[0] - start[0])) == pytest.approx(0, abs=1e-9)
        assert abs(pose.yaw) <= math.pi / 2


def test_a_real_arm_is_a_dry_run_until_motion_is_turned_on():
    robot = rig()
    episode = drive(FakeServer(PUSHES), robot, Motion(home=HOME))
    assert episode.error.detail.startswith("dry_run") and "push to (0.500, 0.100, 0.153)" in episode.error.detail
    assert not robot.arm.moves and not robot.arm.enabled


@pytest.mark.parametrize(
    ("push", "cause"),
    [
        (((0.4, math.nan), (0.5, 0)), "finite"),
        (((0.4, 0), (math.inf, 0)), "finite"),
        ((None, None), "no start and end"),
        (((0.4, 0), (0.4, 0.29)), "end, (0.4, 0.29), is outside the workspace"),
        (((400, 0), (0.4, 0)), "outside the workspace"),
        (((0.4, 0), (0.65, 0.28)), "beyond the arm's reach"),
        (((0.4, 0), (0.4, 0)), "no length"),
    ],
)
def test_a_bad_push_is_refused_before_any_move(push, cause):
    robot = rig()
    episode = drive(FakeServer([push]), robot)
    assert episode.status == "cancelled" and cause in episode.error.detail
    assert not robot.arm.moves


def test_the_controller_and_the_base_limit_reach_too():
    robot = rig()
    robot.arm.reaches = lambda target: target.x < 0.45
    assert "reach" in drive(FakeServer(PUSHES), robot).error.detail
    across = FakeServer([((0.27, -0.2), (0.27, 0.2))])
    assert "base" in drive(across, robot, Motion(enabled=True, home=HOME, reach=(0.3, 1))).error.detail
    assert not robot.arm.moves


@pytest.mark.parametrize("tool", [Stick(), Board(width=0.08)])
def test_an_episode_for_another_tool_is_refused(tool):
    robot, server = rig(tool=tool), FakeServer(PUSHES)
    assert drive(server, robot).error.detail.startswith("wrong_tool")
    assert not robot.arm.moves and not server.steps


def test_frames_from_before_the_withdrawal_are_never_sent():
    server = FakeServer(PUSHES)
    assert drive(server, rig(buffered=4)).status == "succeeded"
    frames = [Image.open(io.BytesIO(body[body.index(b"\xff\xd8") :])) for body in server.uploads]
    assert [frame.getpixel((320, 240)) for frame in frames] == [(128, 128, 128)] * 4
    assert "stalled" in drive(FakeServer(PUSHES), rig(buffered=10**9)).error.detail


def test_a_lost_answer_is_dropped_and_the_loop_goes_on_from_a_fresh_frame():
    def lose(request, answer):
        if is_step(request, 1):
            raise httpx.ReadError("reset")
        return answer

    robot, server = rig(), FakeServer(PUSHES, lose)
    assert drive(server, robot).status == "succeeded"
    assert robot.arm.strokes == [PUSHES[0], PUSHES[2]]


def test_an_answer_that_comes_twice_runs_once():
    server = FakeServer(PUSHES, lambda request, answer: server.steps[0] if is_step(request, 1) else answer)
    robot = rig()
    assert drive(server, robot).status == "succeeded"
    assert robot.arm.strokes == [PUSHES[0], PUSHES[2]]


def test_a_server_that_forgets_a_step_cannot_have_it_run_again():
    def forget(request, answer):
        if is_step(request, 1):
            server.steps.clear()
            return httpx.Response(502, text="<html>")
        return answer

    robot, server = rig(), FakeServer(PUSHES, forget)
    assert "already done" in drive(server, robot).error.detail
    assert robot.arm.strokes == PUSHES[:1]


def test_a_push_from_an_old_frame_is_dropped():
    robot = rig()
    slow = Motion(enabled=True, home=HOME, max_frame_age=0.001)
    assert drive(FakeServer(PUSHES), robot, slow, on_step=lambda *_: time.sleep(0.002)).status == "succeeded"
    assert not robot.arm.moves


def test_a_cancel_during_the_travel_keeps_the_tool_up():
    server = FakeServer(PUSHES)
    robot = rig(FakeArm(lambda arm, target: server.episode.update(status="cancelled")))
    assert drive(server, robot).status == "cancelled"
    assert [target.z for _, target in robot.arm.moves] == [HIGH, HIGH]


def test_an_arm_left_on_the_table_goes_straight_up_first():
    robot = rig()
    robot.arm.at = Pose(0.45, 0.05, LOW, 0.7)
    drive(FakeServer([]), robot)
    assert [target for _, target in robot.arm.moves] == [Pose(0.45, 0.05, HIGH, 0.7), Pose(*HOME, HIGH)]


def test_a_leaning_tool_is_not_moved():
    robot = rig()
    robot.arm.at = Pose(0.45, 0.05, HIGH, tilt=0.5)
    assert "leans 29 degrees" in drive(FakeServer(PUSHES), robot).error.detail
    assert not robot.arm.moves


def does_not_lift(arm, target):
    return arm.at.z < target.z


def in_the_stroke(**changes):
    def quirk(arm, target):
        if is_stroke(arm.at, target):
            vars(arm).update(changes)
            return True

    return quirk


def raises(error):
    def quirk(arm, target):
        if is_stroke(arm.at, target):
            raise error

    return quirk


@pytest.mark.parametrize(
    ("quirk", "cause", "moves"),
    [
        (does_not_lift, "in the lift. The arm reports that its move is done, but it is 117 mm", 4),
        (in_the_stroke(trouble="a collision", under_way=True), "in the push. The arm reports: a collision", 3),
        (in_the_stroke(at=Pose(0.45, 0.0, LOW), under_way=True), "left its straight line", 3),
        (in_the_stroke(at=Pose(math.nan, 0, LOW)), "not a finite number", 3),
        (raises(HardwareError("code 9")), "code 9", 3),
        (raises(OSError("cable")), "OSError('cable')", 3),
    ],
)
def test_a_fault_stops_the_arm_and_holds_across_a_restart_until_cleared(tmp_path, quirk, cause, moves):
    robot, file = rig(FakeArm(quirk)), tmp_path / "robots" / "arm.fault"
    assert cause in drive(FakeServer(PUSHES), robot, latch=FaultLatch(file)).error.detail
    assert (len(robot.arm.moves), robot.arm.stops) == (moves, 1)

    healthy = rig()
    assert cause in drive(FakeServer(PUSHES), healthy, latch=FaultLatch(file)).error.detail
    assert not healthy.arm.moves and not healthy.arm.enabled
    FaultLatch(file).clear()
    assert drive(FakeServer(PUSHES), healthy, latch=FaultLatch(file)).status == "succeeded"


def test_a_move_that_never_ends_is_a_fault():
    robot = rig(FakeArm(in_the_stroke(under_way=True)))
    assert "did not end" in drive(FakeServer([((0.4, 0), (0.401, 0))]), robot).error.detail
    assert not robot.arm.under_way


def test_an_arm_that_sinks_while_the_server_thinks_is_not_moved_sideways():
    robot = rig()

    def sink(*_):
        robot.arm.at = replace(robot.arm.at, z=LOW)

    assert "Something has moved the arm" in drive(FakeServer(PUSHES), robot, on_step=sink).error.detail
    assert not robot.arm.moves


def test_a_stop_mid_stroke_halts_the_arm_and_is_no_fault():
    stop, latch, stick = threading.Event(), FaultLatch(), in_the_stroke(under_way=True)
    robot = rig(FakeArm(lambda arm, target: stick(arm, target) and not stop.set()))
    assert "stop during the push" in drive(FakeServer(PUSHES), robot, stop=stop, latch=latch).error.detail
    assert (len(robot.arm.moves), robot.arm.under_way, latch.held) == (3, False, None)


def test_an_interrupt_halts_the_arm_and_ends_the_episode():
    robot, server = rig(FakeArm(raises(KeyboardInterrupt()))), FakeServer(PUSHES)
    with pytest.raises(KeyboardInterrupt):
        drive(server, robot)
    assert robot.arm.stops == 1 and "KeyboardInterrupt" in server.episode["error"]["detail"]


def test_the_cause_is_raised_where_the_server_cannot_be_told():
    def deaf(request, answer):
        return httpx.Response(503) if request.url.path.endswith("cancel") else answer

    with pytest.raises(KeyplanError, match="a collision"):
        drive(FakeServer(PUSHES, deaf), rig(FakeArm(in_the_stroke(trouble="a collision"))))


def test_serve_outlasts_a_failing_server_and_gives_up_on_a_wrong_key():
    statuses = [401, 200, 500, 503]

    def answer(request):
        return httpx.Response(statuses.pop(), json={"code": "unauthorized", "detail": "no"})

    with pytest.raises(KeyplanError, match="no"):
        Daemon(Client(transport=httpx.MockTransport(answer)), rig(), MOTION).serve("left")
    assert not statuses
