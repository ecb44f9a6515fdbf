"""A grasp as the generator's state: one row of numbers, each of about unit size.

The grasp token is the middle of the grip, two axes of the palm (which, unlike three angles, have no seam) and the
joints. Each contact token is a position, an occupancy and a link class.
"""

import numpy as np
import torch
from torch import Tensor

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.clouds import Cloud
from keyplan.grasping.hand.grip import Grasp
from keyplan.grasping.hand.model import JOINTS, LINKS, MIDDLE, load_hand

CONTACTS = 8
GRASP_VALUES, CONTACT_VALUES = 3 + 6 + JOINTS, 3 + 1 + LINKS
VALUES = GRASP_VALUES + CONTACTS * CONTACT_VALUES
AXIS_SCALE, JOINT_SCALE = 2.5, 3.0


def split(state: Tensor) -> tuple[Tensor, Tensor]:
    """Views of (..., GRASP_VALUES) and (..., CONTACTS, CONTACT_VALUES)."""
    return state[..., :GRASP_VALUES], torch.unflatten(state[..., GRASP_VALUES:], -1, (CONTACTS, CONTACT_VALUES))


def packed(middle: Tensor, turn: Tensor, joints: Tensor, contacts: Tensor, links: Tensor) -> Tensor:
    """`joints` are measured from the middle of their ranges."""
    classes = links[..., None] == torch.arange(LINKS, device=links.device)
    tokens = torch.cat([contacts, (links[..., None] >= 0) * 2.0 - 1, classes * 2.0], dim=-1)
    axes = AXIS_SCALE * torch.cat([turn[..., 0], turn[..., 1]], dim=-1)
    return torch.cat([middle, axes, JOINT_SCALE * joints, tokens.flatten(-2)], dim=-1)


def unpacked(state: Floats, cloud: Cloud) -> Grasp:
    """The nearest real hand, in the shape's frame."""
    x, y = state[3:6].astype(float), state[6:9].astype(float)
    left, _, right = np.linalg.svd(np.column_stack([x, y]), full_matrices=False)
    x, y = (left @ right).T
    pose, limits = np.eye(4), load_hand().limits
    pose[:3, :3] = cloud.axes @ np.column_stack([x, y, np.cross(x, y)])
    pose[:3, 3] = cloud.outer(state[:3]) - pose[:3, :3] @ MIDDLE
    return Grasp(pose, np.clip(state[9:GRASP_VALUES] / JOINT_SCALE + limits.mean(axis=1), *limits.T))
