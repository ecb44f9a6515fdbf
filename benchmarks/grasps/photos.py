"""Whole requests on real photos of tools, with no depth or scale. They come with GCompris, and are never trained on."""

import io
import re
import tomllib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from keyplan.benchmarks.grasps.asking import INSTRUCTIONS, cases, score
from keyplan.benchmarks.grasps.scoring import Tally
from keyplan.clients.uploads import read_file
from keyplan.core.arrays import Ints, Rgb
from keyplan.core.decode import make_frame
from keyplan.core.errors import InputError
from keyplan.core.setup import Setup
from keyplan.grasping.network import Gater
from keyplan.grasping.things import survey

SIDES_PX = 320, 224
LINE_SHARE = 0.03
"""The thickness of a label's line, as a share of the picture's long side."""
TASKS = INSTRUCTIONS | {
    "cut the paper": ("cut", "paper"),
    "stir the soup": ("stir", "soup"),
    "spear the meat": ("spear", "meat"),
    "fry the egg": ("fry", "pancake"),
    "write a note": ("write", "paper"),
}


@dataclass(frozen=True)
class Labelled:
    """`ids` is n + 1 along the lines that mark a tool of `kinds[n]`, and `parts` says which part of it."""

    name: str
    rgb: Rgb
    kinds: list[str]
    ids: Ints
    parts: Ints


def load_photos(archive: Path, side: int) -> Iterator[Labelled]:
    """From a Qt resource file, in which they lie uncompressed."""
    data = read_file(archive)
    starts = [found.start() for found in re.finditer(rb"RIFF....WEBP", data, re.DOTALL)]
    files = [data[at : at + 8 + int.from_bytes(data[at + 4 : at + 8], "little")] for at in starts]
    named = {f"{zlib.crc32(file):08x}": file for file in files}
    for name, tools in tomllib.loads(Path(__file__).with_name("photos.toml").read_text()).items():
        if name not in named:
            raise InputError("not_found", f"{archive} lacks photo {name}. Give GCompris 3.1's categorization.rcc.")
        picture = Image.open(io.BytesIO(named[name])).convert("RGB")
        picture.thumbnail((side, side))
        ids, parts = np.zeros((2, picture.height, picture.width), np.uint8)
        for n, (_, *marks) in enumerate(tools, 1):
            for part, mark in enumerate(marks):
                lines = [np.array([point.split(",") for point in line.split()], float) for line in mark.split(";")]
                for canvas, value in ((ids, n), (parts, part)):
                    drawn = [(line * picture.size / 100).astype(np.int32) for line in lines]
                    cv2.polylines(canvas, drawn, False, value, round(LINE_SHARE * side))
        yield Labelled(name, np.asarray(picture), [kind for kind, *_ in tools], ids.astype(int), parts.astype(int))


def measure(model: Gater, archive: Path, report: Callable[[str], None]) -> Tally:
    tally = Tally()
    for side in SIDES_PX:
        for photo in load_photos(archive, side):
            table = survey(model, make_frame(photo.rgb, None, Setup()))
            answers = [score(model, table, photo, case) for case in cases(model.knowledge, photo.kinds, TASKS)]
            for answer in answers:
                tally.add(f"Right at {side} px" if answer.case.right else "Refused where nothing serves", answer.right)
                if not answer.right:
                    report(f"{photo.name} at {side} px, {answer.words(photo.kinds)}. {table.in_view()}")
            row = "Photos of tools, with every answer right" if photo.kinds else "Photos of no tool, with none offered"
            tally.add(row, all(answer.right for answer in answers))
    return tally
