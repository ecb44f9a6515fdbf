"""What sets a photo apart from a render: marks on the tools, a busier table, uneven light and a worse camera."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.perception import masks


def _noise(rng: Generator, shape: tuple[int, ...], grain_px: float) -> Floats:
    coarse = rng.standard_normal([int(side / grain_px) + 2 for side in shape[:2]], np.float32)
    return np.asarray(cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC))


def _blended(rgb: Rgb, other: Floats, share: Floats) -> Floats:
    return np.asarray(cv2.blendLinear(other.astype(np.float32), rgb.astype(np.float32), share, 1 - share))


def marked(rgb: Rgb, things: Mask, rng: Generator) -> Rgb:
    """With lettering, rust and glare on the things."""
    spots, marks = masks.pixels(things), rgb.copy()
    for _ in range(rng.integers(8) if len(spots) else 0):
        at, grey = spots[rng.integers(len(spots))].astype(int), rng.choice([15, 245, rng.uniform(0, 255)])
        ink = np.clip(grey + rng.normal(0, rng.choice([3, 50]), 3), 0, 255).tolist()
        if rng.random() < 0.5:
            text = "".join(rng.choice(list("AEGHKMRS038"), 7))
            cv2.putText(marks, text, (at - [25, -4]).tolist(), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.7), ink)
        else:
            radii = [int(rng.integers(8, 60)), int(rng.integers(1, 12))]
            cv2.ellipse(marks, at.tolist(), radii, rng.uniform(0, 180), 0, 360, ink, cv2.FILLED, cv2.LINE_AA)
    stains = np.exp(_noise(rng, rgb.shape, rng.uniform(3, 25)) * rng.uniform(0, 0.3))
    share = cv2.blur(masks.shrink(things).astype(np.float32), (3, 3)) * np.float32(rng.uniform(0.4, 1))
    return _bytes(_blended(rgb, cv2.blur(marks, (2, 2)) * stains[..., None], share))


def relaid(rgb: Rgb, things: Mask, rng: Generator) -> Rgb:
    """On another table, under other light. The table is only tinted, so that the shadows stay."""
    gain = np.exp(_pattern(rng, rgb.shape))[..., None] * np.ones(3, np.float32)
    if rng.random() < 0.5:
        tone = colorsys.hsv_to_rgb(rng.random(), rng.random() ** 3, rng.choice([25, 285, rng.uniform(40, 250)]))
        gain *= (tone / (np.median(rgb[::8, ::8], axis=(0, 1)) + 5)).astype(np.float32)
    if rng.random() < 0.25:
        angle, (v, u) = rng.uniform(0, 2 * np.pi), np.ogrid[-1 : 1 : rgb.shape[0] * 1j, -1 : 1 : rgb.shape[1] * 1j]
        beyond = u * np.cos(angle) + v * np.sin(angle) > rng.uniform(0.5, 1)
        gain[beyond] *= np.exp(rng.normal(-0.3, 0.6) + rng.normal(0, 0.2, 3)).astype(np.float32)
    table = cv2.blur((~things).astype(np.float32), (2, 2)) * ~things
    light = np.exp(_noise(rng, rgb.shape, rng.uniform(200, 700)) * rng.uniform(0, 0.6) ** 2)
    return _bytes(_blended(rgb, np.minimum(rgb * gain, 255), table) * light[..., None])


def _pattern(rng: Generator, shape: tuple[int, ...]) -> Floats:
    """The logarithm of a table's shading: speckles, ribs, cracks and seams, or nothing."""
    form, pattern = rng.integers(7), np.zeros(shape[:2], np.float32)
    if form == 0:
        pattern += _noise(rng, shape, rng.uniform(1.5, 7)) * rng.uniform(0.05, 0.3)
    elif form == 1:
        (v, u), step = np.ogrid[: shape[0], : shape[1]], rng.normal(0, 0.5, 2)
        pattern += np.sin(u * step[0] + v * step[1] + _noise(rng, shape, 90) * rng.uniform(0, 4)) * rng.uniform(0, 0.3)
    elif form == 2:
        for _ in range(rng.integers(1, 8)):
            middle, along = rng.uniform(0, shape[1::-1]), rng.normal(0, 2000, 2)
            ends = np.array([middle - along, middle + along]).astype(int).tolist()
            cv2.line(pattern, ends[0], ends[1], rng.normal(-0.4, 0.4), int(rng.integers(1, 4)))
    return np.asarray(cv2.blur(pattern, (2, 2)))


def worn(rgb: Rgb, rng: Generator) -> Rgb:
    """As a worse camera would give it: smaller, duller or harsher, and compressed."""
    zoom = min(rng.uniform(0.33, 1.5), 1)
    small = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    grey, colour = cv2.cvtColor(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), rng.uniform(0.5, 1.15)
    curve = _bytes(255 * np.linspace(0, 1, 256) ** rng.uniform(0.7, 1.35))
    toned = cv2.LUT(cv2.addWeighted(small, colour, grey, 1 - colour, 0), curve)
    packed = cv2.imencode(".jpg", toned, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])
    unpacked = np.asarray(cv2.imdecode(packed[1], cv2.IMREAD_COLOR))
    return np.asarray(cv2.resize(unpacked, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC))


def misread(heights: Floats, rng: Generator) -> Floats:
    """As a real depth camera would give them: blurred, warped, a little beside the colours, and with holes."""
    blurred = cv2.GaussianBlur(np.nan_to_num(heights), (0, 0), rng.uniform(0.2, 1.5))
    for grain_px, most_m in ((120, 0.004), (5, 0.002)):
        blurred += _noise(rng, heights.shape, grain_px) * most_m * rng.random() ** 2
    lost = np.isnan(heights) | (_noise(rng, heights.shape, rng.uniform(5, 30)) > rng.uniform(0.8, 4))
    return np.roll(np.where(lost, np.nan, blurred), rng.normal(0, rng.uniform(0, 2), 2).round().astype(int), (0, 1))


def _bytes(values: Floats) -> Rgb:
    return np.asarray(np.clip(values, 0, 255), np.uint8)
