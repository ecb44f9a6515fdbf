"""The masks of the things on a table. A head over DINOv2 says roughly where they are, and SAM outlines them."""

import cv2
import numpy as np
import torch

from keyplan.core.arrays import Floats, Mask, Rgb
from keyplan.grasping.backbone import SUBPATCH, load_backbone
from keyplan.grasping.network import Gater
from keyplan.perception import masks
from keyplan.perception.sam import Prompter, load_segmenter

MOST_THINGS, MOST_PROMPTS = 12, 16
POSSIBLE, SURE = 0.3, 0.85
SMALLEST_PX = 120
"""Of a picture 640 pixels long, as are the other sizes here."""
SLACK_PX, TOUCHING_PX, SHAFT_PX = 6, 3, 3


def find_things(model: Gater, rgb: Rgb) -> list[Mask]:
    """Largest first."""
    cover = _cover(model, rgb)
    if (cover > SURE).sum() < SMALLEST_PX:
        return []
    prompt = load_segmenter().study(rgb)
    alone = _alone(prompt, cover)
    things = _assembled(prompt, alone + _pointed(prompt, cover, _union(alone, cover)))
    stout = [thing for thing in things if masks.depth_inside(thing).max() > SHAFT_PX or thing.sum() > 5 * SMALLEST_PX]
    return sorted(_with_shafts(stout, cover), key=np.count_nonzero, reverse=True)[:MOST_THINGS]


def _cover(model: Gater, rgb: Rgb) -> Floats:
    """The probability that each pixel shows a thing."""
    logits = model.cover(torch.from_numpy(load_backbone().scene(rgb))).permute(2, 0, 1)
    cells = torch.nn.functional.pixel_shuffle(logits, SUBPATCH)[0].sigmoid().numpy()
    return np.asarray(cv2.resize(cv2.GaussianBlur(cells, (3, 3), 0.6), rgb.shape[1::-1]))


def _pieces(mask: Mask, smallest: float = SMALLEST_PX, most: int = 2 * MOST_THINGS) -> list[Mask]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [labels == n + 1 for n in np.argsort(-areas)[:most] if areas[n] >= smallest]


def _boxed(prompt: Prompter, region: Mask) -> Mask:
    u, v, width, height = cv2.boundingRect(region.view(np.uint8))
    return prompt(np.array([[u - 1, v - 1], [u + width, v + height]], float))


def _union(things: list[Mask], like: Floats) -> Mask:
    return np.asarray(np.any([np.zeros(like.shape, bool), *things], axis=0))


def _alone(prompt: Prompter, cover: Floats) -> list[Mask]:
    """The things that lie by themselves: SAM's answer to the box round a region is one piece, and fills it."""
    things: list[Mask] = []
    for region in _pieces(cover > 0.5, most=MOST_THINGS):
        sure = region & (cover > SURE)
        if sure.sum() >= SMALLEST_PX / 2:
            seen = _boxed(prompt, region) & ~_union(things, cover)
            for piece in _pieces(masks.bridged(seen), max(0.9 * seen.sum(), SMALLEST_PX), most=1):
                fills = (masks.grow(piece, SLACK_PX) & sure).sum() > 0.93 * sure.sum()
                if fills and (masks.grow(region, SLACK_PX) & piece).sum() > 0.8 * piece.sum():
                    things.append(piece)
    return things


def _pointed(prompt: Prompter, cover: Floats, known: Mask) -> list[Mask]:
    """SAM's answers to points in whatever is covered and not yet explained. Each is a thing, or a part of one."""
    left, near = (cover > SURE) & ~masks.grow(known, SLACK_PX), masks.grow(cover > POSSIBLE, SLACK_PX)
    free = ~known
    pieces: list[Mask] = []
    for _ in range(MOST_PROMPTS):
        rest = next(iter(_pieces(left, SMALLEST_PX / 2, most=1)), None)
        if rest is None:
            break
        v, u = np.unravel_index(masks.depth_inside(rest).argmax(), rest.shape)
        seen = prompt(np.array([[u, v]], float))
        if (seen & near).sum() < 0.7 * seen.sum() or (seen & rest).sum() < SMALLEST_PX / 4:
            seen = _boxed(prompt, rest) & near
        elif masks.overlap(fuller := _boxed(prompt, masks.grow(seen, 2)) & near, seen) > 0.5:
            seen |= fuller
        found = [piece for piece in _pieces(seen & free, SMALLEST_PX / 4) if (piece & rest).any()]
        explained = np.any(found, axis=0) if found else rest
        left &= ~masks.grow(explained, SLACK_PX if found else 1)
        free &= ~explained
        pieces += found
    return pieces


def _assembled(prompt: Prompter, pieces: list[Mask]) -> list[Mask]:
    """Near pieces are one thing if one clings to the other, or if SAM finds them joined in the box round both."""
    things: list[Mask] = []
    for piece in sorted(pieces, key=np.count_nonzero, reverse=True):
        whole, apart = piece, []
        touch, reach = masks.grow(piece, TOUCHING_PX), masks.grow(piece, 2 * SLACK_PX)
        for thing in things:
            joint = thing | whole
            seen = _pieces(_boxed(prompt, joint), most=1) if (thing & reach).any() else []
            if seen and masks.overlap(seen[0], joint) > 0.7 and (seen[0] & piece).sum() > 0.6 * piece.sum():
                whole = joint | seen[0]
            elif _clings(whole, thing, contact=(thing & touch).sum() / TOUCHING_PX):
                whole = masks.bridged(joint, TOUCHING_PX)
            else:
                apart.append(thing)
        things = [*apart, whole]
    return [thing for thing in things if thing.sum() >= SMALLEST_PX]


def _clings(piece: Mask, thing: Mask, contact: float) -> bool:
    """A small piece need only touch; a squat one, such as a mug's side below its mouth, must share a long edge."""
    breadth, length = _extent(piece)
    return contact > 0 and bool(piece.sum() < 0.3 * thing.sum() or (length < 2.2 * breadth and contact > 0.6 * length))


def _with_shafts(things: list[Mask], cover: Floats) -> list[Mask]:
    """SAM loses shafts a few pixels thick. A streak of cover that leads off one thing, in line with it, is its own."""
    taken = masks.grow(_union(things, cover), SLACK_PX)
    for streak in _pieces((cover > POSSIBLE) & ~taken, SMALLEST_PX / 2):
        reach = masks.grow(streak, 3 * SLACK_PX)
        for thing in (thing for thing in things if (thing & reach).any()):
            (breadth, length), (joint_breadth, joint_length) = _extent(thing), _extent(thing | streak)
            if 2 * breadth < length and joint_breadth < 1.3 * breadth + 4 and joint_length > 1.2 * length:
                tip = masks.pixels(streak)
                root = masks.pixels(thing & reach).mean(axis=0)
                end = tip[np.linalg.norm(tip - root, axis=1) > np.linalg.norm(tip - root, axis=1).max() - SLACK_PX]
                thing |= masks.grow(masks.painted(cover.shape, [np.array([root, end.mean(axis=0)])]), 2)
                break
    return things


def _extent(mask: Mask) -> list[float]:
    return sorted(cv2.minAreaRect(masks.pixels(mask).astype(np.float32))[1])
