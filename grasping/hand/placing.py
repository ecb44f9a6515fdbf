"""Scripted grasps: put an open hand at a part, and close it."""

import tomllib
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.distances import gap, height
from keyplan.grasping.hand.grip import Grasp, Grip
from keyplan.grasping.hand.model import load_hand

MANNERS: dict[str, dict[str, list[float]]] = tomllib.loads(Path(__file__).with_name("manners.toml").read_text())


def scripted_grasp(grip: Grip, points: Floats, part: Floats, name: str, rng: Generator) -> Grasp | None:
    """One try, in the manner of that name, at a grasp near one of the `part`'s points."""
    manner = {key: rng.normal(mean, spread) for key, (mean, spread) in MANNERS[name].items()}
    opened = _brought_in(points, _lined_up(points, part, grip.table, manner, rng), grip.table, manner, rng)
    return opened and grip.close(opened, opened.joints + _joints(manner, "close_"))


def _joints(manner: dict[str, float], prefix: str) -> Floats:
    knuckle, curl, cup, *thumb = (
        manner.get(prefix + key, 0.0) for key in ("knuckle", "curl", "cup", "th4", "th3", "th2", "th1", "th0")
    )
    finger = [0, knuckle, curl, curl * 1.14]
    return np.array([*finger * 3, cup, *finger, *thumb])


def _lined_up(points: Floats, part: Floats, table: Floats | None, manner: dict[str, float], rng: Generator) -> Floats:
    """A pose with the knuckles along the part, or one time in five across it any way."""
    near = part[np.linalg.norm(part - part[rng.integers(len(part))], axis=1) < rng.uniform(0.03, 0.09)]
    centre = near.mean(axis=0)
    along = np.linalg.eigh((near - centre).T @ (near - centre))[1][:, -1] * rng.choice([-1, 1])
    along = rng.normal(size=3) if rng.random() < 0.2 else along
    back = rng.normal(size=3) + (centre - points.mean(axis=0)) * manner["outward"]
    back -= along * (back @ along) / (along @ along)
    if table is not None:
        back += table[:3] * manner["upward"]
    turn = Rotation.align_vectors([back, along], [_backward(manner), [1, 0, 0]], weights=[np.inf, 1])[0]
    turn *= Rotation.from_rotvec(_backward(manner) * manner["skew"] + [0, 0, manner["roll"]])
    pose = np.eye(4)
    pose[:3] = np.column_stack([turn.as_matrix(), centre - turn.apply([manner[axis] for axis in "xyz"])])
    return pose


def _backward(manner: dict[str, float]) -> Floats:
    """The way out of the grasp, in the palm's frame."""
    return np.array([0, np.cos(manner["tilt"]), -np.sin(manner["tilt"])])


def _brought_in(
    points: Floats, pose: Floats, table: Floats | None, manner: dict[str, float], rng: Generator
) -> Grasp | None:
    """The open hand, backed away from `pose` until it is free."""
    hand, backward = load_hand(), pose[:3, :3] @ _backward(manner)
    joints = _joints(manner, "")
    joints = np.clip(joints + rng.normal(0, 0.03, len(joints)), *hand.limits.T)
    links, away = hand.links(pose, joints), 0.0
    while away < 0.06:
        there = links._replace(centres=links.centres + backward * away)
        depth = max(0.003 - height(there, table), -0.001 - gap(there, points))
        if depth < 0:
            return Grasp(pose + np.outer([*backward * away, 0], [0, 0, 0, 1]), joints)
        away += depth + 0.002
    return None
