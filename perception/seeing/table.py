"""The bare table, as colour and as height, estimated from a picture that has things on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.perception import masks

CELLS = 80
"""The table's look is estimated on a grid of about this many cells across the picture."""
DARKEST_SHADOW = 0.4
LEAST_CONTRAST = 15.0
"""In grey levels. JPEG blocks, scuffs and the tint of shadows stay below it."""


@dataclass(frozen=True)
class Contrast:
    """How each pixel differs from the table's look at that place."""

    color: Floats
    """The table's typical colour."""
    light: Floats
    """Brightness as a share of the table's."""
    tint: Floats
    """What no change of brightness explains, in units of the least that counts."""
    strength: Floats
    """Likewise, but counting brightness beyond what shadows and glare give."""
    shade: float
    """`light` is below this in shadows, and above it all over the table's own pattern."""


def _spread(values: Floats, trusted: Mask, sigmas: tuple[float, ...]) -> Floats:
    """A smooth field through the trusted (H, W, C) values: as local as they allow, from the widest blur down."""
    weight = trusted.astype(np.float32)[..., None]
    stacked = np.concatenate([values * weight, weight], axis=2)
    field: Floats = values[trusted].mean(axis=0)
    for sigma in sigmas:
        blurred = cv2.GaussianBlur(stacked, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
        field = (blurred[..., :-1] + 0.03 * field) / (blurred[..., -1:] + 0.03)
    return field


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(cv2.transform(a * b, np.ones((1, 3), np.float32)))


def _compare(rgb: Floats, table: Floats) -> tuple[Floats, Floats, Floats]:
    """Brightness as a share of the table's, the grey levels that it leaves unexplained, and the table's brightness."""
    power = _dot(table, table) + 1
    light = _dot(rgb, table) / power
    return light, np.sqrt(np.maximum(_dot(rgb, rgb) - light * light * power, 0)), np.sqrt(power)


def compared(rgb: Floats, table: Floats) -> tuple[float, float]:
    """One colour's `light` and `tint` on a table of another."""
    light, tint, _ = _compare(*(color.astype(np.float32).reshape(1, 1, 3) for color in (rgb, table)))
    return float(light.item()), float(tint.item()) / LEAST_CONTRAST


def _cells(picture: Floats | Rgb | Mask) -> Floats:
    step = max(max(picture.shape) // CELLS, 1)
    return np.ascontiguousarray(picture[step // 2 :: step, step // 2 :: step], np.float32)


def _look(rgb: Rgb, bare: Mask) -> Floats:
    """Grows outwards from the commonest colour through gradual changes, which light has and objects' edges lack."""
    cells, allowed = _cells(cv2.medianBlur(rgb, 5)), _cells(bare) > 0
    sample = cells[allowed][:: max(allowed.sum() // 100, 1)]
    commonest = sample[(np.abs(sample[:, None] - sample).max(axis=2) < 16).sum(axis=1).argmax()]
    field: Floats = np.broadcast_to(commonest, cells.shape).copy()
    for tolerance, sigmas in ((0.22, (8,)), (0.15, (8, 4)), (0.1, (8, 3)), (0.08, (8, 2.5))):
        light, tint, brightness = _compare(cells, field)
        trusted = allowed & (np.abs(light - 1) < tolerance + 6 / brightness) & (tint < 6 + 50 * tolerance)
        field = _spread(cells, trusted, sigmas) if trusted.any() else field
    return field


def contrast(rgb: Rgb, bare: Mask) -> Contrast:
    """`bare` is where the table may be showing."""
    bare = bare if _cells(bare).mean() > 0.01 else np.ones_like(bare)
    field = _look(rgb, bare)
    table = np.asarray(cv2.resize(field, rgb.shape[1::-1]))
    light, tint, brightness = _compare(rgb.astype(np.float32), table)
    lights, tints = light[::5, ::5][bare[::5, ::5]], tint[::5, ::5][bare[::5, ::5]]
    plain = (tints < 2 * LEAST_CONTRAST) & (np.abs(lights - 1) < 0.5)
    low, high = np.percentile(np.append(lights[plain], 1), (12, 88)).tolist()
    color = np.median(field[_cells(bare) > 0], axis=0)
    least = max(
        LEAST_CONTRAST * float(np.clip(color.mean() / 160, 0.6, 1)) ** 0.5,
        2.6 * float(np.percentile(np.append(tints[plain], 0), 75)),
    )
    beyond = (light - np.clip(light, DARKEST_SHADOW, max(1.13, 2 * high - 0.95))) * brightness
    strength = cv2.magnitude(tint, beyond)
    return Contrast(color, light, tint / least, np.asarray(strength) / least, shade=min(0.8, 2 * low - 1.05))


def levelled(heights: Floats, inside: Mask) -> tuple[Floats, float]:
    """Heights from the table as seen, which real cameras bend by millimetres, and the noise of one reading."""
    cells = _cells(heights)
    known = np.isfinite(cells) & (_cells(inside) > 0)
    cells, field = np.nan_to_num(cells), np.zeros_like(cells)
    noise = 0.004
    for sigmas in ((10,), (8, 4), (8, 3)):
        misses = np.abs(cells - field)
        if not (close := known & (misses < max(4 * noise, 0.002))).any():
            break
        noise = 1.48 * float(np.median(misses[close]))
        trusted = known & (misses <= 3 * noise + 0.0005) & ~masks.grow(cells - field > 4 * noise + 0.002)
        field = _spread(cells[..., None], trusted, sigmas)[..., 0] if trusted.any() else field
    return heights - np.asarray(cv2.resize(field, heights.shape[::-1])), max(noise, 0.0003)
