"""What depth says of mugs, pans and bowls, which look much alike from above."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.core.view import View
from keyplan.grasping.footprint import JUTTING_M, footprint
from keyplan.grasping.knowledge import Kind
from keyplan.perception import masks

HOLLOW_ODDS = 30.0
"""How much likelier a hollow thing is to be a vessel of just its proportions."""
SPREAD = 0.5
"""Of the logarithm of a vessel's height over its length, about that of its kind."""
SHALLOWEST_M = 0.03


def vessel_odds(view: View, mask: Mask, heights: Floats | None, kinds: Sequence[Kind]) -> list[float]:
    """A factor on the probability of each kind. A vessel with no handle gains nothing if something juts from it."""
    if heights is None or not _is_hollow(mask, heights):
        return [1.0] * len(kinds)
    shape = footprint(view, mask, heights, Kind(names=[], open=True))
    edge = shape.to_world(masks.outlines(shape.grid)[0])
    jutting = shape.beyond_body(edge)[0].max() > 3 * JUTTING_M
    tallness = np.percentile(heights, 95) / np.ptp(edge, axis=0).max()
    fits = [np.exp(-0.5 * (np.log(tallness * kind.length / kind.height) / SPREAD) ** 2) for kind in kinds]
    possible = [kind.open and (len(kind.parts) > 1 or not jutting) for kind in kinds]
    return [1 + HOLLOW_ODDS * float(fit) * may for fit, may in zip(fits, possible, strict=True)]


def _is_hollow(mask: Mask, heights: Floats) -> bool:
    """Whether its outline is round, and its middle lies well below its top."""
    inside = mask[masks.window(mask)].copy()
    inner, top = masks.depth_inside(inside)[inside], np.percentile(heights, 95)
    is_round = np.pi * inner.max() ** 2 > 0.5 * len(inner)
    return bool(is_round and top > SHALLOWEST_M and np.median(heights[inner > 0.7 * inner.max()]) < 0.5 * top)
