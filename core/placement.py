"""Placing a view over the table: the camera's pose where none is given, the table's plane, and the workspace."""

import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.core.errors import InputError
from keyplan.core.planes import fit_table
from keyplan.core.setup import Setup, Workspace
from keyplan.core.view import View

ASSUMED_WIDTH_M = 0.6
TABLE_DISTANCE_M = (0.15, 2.5)
"""Where a table can be for a camera with no pose: narrow enough that a depth scale ten times off shows."""
MAX_OFFSET_M = 0.08
MAX_TILT_DEGREES = 10.0
HORIZON = 3.0
"""The default workspace ends this many camera heights from the camera's foot."""
INVERTED = "camera_to_world must take camera points to world points: if yours is world-to-camera, invert it"


def place(view: View, depth: Floats | None, setup: Setup) -> View:
    """Completes a view from `camera_view`, or refuses geometry that cannot be right."""
    if view.posed:
        _check_above(view)
    else:
        view = _assume_pose(view, depth, setup)
    if setup.workspace:
        view = view.model_copy(update={"workspace": setup.workspace})
        _check_in_view(view)
    uv = _grid(view)
    xy = view.to_table(uv)
    near = np.linalg.norm(xy - view.eye[:2], axis=1) < HORIZON * view.height_of(view.eye)
    table = _inside(xy, view.workspace) if setup.workspace else near
    if not setup.workspace and table.sum() < 30:
        raise InputError("invalid_pose", f"The camera looks away from the table. {INVERTED}.")
    if depth is not None:
        sampled = _workspace_pixels(view) if setup.workspace else uv[table]
        plane, on_plane = _seen_plane(view, depth, sampled, setup)
        view = view.model_copy(update={"plane": plane})
        if not setup.workspace:
            table &= _around(uv, sampled[on_plane], margin=max(view.size) / 20)
    return view if setup.workspace else view.model_copy(update={"workspace": _bounds(view.to_table(uv[table]))})


def _assume_pose(view: View, depth: Floats | None, setup: Setup) -> View:
    """Puts the world's origin under the picture's centre, with x to the right and y up."""
    metric = bool(setup.image_width_m or (setup.camera and depth is not None))
    if setup.workspace and not metric:
        raise InputError(
            "invalid_setup",
            "The workspace is in metres, but nothing gives the picture a scale. "
            "Add image_width_m, or a camera with camera_to_world, or leave the workspace out.",
        )
    width = setup.image_width_m or ASSUMED_WIDTH_M
    plane = np.array([0, 0, -width * view.focal[0] / view.size[0]])
    if depth is not None:
        uv = _grid(view)
        _, distances = _measure(view, depth, uv)
        distance = float(np.median(distances))
        if not TABLE_DISTANCE_M[0] < distance < TABLE_DISTANCE_M[1]:
            raise _scale_error(f"The depth puts the table {distance:.3g} m from the camera", setup)
        if setup.image_width_m and not setup.camera:
            view = view.model_copy(update={"focal": view.focal * distance / -plane[2]})
        known, distances = _measure(view, depth, uv)
        plane, _ = fit_table(view.rays(uv[known]) * distances[:, None], distance)
    middle = (np.array(view.size) - 1) / 2
    xy = view.model_copy(update={"plane": plane}).to_table([middle, middle + np.array([1, 0])])
    origin, beside = np.column_stack([xy, xy @ plane[:2] + plane[2]])
    right, up = (v / np.linalg.norm(v) for v in (beside - origin, np.array([-plane[0], -plane[1], 1])))
    to_world = np.eye(4)
    to_world[:3, :3] = [right, np.cross(up, right), up]
    to_world[:3, 3] = np.array([0, 0, setup.table_z]) - to_world[:3, :3] @ origin
    return view.model_copy(update={"camera_to_world": to_world @ view.camera_to_world, "metric": metric})


def _seen_plane(view: View, depth: Floats, uv: Floats, setup: Setup) -> tuple[Floats, Mask]:
    """The table's plane at some pixels, and which of them lie on it; refused if far from where the setup puts it."""
    known, distances = _measure(view, depth, uv)
    rays = view.rays(uv[known])
    ratio = float(np.median(distances * -rays[:, 2] / view.height_of(view.eye)))
    if not 0.45 < ratio < 2.2:
        raise _scale_error(f"The depth puts the table {ratio:.3g} times as far away as the camera's pose does", setup)
    points = view.eye + rays * distances[:, None]
    plane, on_plane = fit_table(points, float(np.median(distances)), setup.table_z)
    tilt = np.degrees(np.arctan(np.hypot(*plane[:2])))
    if tilt > MAX_TILT_DEGREES:
        raise InputError(
            "invalid_pose", f"By the camera's pose and the depth, the table slopes by {tilt:.0f} degrees. {INVERTED}."
        )
    level = float(points[on_plane, 2].mean())
    if abs(level - setup.table_z) > MAX_OFFSET_M:
        raise InputError(
            "invalid_pose",
            f"The depth shows the table at z = {level:.3f} m, but table_z is {setup.table_z:g}. "
            "Correct table_z, the height in camera_to_world, or the depth scale (depth_scale).",
        )
    known[known] = on_plane
    return plane, known


