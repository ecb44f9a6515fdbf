"""One look at the table."""

from dataclasses import dataclass

from keyplan.core.arrays import Floats, Rgb
from keyplan.core.view import View


@dataclass(frozen=True)
class Frame:
    """The working picture, (H, W, 3); its depth along the optical axis in metres, NaN where unknown; and its view."""

    rgb: Rgb
    depth: Floats | None
    view: View
