"""A frame made ready for measuring: cut to the workspace, at about a millimetre a pixel and compared with the table."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.core.frame import Frame
from keyplan.core.view import View
from keyplan.perception import colors, masks
from keyplan.perception.regions import Region
from keyplan.perception.seeing import table
from keyplan.perception.seeing.relief import Relief, measure_relief

MARGIN_M = 0.05
"""Things that lie across the workspace's edge are measured this far beyond it."""
HEADROOM_M = 0.15
"""With depth, things up to this tall are seen whole wherever they stand in the workspace."""
FINEST_M = 0.0009
SHORTEST_PX = 640


@dataclass(frozen=True)
class Window:
    """The part of a view that is looked at. `workspace` and `area`, which adds the margin, are masks of its pixels."""

    view: View
    box: tuple[slice, slice]
    workspace: Mask
    area: Mask
    rim: Mask
    descent: Floats
    """How far each pixel's ray drops towards the table for each metre of depth."""


@dataclass(frozen=True)
class Sight:
    rgb: Rgb
    window: Window
    contrast: table.Contrast
    relief: Relief | None

    @property
    def view(self) -> View:
        return self.window.view

    @functools.cached_property
    def pixel(self) -> float:
        """The size of a pixel in the middle of the workspace, in metres."""
        return pixel_size(self.view, self.view.centre)

    @functools.cached_property
    def gains(self) -> Floats:
        return colors.white_balance(self.contrast.color)

    def balanced(self, rgb: Rgb) -> Floats:
        """Colours in white light. One that would be too bright is dimmed as a whole, since clipping shifts its hue."""
        lit = rgb * self.gains
        brightest = np.maximum(np.maximum(lit[..., :1], lit[..., 1:2]), np.maximum(lit[..., 2:], 255))
        dimmed: Floats = lit * (255 / brightest)
        return dimmed

    def pixel_at(self, region: Region) -> float:
        return pixel_size(self.view, self.view.to_table(region.centre))

    def color(self, region: Region) -> tuple[int, int, int]:
        """As it would look in white light."""
        seen = self.rgb[region.box][region.core]
        middle = np.sort(seen[:: len(seen) // 400 + 1], axis=0)
        red, green, blue = self.balanced(middle[int(0.6 * len(middle))]).round().astype(int).tolist()
        return red, green, blue

    def reaches_out(self, region: Region) -> bool:
        """Whether it goes on beyond what is looked at."""
        return bool(region.values(self.window.rim).any())


def pixel_size(view: View, xy: Floats) -> float:
    """How many metres a pixel spans across the line of sight, at a place on the table."""
    depth = (np.append(xy, xy @ view.plane[:2] + view.plane[2]) - view.eye) @ view.camera_to_world[:3, 2]
    return float(depth / view.focal.mean())


def look(frame: Frame, view: View) -> Sight:
    """`view` is the frame's own, or that of the scene that is being tracked."""
    window = _window(view.model_dump_json(), 0.0 if frame.depth is None else HEADROOM_M)
    size, shrinking = window.view.size, window.view.focal[0] < view.focal[0]
    rgb = cv2.resize(frame.rgb[window.box], size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
    if frame.depth is None:
        return Sight(rgb, window, table.contrast(rgb, window.workspace), None)
    depth = cv2.resize(frame.depth[window.box].astype(np.float32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    if not view.metric:
        depth *= view.height_of(view.eye) / frame.view.height_of(frame.view.eye)
    relief = measure_relief(np.float32(view.height_of(view.eye)) - depth * window.descent, window.workspace)
    contrast = table.contrast(rgb, window.workspace & ~relief.high)
    return Sight(rgb, window, contrast, relief.registered(contrast.strength > 1))


@functools.lru_cache(maxsize=8)
def _window(view_json: str, headroom: float) -> Window:
    view = View.model_validate_json(view_json)
    coarse = np.stack(np.meshgrid(*(np.linspace(0, side - 1, 96) for side in view.size)), axis=-1)
    seen = coarse[masks.grow(np.minimum(_beyond(view, coarse), _beyond(view, coarse, headroom)) < MARGIN_M)]
    low, high = seen.min(axis=0).astype(int), np.ceil(seen.max(axis=0)).astype(int) + 1
    zoom = np.clip(pixel_size(view, view.centre) / FINEST_M, None, 1.0)
    size = ((high - low) * max(zoom, SHORTEST_PX / max(view.size))).round().astype(int)
    scale = size / (high - low)
    principal = (view.principal - low + 0.5) * scale - 0.5
    own = view.model_copy(update={"size": tuple(size.tolist()), "focal": view.focal * scale, "principal": principal})
    cells = np.maximum(size // 4, 2)
    uv = np.stack(np.meshgrid(*((np.arange(n) + 0.5) * s / n - 0.5 for n, s in zip(cells, size, strict=True))), axis=-1)
    rays = own.rays(uv)
    fields = np.stack(
        [_beyond(own, uv), _beyond(own, uv, headroom), rays[..., :2] @ own.plane[:2] - rays[..., 2]], axis=-1
    )
    beyond, beyond_above, descent = cv2.split(_enlarged(fields, own.size))
    area = (beyond < MARGIN_M) | (beyond_above < 0)
    rim = area & (masks.depth_inside(area) < 2.5)
    return Window(own, (slice(low[1], high[1]), slice(low[0], high[0])), beyond <= 0, area, rim, descent)


def _enlarged(field: Floats, size: tuple[int, int]) -> Floats:
    """Interpolated to `size`, and extrapolated at the edges, where a plain resize would level off."""
    wider = np.pad(field, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd").astype(np.float32)
    across, down = field.shape[1] / size[0], field.shape[0] / size[1]
    warp = np.array([[across, 0, 0.5 + across / 2], [0, down, 0.5 + down / 2]])
    return np.asarray(cv2.warpAffine(wider, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


def _beyond(view: View, uv: Floats, height: float = 0.0) -> Floats:
    """How far outside the workspace some pixels' rays pass at a height; negative inside."""
    xy = view.to_table(uv, min(height, float(view.height_of(view.eye)) / 2))
    return np.asarray(np.maximum(view.workspace.low - xy, xy - view.workspace.high).max(axis=-1))