def _measure(view: View, depth: Floats, uv: Floats) -> tuple[Mask, Floats]:
    """Which pixels have a depth, and those depths."""
    column, row = np.clip(uv.round(), 0, np.array(view.size) - 1).astype(int).T
    distances = depth[row, column].astype(float)
    known = np.isfinite(distances)
    if known.sum() < 30:
        raise InputError(
            "invalid_depth",
            "The depth holds next to no readings of the table (only 0, NaN or 65535). "
            "Check that the table is within the camera's range, or send the picture without depth.",
        )
    return known, distances[known]


def _scale_error(finding: str, setup: Setup) -> InputError:
    return InputError(
        "invalid_depth",
        f"{finding}, so the depth scale is probably wrong. Integer depth is read as {setup.depth_scale:g} m a unit: "
        "set camera.depth_scale (0.001 for millimetres, 0.0001 for a RealSense D405). Float depth must be metres.",
    )


def _check_above(view: View) -> None:
    height = float(view.height_of(view.eye))
    if height < 0.05:
        raise InputError(
            "invalid_pose",
            f"The pose puts the camera at z = {view.eye[2]:.3f} m, not above the table at z = {view.plane[2]:g}. "
            f"The world's z must point up, and {INVERTED}.",
        )


def _check_in_view(view: View) -> None:
    """A workspace may be cut by the picture's edge, or surround the picture; unless the inverse pose sees more."""
    seen = _share_seen(view)
    inverse = _share_seen(view.model_copy(update={"camera_to_world": np.linalg.inv(view.camera_to_world)}))
    filled = _inside(view.to_table(_grid(view)), view.workspace).mean()
    inverted = view.posed and inverse > seen + 0.15
    if inverted or (seen < 0.5 and filled < 0.6) or seen < 0.02:
        cause = INVERTED if view.posed else "With no camera pose, the origin is the picture's centre"
        raise InputError(
            "workspace_not_in_view",
            f"Only {seen:.0%} of the workspace is in the camera's view"
            + (f", and {inverse:.0%} would be with the pose inverted" if inverted else "")
            + f". {cause}. Otherwise move the workspace to the part of the table that the camera sees.",
        )


def _share_seen(view: View) -> float:
    return len(_workspace_pixels(view)) / 40**2 if view.height_of(view.eye) > 0 else 0.0


def _workspace_pixels(view: View) -> Floats:
    """The pixels of a 40 by 40 grid over the workspace, as far as it is in the picture."""
    xy = _lattice(view.workspace.low, view.workspace.high, 40)
    uv = view.to_pixel(xy)
    framed = ((uv > -0.5) & (uv < np.array(view.size) - 0.5)).all(axis=1)
    # A lens model folds places far outside the view, or behind the camera, back into the picture.
    return np.asarray(uv[framed][np.linalg.norm(view.to_table(uv[framed]) - xy[framed], axis=1) < 0.03])


def _grid(view: View) -> Floats:
    return _lattice(np.full(2, -0.5), np.array(view.size) - 0.5, 41)


def _lattice(low: Floats, high: Floats, count: int) -> Floats:
    return np.stack(np.meshgrid(*np.linspace(low, high, count).T), axis=-1).reshape(-1, 2)


def _inside(xy: Floats, workspace: Workspace) -> Mask:
    return np.asarray(((xy >= workspace.low) & (xy <= workspace.high)).all(axis=1))


def _around(uv: Floats, others: Floats, margin: float) -> Mask:
    return np.asarray(((uv >= others.min(axis=0) - margin) & (uv <= others.max(axis=0) + margin)).all(axis=1))


def _bounds(xy: Floats) -> Workspace:
    middle, half = (xy.max(axis=0) + xy.min(axis=0)) / 2, np.clip(np.ptp(xy, axis=0) / 2, 0.011, 4.99)
    (x0, y0), (x1, y1) = middle - half, middle + half
    return Workspace(x=(x0, x1), y=(y0, y1))
