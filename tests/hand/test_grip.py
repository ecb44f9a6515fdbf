"""The hand's geometry and physics."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from keyplan.grasping.hand.clouds import UNIT_M, cloud_of
from keyplan.grasping.hand.distances import gap, height
from keyplan.grasping.hand.grip import PULLS, Grasp, Grip
from keyplan.grasping.hand.model import load_hand
from keyplan.grasping.hand.touch import touch
from keyplan.simulation.tools.convex import convex_pieces
from keyplan.simulation.tools.parts import labelled_tool

HAND = load_hand()
ROD = trimesh.sample.sample_surface(trimesh.creation.box([0.2, 0.025, 0.025]), 8000, seed=0)[0] + [0, -0.026, 0.085]
OPEN = Grasp(np.eye(4), np.zeros(22))
FIST = np.array([*[0, 1.5, 1.3, 1.4] * 3, 0, 0, 1.5, 1.3, 1.4, 0, 0, 0, 0, 0])


@given(st.integers(0, 999))
def test_distances_are_those_of_the_mesh_that_users_get(seed):
    rng, pose = np.random.default_rng(seed), np.eye(4)
    pose[:3] = np.column_stack([Rotation.random(rng=rng).as_matrix(), rng.normal(0, 0.02, 3)])
    joints, up = rng.uniform(*HAND.limits.T), Rotation.random(rng=rng).apply([0, 0, 1])
    links, vertices = HAND.links(pose, joints), HAND.mesh(pose, joints)[0]
    points = 0.3 * up + rng.normal(0, 0.01, (20, 3))
    assert gap(links, points) == pytest.approx(KDTree(vertices).query(points)[0].min(), abs=5e-4)
    assert height(links, np.append(up, 0.1)) == pytest.approx((vertices @ up).min() + 0.1, abs=5e-4)


def test_a_fist_holds_a_rod_but_not_a_very_heavy_one_and_a_flat_hand_only_carries_it():
    grip = Grip(ROD)
    closed = grip.close(OPEN, FIST)
    assert len(touch(closed, ROD, None).links) >= 6
    assert len(grip.shake(closed)) == PULLS
    assert len(Grip(ROD, mass=30).shake(closed)) < PULLS
    assert len(grip.shake(OPEN)) <= 1


def test_a_hand_in_the_thing_or_the_table_is_no_grasp():
    closed = Grip(ROD).close(OPEN, FIST)
    assert touch(closed, ROD + np.array([0, 0.008, 0]), None) is None
    assert touch(closed, ROD, np.array([0, 1, 0, 0.04])) is None
    assert touch(closed, ROD, np.array([0, 1, 0, 0.2])) is not None


def test_convex_pieces_leave_a_hollow_open():
    tube = trimesh.sample.sample_surface(trimesh.creation.annulus(0.036, 0.04, 0.1), 20_000, seed=0)[0]
    depths = [(piece.equations @ [0.032, 0, 0, 1]).max() for piece in convex_pieces(tube)]
    assert 0 < min(depths) < 0.007
    assert len(convex_pieces(ROD)) == 1


def test_a_cloud_is_the_same_however_the_shape_lies():
    points = labelled_tool("hammer", np.random.default_rng(0), 5000).points
    moved = Rotation.random(rng=0).apply(points) + 5
    first, second = cloud_of(points), cloud_of(moved)
    assert np.abs(np.abs(first.points[:80]) - np.abs(second.points[:80])).max() * UNIT_M < 0.002
    assert np.allclose(second.outer(second.points), moved[second.indices])
