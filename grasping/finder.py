"""The masks of the things on a table. What the outliner sees is cut along its seams, where that reads better."""

from itertools import combinations

import numpy as np
import torch

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.core.frame import Frame
from keyplan.grasping.appearance import describe
from keyplan.grasping.knowledge import OTHER
from keyplan.grasping.network import Gater
from keyplan.grasping.outliner import load_outliner
from keyplan.perception import masks

MOST_THINGS = 12
FAINT, SURE, SEAM = 0.15, 0.85, 0.12
"""The probabilities from which a pixel may show a thing, surely does, and may be where two things meet."""
SMALLEST_PX, PINHOLE_PX = 120, 30
"""Areas in a picture 640 pixels long."""
LINK_PX = 3
"""Pieces that are up to twice this apart are one thing, unless a seam runs between them."""
SPECK = 0.04
"""A piece under this share of a group's area is no thing of its own."""
PLAIN = 0.9
"""The probability at which a part is plainly a tool."""


def find_things(model: Gater, frame: Frame) -> list[Mask]:
    """Largest first."""
    cover, seams = load_outliner().look(frame)
    things: list[Mask] = []
    for region in masks.pieces(masks.grow(cover > FAINT, LINK_PX), SMALLEST_PX, 4 * MOST_THINGS):
        box = masks.window(region)
        own = cover[box] * region[box]
        if np.count_nonzero(own > SURE) >= SMALLEST_PX and len(things) < 2 * MOST_THINGS:
            group = masks.filled(own > 0.5, PINHOLE_PX)
            parts = [_placed(part, box, cover.shape) for part in _parted(group, seams[box])]
            things += _rejoined(model, frame.rgb, parts) if len(parts) > 1 else parts
    return sorted(things, key=np.count_nonzero, reverse=True)[:MOST_THINGS]


def _placed(mask: Mask, box: tuple[slice, slice], shape: tuple[int, ...]) -> Mask:
    whole = np.zeros(shape, bool)
    whole[box] = mask
    return whole


def _parted(mask: Mask, seams: Floats) -> list[Mask]:
    """The parts into which the seams cut it."""
    groups = masks.pieces(masks.grow(mask, LINK_PX) & ~masks.grow(seams > SEAM, LINK_PX), SMALLEST_PX, MOST_THINGS)
    cores = [group & mask for group in groups if (group & mask).sum() > max(SPECK * mask.sum(), SMALLEST_PX)]
    if len(cores) < 2:
        return [mask]
    owners = masks.nearest_label(np.tensordot(np.arange(1, len(cores) + 1), cores, 1))
    return [mask & (owners == n + 1) for n in range(len(cores))]


def _rejoined(model: Gater, rgb: Rgb, parts: list[Mask]) -> list[Mask]:
    """A tool's joint can look like a seam. Two parts that meet are one if they are more surely a tool together.

    They stay apart if each is plainly a tool by itself.
    """
    reaches = [masks.grow(part, 2 * LINK_PX) for part in parts]
    pairs = [(a, b) for a, b in combinations(range(len(parts)), 2) if (reaches[a] & parts[b]).any()][:MOST_THINGS]
    sureness = _sureness(model, rgb, [*parts, *(parts[a] | parts[b] for a, b in pairs)])
    owners = np.arange(len(parts))
    for (a, b), together in zip(pairs, sureness[len(parts) :], strict=True):
        if together > max(sureness[a], sureness[b], 0.5) and min(sureness[a], sureness[b]) < PLAIN:
            owners[owners == owners[b]] = owners[a]
    return [np.asarray(np.array(parts)[owners == owner].any(axis=0)) for owner in np.unique(owners)]


def _sureness(model: Gater, rgb: Rgb, things: list[Mask]) -> list[float]:
    """For each, the probability of the tool that it is most like."""
    seen = describe(rgb, things)
    clips, wholes = (torch.from_numpy(np.array(rows)) for rows in zip(*((s.clip, s.whole) for s in seen), strict=True))
    tools = model.as_tools(model.kinds(clips, model.tool_logits(clips, wholes)))
    tools[:, model.tools.index(OTHER)] = 0
    sureness: list[float] = tools.amax(dim=1).tolist()
    return sureness
