"""The thing to be held, as points. Metres, in the frame that the answer is given in."""

from dataclasses import dataclass, field

import numpy as np

from keyplan.core.arrays import Floats

POINTS = 20_000
"""How many points are spread over a mesh, and the most that a cloud keeps."""


@dataclass(frozen=True)
class Shape:
    """`points` (N, 3) cover the surface that is known. The rest is there only for a single view.

    `hidden` (H, 3) is where its unseen sides are taken to be, and `others` (M, 3) covers the things round it.
    `table` is (a, b, c, d) with a unit normal: a x + b y + c z + d is the height above the table.
    """

    points: Floats
    hidden: Floats = field(default_factory=lambda: np.empty((0, 3)))
    others: Floats = field(default_factory=lambda: np.empty((0, 3)))
    table: Floats | None = None
