from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keyplan.core.decode import make_frame
from keyplan.core.grasps import Gripper
from keyplan.core.polygons import rotation
from keyplan.core.setup import Setup
from keyplan.grasping.candidates import candidates
from keyplan.grasping.footprint import footprint
from keyplan.grasping.knowledge import Kind
from keyplan.perception import masks

FRAME = make_frame(np.zeros((400, 400, 3), np.uint8), None, Setup(image_width_m=0.4))
NOTHING = np.zeros((0, 3))


def plank(length, width, angle=0.0):
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [length / 2, width / 2] @ rotation(angle)
    return footprint(FRAME.view, masks.painted((400, 400), [FRAME.view.to_pixel(corners, 0.01)]), None, Kind(names=[]))


@settings(max_examples=15)
@given(st.floats(0.006, 0.06), st.floats(0, np.pi))
def test_a_plank_is_grasped_across_its_middle(width, angle):
    found = candidates(plank(0.25, width, angle), Gripper(), NOTHING)
    best = found[0]
    assert np.linalg.norm(best.centre) < 0.015
    assert abs(best.closing @ [np.cos(angle), np.sin(angle)]) < 0.1
    assert best.width == pytest.approx(width, abs=0.003)
    assert all(one.width < one.opening <= 0.085 for one in found)
    assert min(np.linalg.norm(a.centre - b.centre) for a, b in combinations(found, 2)) > 0.01


def test_the_opening_limits_what_can_be_grasped():
    assert not candidates(plank(0.2, 0.1), Gripper(), NOTHING)
    assert candidates(plank(0.2, 0.1), Gripper(opening=0.14), NOTHING)


def test_the_fingers_keep_clear_of_a_neighbour():
    x, y = np.meshgrid(np.arange(-0.14, 0.03, 0.002), np.arange(0.016, 0.04, 0.002))
    neighbour = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, 0.02)])
    found = candidates(plank(0.25, 0.02), Gripper(), neighbour)
    assert found
    assert min(one.centre[0] for one in found) > 0.04
