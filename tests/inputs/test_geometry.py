import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyplan.core.decode import decode_frame, make_frame, parse_setup, robot_view
from keyplan.core.errors import InputError
from keyplan.core.setup import Board, Setup
from tests.inputs.tabletop import CUBE, LENS, RED, WORKSPACE, plane_points, pose, red_cube, setup, shot

RGB, DEPTH = shot()


def with_pose(rows):
    return json.dumps({"camera": LENS | {"camera_to_world": np.asarray(rows).tolist()}, "workspace": WORKSPACE})


@pytest.mark.parametrize("error", [-0.03, -0.01, 0.01, 0.03])
def test_heights_are_measured_from_the_table_as_seen(error):
    wrong = pose(15)
    wrong[2, 3] += error
    frame = make_frame(*shot(15), setup(wrong))
    assert red_cube(frame) == pytest.approx((*RED, CUBE), abs=0.001)
    assert frame.view.plane == pytest.approx((0, 0, error), abs=0.001)


def test_the_table_is_found_under_clutter_and_above_the_floor_the_same_each_time():
    xy, _ = plane_points()
    depth = np.where(np.sin(xy * 90).prod(axis=-1) > 0.15, DEPTH - CUBE, DEPTH)
    depth[abs(xy[..., 1]) > 0.22] = 1.5
    first, again = (make_frame(RGB, depth, setup(workspace=None)).view for _ in range(2))
    assert first.plane == pytest.approx((0, 0, 0), abs=0.001)
    assert first.workspace.y == pytest.approx((-0.22, 0.22), abs=0.05)
    assert first.model_dump_json() == again.model_dump_json()


@pytest.mark.parametrize("depth", [True, False])
@pytest.mark.parametrize("tilt", [0, 10, 25, 45])
def test_an_inverted_pose_is_refused(tilt, depth):
    rgb, distances = shot(tilt)
    with pytest.raises(InputError, match="invert"):
        make_frame(rgb, distances if depth else None, setup(np.linalg.inv(pose(tilt))))


def test_an_inverted_pose_shows_in_the_depth_with_no_workspace():
    sin, cos = np.sin(0.35), np.cos(0.35)
    right = np.array([[1, 0, 0, 0], [0, -cos, -sin, 0.8 * sin], [0, sin, -cos, 0.8 * cos], [0, 0, 0, 1]])
    _, depth = shot(-np.degrees(0.35))
    assert make_frame(RGB, depth, setup(right, None)).view.plane == pytest.approx((0, 0, 0), abs=0.001)
    with pytest.raises(InputError, match=r"slopes.*invert"):
        make_frame(RGB, depth, setup(np.linalg.inv(right), None))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.column_stack([pose()[:, :3], [450, 0, 800, 1]]), "millimetres"),
        (pose() * [-1, 1, 1, 1], "mirrored"),
        (pose().T, "transpose"),
        (pose() * [2, 2, 2, 1], "not a rotation"),
        (pose() * [np.nan, 1, 1, 1], "finite"),
        (pose().ravel(), "four rows"),
    ],
)
def test_a_pose_that_is_no_rigid_motion_names_its_likely_cause(rows, cause):
    with pytest.raises(InputError, match=f"camera_to_world.*{cause}"):
        parse_setup(with_pose(rows))


def test_a_table_far_from_table_z_is_refused_until_it_is_declared():
    raised = pose()
    raised[2, 3] += 0.2
    with pytest.raises(InputError, match=r"z = 0\.200 m, but table_z is 0"):
        make_frame(RGB, DEPTH, setup(raised))
    frame = make_frame(RGB, DEPTH, setup(raised).model_copy(update={"table_z": 0.2}))
    assert red_cube(frame) == pytest.approx((*RED, CUBE), abs=0.001)


@pytest.mark.parametrize("workspace", [{"x": [0.25, 0.9], "y": [-0.3, 0.5]}, {"x": [-1, 1], "y": [-1, 1]}])
def test_a_workspace_cut_by_the_edge_of_the_picture_works(workspace):
    frame = make_frame(*shot(20), setup(pose(20), workspace))
    assert red_cube(frame) == pytest.approx((*RED, CUBE), abs=0.001)


def test_a_workspace_elsewhere_is_refused_with_or_without_a_picture():
    elsewhere = setup(workspace={"x": [1, 1.4], "y": [-0.2, 0.2]}).model_copy(update={"tool": Board()})
    for look in (robot_view, lambda given_setup: make_frame(RGB, None, given_setup)):
        with pytest.raises(InputError, match="0% of the workspace"):
            look(elsewhere)


def test_a_robot_needs_a_whole_setup():
    with pytest.raises(InputError, match=r"lacks camera\.camera_to_world, workspace, tool"):
        robot_view(Setup(camera=LENS))


def test_a_plain_photo_has_its_origin_in_the_middle_with_x_right_and_y_up():
    view = make_frame(RGB, None, Setup(image_width_m=0.64)).view
    assert view.to_table([(319.5, 239.5), (419.5, 189.5)]) == pytest.approx(np.array([(0, 0), (0.1, 0.05)]))
    assert (*view.workspace.x, *view.workspace.y) == pytest.approx((-0.32, 0.32, -0.24, 0.24))
    assert (view.metric, view.posed) == (True, False)


def test_with_no_scale_nothing_is_metric_and_a_workspace_is_refused():
    assert not make_frame(RGB, None, Setup()).view.metric
    assert not make_frame(RGB, DEPTH, Setup()).view.metric
    assert not make_frame(RGB, None, Setup(camera=LENS)).view.metric
    with pytest.raises(InputError, match="image_width_m"):
        make_frame(RGB, None, Setup(workspace=WORKSPACE))


def test_depth_and_a_lens_give_true_sizes_from_an_unknown_tilt():
    frame = make_frame(*shot(35), Setup(camera=LENS))
    middle = plane_points(35)[0][239:241, 319:321].mean(axis=(0, 1))
    assert frame.view.metric
    assert red_cube(frame) == pytest.approx((RED[1] - middle[1], middle[0] - RED[0], CUBE), abs=0.001)


def test_the_default_workspace_stops_short_of_the_horizon():
    view = make_frame(RGB, None, setup(pose(70), None)).view
    assert (view.workspace.high - view.workspace.low < 2).all()
    assert ((view.workspace.low < (0.45, 0)) & (view.workspace.high > (0.45, 0))).all()


def test_a_real_table_is_flat_under_47_cubes_and_an_arm(photos):
    image, depth, text = ((photos / f"lab-cubes{end}").read_bytes() for end in (".jpg", "-depth.png", ".json"))
    frame = decode_frame(image, depth, parse_setup(text))
    for u, v in ((230, 100), (1100, 70), (280, 600), (1060, 580), (650, 240)):
        point = frame.view.eye + frame.view.rays((u, v)) * np.nanmedian(frame.depth[v - 8 : v + 8, u - 8 : u + 8])
        assert abs(frame.view.height_of(point)) < 0.003


NUMBERS = st.one_of(st.floats(-2, 2), st.floats(allow_nan=False, allow_infinity=False))


@given(st.dictionaries(st.sampled_from(["fx", "cy", "depth_scale"]), NUMBERS), st.lists(NUMBERS, max_size=8))
def test_any_numbers_give_a_finite_view_or_a_refusal(changes, distortion):
    camera = LENS | changes | {"distortion": distortion, "camera_to_world": pose(10).tolist()}
    try:
        view = make_frame(RGB, DEPTH, parse_setup(json.dumps({"camera": camera}))).view
    except InputError as error:
        assert error.status == 422
    else:
        assert np.isfinite([*view.plane, *view.centre]).all()
