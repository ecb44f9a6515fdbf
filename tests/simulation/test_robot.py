import math

import numpy as np
import pytest

from keyplan.clients.hardware import Pose
from keyplan.core.decode import make_frame
from keyplan.simulation.robot import rig_for
from keyplan.simulation.trial import Trial


def stroke(rig, start, end, tip=0.003, yaw=0.0):
    for (x, y), z in ((start, 0.2), (start, tip), (end, tip), (end, 0.2)):
        rig.arm.start_move(Pose(x, y, rig.tool_length + z, yaw), 0.1)


@pytest.mark.parametrize("yaw", [0.0, math.pi])
def test_only_the_low_move_pushes_and_the_camera_sees_the_result(yaw):
    trial = Trial("avoid-wall", 0)
    rig, cube = rig_for(trial), trial.history[0][0].position
    stroke(rig, cube - [0.05, 0], cube + np.array([0.04, 0]), yaw=yaw)
    moved = trial.history[-1][0].position
    assert (trial.pushes, rig.arm.fault()) == (1, None)
    assert moved[0] - cube[0] > 0.05
    capture = rig.camera.capture()
    frame = make_frame(capture.rgb, capture.depth, rig.setup)
    u, v = frame.view.to_pixel(moved, 0.03).round().astype(int)
    seen = frame.view.eye + frame.depth[v, u] * frame.view.rays([u, v])
    assert seen == pytest.approx([*moved, 0.03], abs=0.004)


@pytest.mark.parametrize(
    ("move", "behind", "reason"),
    [
        ({}, 0.01, "came down on the yellow cube"),
        ({"tip": -0.002}, 0.05, "struck the table"),
        ({"tip": 0.02}, 0.05, "below the tops"),
        ({"yaw": 0.5}, 0.05, "not held across"),
    ],
)
def test_an_unsafe_move_is_a_fault_that_holds(move, behind, reason):
    trial = Trial("avoid-wall", 0)
    rig, cube = rig_for(trial), trial.history[0][0].position
    stroke(rig, cube - [behind, 0], cube, **move)
    stroke(rig, cube - [0.05, 0], cube)
    assert reason in rig.arm.fault()
    assert (trial.pushes, len(trial.verdict().unsafe)) == (0, 1)
