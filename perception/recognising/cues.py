"""Signs, in colour alone, that a blob stands on the table, and of what it is."""

import cv2
import numpy as np

from keyplan.core.arrays import Floats, Mask
from keyplan.perception import masks
from keyplan.perception.clip import Clip
from keyplan.perception.crops import square_crop
from keyplan.perception.regions import Region
from keyplan.perception.seeing.sight import Sight
from keyplan.perception.seeing.strands import Strand

DESCRIPTIONS = {
    "piece": ("a wooden cube", "a toy block", "a chess piece", "a small plastic toy", "an earplug", "a bottle cap"),
    "mark": ("a flat paper sticker", "a piece of tape", "a letter made of tape", "a painted cross", "a printed symbol"),
    "rope": ("a rope", "a piece of string", "a twisted cord", "a cable"),
    "pile": ("a pile of coffee beans", "a pile of candy", "a heap of grains", "many small beads", "a heap of nuts"),
    "obstacle": ("a robot arm", "a robot gripper", "a metal machine part", "a hand", "a box", "a mug"),
}


def descriptions(clip: Clip) -> dict[str, Floats]:
    return {
        sort: clip.texts([f"a photo of {text} on a table" for text in texts]) for sort, texts in DESCRIPTIONS.items()
    }


def opinions(clip: Clip, sight: Sight, region: Region) -> dict[str, float]:
    """CLIP's log-odds for each sort of thing, up to a constant."""
    seen = clip.images([square_crop(sight.rgb, region.uv)])[0]
    return {sort: float(np.logaddexp.reduce(100 * texts @ seen)) for sort, texts in descriptions(clip).items()}


def shadow(sight: Sight, region: Region, occupied: Mask) -> float:
    """How much darker the table is close beside the region, on its darkest side, than a little further off."""
    reach = float(np.clip(0.25 * region.thickness, 3, 9))
    room = region.padded(int(6 * reach), occupied.shape)
    distance = cv2.distanceTransform((~room.mask).view(np.uint8), cv2.DIST_L2, 3)
    bare = ~masks.grow(occupied[room.box] | room.mask, 1) & sight.window.area[room.box]
    light = cv2.medianBlur(sight.contrast.light[room.box], 3)
    close, far = bare & (distance > 1.9) & (distance < reach + 1), light[bare & (distance > 3 * reach)]
    outward = cv2.phase(*(cv2.Sobel(cv2.blur(distance, (5, 5)), -1, *order) for order in ((1, 0), (0, 1))))
    side = (outward[close] / (np.pi / 4) + 0.5).astype(int) % 8
    sides = [np.median(light[close][side == n]) for n in range(8) if (side == n).sum() > max(8, 0.04 * len(side))]
    if not sides or len(far) < 10:
        return 0.0
    middle, bright = np.percentile(far, (60, 85))
    return float(middle - (bright - middle) - min(sides))


def shading(sight: Sight, region: Region) -> float:
    """How much brightness varies within the region, as side faces, curves and grain make it."""
    value = cv2.medianBlur(sight.rgb[region.box], 3).max(axis=2)[region.inside >= min(2.5, region.inside.max() * 0.7)]
    low, middle, high = np.percentile(value, (4, 50, 96))
    return float((high - low) / (middle + 20))


def bends(strand: Strand) -> tuple[float, float]:
    """The sharpest turn of a strand in radians, and the share of its length that is dead straight."""
    span = int(max(1.2 * strand.width, 7))
    chords: Floats = strand.line[span:] - strand.line[:-span]
    heading = np.unwrap(np.arctan2(chords[:, 1], chords[:, 0]))
    if len(heading) <= span + 1:
        return 0.0, 1.0
    turns = np.abs(heading[span:] - heading[:-span])
    return float(turns.max()), float((turns < 0.05).mean())


def mottling(sight: Sight, region: Region) -> float:
    """How much brightness varies from place to place nearby. The few edges between flat faces hardly count."""
    value = sight.rgb[region.box].max(axis=2)
    steps = cv2.morphologyEx(cv2.medianBlur(value, 3), cv2.MORPH_GRADIENT, np.ones((5, 5)))
    inner = region.inside >= min(4, region.inside.max() * 0.7)
    return float(np.median(steps[inner]) / (2 * np.median(value[inner]) + 40))
