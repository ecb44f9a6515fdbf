"""Kitchen and cleaning tools, and things that are no tool. Each lies along x, its handle towards -x."""

from dataclasses import replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.simulation.tools.forms import HANDLE, HEAD, Finish, Mesh, arc, bar, lathed, span
from keyplan.simulation.tools.styles import Style


def knife(s: Style) -> list[Mesh]:
    blade, wide, steel = s.mm(80, 200), s.mm(13, 45) if s.chance(0.6) else s.mm(13, 22), s.steel()
    outline = wide * np.array([1, 1, 1, 0.95, 0.85, 0.6, 0.05] if s.chance(0.65) else [0.6, 0.9, 1, 1, 1, 0.9, 0.4])
    width = min(s.mm(14, 28), wide * 1.3)
    spine = np.column_stack([np.linspace(0, blade, 7), (width * 0.45 - outline / 2) * s.between(0.4, 1)])
    finish = steel if s.chance(0.85) else s.plastic()
    grip = s.grip(s.mm(90, 130), width, s.mm(7, 20), finish if s.chance(0.25) else None)
    return [*grip, bar(spine, outline, s.mm(2, 4), finish, HEAD, boxy=0.7)]


def _stem(s: Style, finish: Finish, length: float) -> list[Mesh]:
    """A utensil's handle: of one piece with its head, or a grip on a neck."""
    if s.chance(0.55):
        outline = s.mm(11, 24) * s.rough([0.6, 1, 0.95, 0.8, 0.6, 0.5, 0.45, 0.6], 0.15)
        return [bar(span(-length, 0.004), outline, s.mm(4, 9), finish, HANDLE, boxy=0.5, z=[s.mm(0, 12), 0.008, 0])]
    neck = length * s.between(0.15, 0.5)
    grip = [mesh.turned([0, 0, 0], [-neck, 0, 0.008]) for mesh in s.grip(length - neck, s.mm(14, 30), s.mm(9, 18))]
    return [*grip, bar(span(-neck, 0.004), s.mm(6, 18), 0.004, finish, HANDLE, boxy=0.6, z=[0.008, 0])]


def spatula(s: Style) -> list[Mesh]:
    finish, length, wide = s.any(), s.mm(70, 115), s.mm(50, 95)
    heel, toe, slots = s.between(0.65, 1), s.between(0.85, 1.1), int(s.rng.integers(3, 6))
    meshes = _stem(s, finish, s.mm(150, 240))
    if s.chance(0.45):
        outline = wide * np.array([0.25, heel, (heel + 1) / 2, 1, 1, toe, toe * 0.95])
        return [*meshes, bar(span(0, length), outline, 0.004, finish, HEAD, boxy=0.9)]
    rib = wide / slots * s.between(0.55, 0.8)
    return [
        *meshes,
        bar(span(0, length * 0.3), wide * heel * np.array([0.25, 0.9, 1]), 0.004, finish, HEAD, boxy=0.9),
        bar(span(length * 0.82, length), wide * toe, 0.004, finish, HEAD, boxy=0.9),
        *(
            bar(
                [[length * 0.28, y * (wide * heel - rib)], [length * 0.85, y * (wide * toe - rib)]],
                rib,
                0.004,
                finish,
                HEAD,
                boxy=0.9,
            )
            for y in np.linspace(-0.5, 0.5, slots)
        ),
    ]


def spoon(s: Style) -> list[Mesh]:
    finish, wide = s.steel() if s.chance(0.45) else s.any(), s.mm(28, 75)
    along = np.linspace(-0.99, 0.99, 14)
    outline = wide * np.sqrt(1 - along**2) * (1 - s.between(0, 0.2) * along)
    scoop = bar(span(0, wide * s.between(1.05, 1.6)), outline, 0.003, finish, HEAD, dish=s.between(0.12, 0.35))
    return [*_stem(s, finish, 0.06 + wide * s.between(1.6, 2.8)), scoop]


def fork(s: Style) -> list[Mesh]:
    finish, wide, tines = s.steel() if s.chance(0.6) else s.any(), s.mm(22, 34), int(s.rng.integers(3, 5))
    gauge, reach = wide / tines * 0.62, s.mm(60, 80)
    return [
        *_stem(s, finish, s.mm(105, 145)),
        bar(span(0, 0.03), wide * np.array([0.3, 0.85, 1]), 0.004, finish, HEAD, boxy=0.8),
        *(
            bar([[0.028, y], [reach, y * 0.9]], [gauge, gauge * 0.5], 0.003, finish, HEAD, z=[0, 0, 0.006])
            for y in np.linspace(-0.5, 0.5, tines) * (wide - gauge)
        ),
    ]


def _bristled(s: Style, length: float, wide: float, tall: float, body: Finish, lying: bool) -> list[Mesh]:
    """A brush's head from x = 0, with tufts that stand up or, where it is `lying`, point sideways."""
    hair, splay, gauge = s.wood() if s.chance(0.4) else s.plastic(), s.between(0.05, 0.5), min(wide / 3.5, 0.008)
    meshes = [bar(span(0, length), wide * np.array([0.6, 1, 1, 1, 0.6]), wide / 3, body, HEAD, boxy=0.6)]
    for x in np.linspace(0.08, 0.92, min(int(length / gauge / 1.1), 12)):
        for y in (-0.35, 0, 0.35):
            tuft = bar(span(0, tall * s.between(0.9, 1.1)), [gauge, gauge * 1.3], gauge, hair, HEAD).named("bristles")
            leaning = tuft.turned([0, -np.pi / 2 + splay * (2 * x - 1), 0]).turned([-splay * y * 2.5, 0, 0])
            meshes.append(leaning.turned([0, 0, 0], [x * length, y * wide, 0]))
    return [mesh.turned([np.pi / 2 * lying, 0, 0]) for mesh in meshes]


def brush(s: Style) -> list[Mesh]:
    body = s.wood() if s.chance(0.35) else s.plastic()
    head = _bristled(s, s.mm(50, 150), s.mm(25, 55), s.mm(20, 50), body, s.chance(0.6))
    return [*s.grip(s.mm(100, 190), s.mm(16, 28), s.mm(12, 20), body if s.chance(0.6) else None), *head]


def toothbrush(s: Style) -> list[Mesh]:
    body = s.plastic()
    grip = [mesh.turned([0, 0, 0], [-0.04, 0, 0]) for mesh in s.grip(s.mm(100, 125), s.mm(10, 16), 0.01)]
    neck = bar(span(-0.042, 0.002), [0.01, 0.005], 0.006, body, HEAD)
    return [*grip, neck, *_bristled(s, s.mm(22, 32), s.mm(10, 13), s.mm(10, 14), body, s.chance(0.6))]


def sponge(s: Style) -> list[Mesh]:
    path, thick = span(0, s.mm(85, 130)), s.mm(14, 35)
    outline = s.mm(50, 76) * np.array([s.between(0.8, 1), 1, 1, s.between(0.8, 1), 1, 1, s.between(0.8, 1)])
    foam = Finish(s.rough([235, 205, 60]), 0) if s.chance(0.4) else s.plastic()
    pad = Finish(s.rough([35, 95, 60], 0.3), 0) if s.chance(0.5) else s.plastic() if s.chance(0.5) else foam
    layers = ((foam, thick, 0.0), (pad, 0.007, thick / 2 * s.rng.choice([-1, 1])))
    return [
        bar(path, outline, size, replace(finish, metal=0, grain=s.between(0.15, 0.4)), HANDLE, boxy=0.9, z=z)
        for finish, size, z in layers
    ]


def _vessel(s: Style, radius: float, tall: float, foot: float, finish: Finish, part: int) -> list[Mesh]:
    rise = np.linspace(0, 1, 7)
    outside: Floats = radius * (foot + (1 - foot) * rise ** s.between(0.4, 1))
    lining = finish if s.chance(0.55) else Finish(np.full(3, s.rng.choice([30, 230, 230], 1)), 0.1)
    inner = [outside[-1] - 0.001, *(outside[::-1] - 0.004)], [tall, *np.maximum(rise[::-1] * tall, 0.005)]
    wall = lathed([*outside, *inner[0]], [*(rise * tall), *inner[1]], finish, part)
    inside = np.arange(len(wall.part)) >= len(wall.part) * 9 // 17
    return [replace(wall, finish=np.where(inside[:, None], lining.rows(1), wall.finish), name="vessel")]


def mug(s: Style) -> list[Mesh]:
    radius, tall, finish, foot = s.mm(33, 48), s.mm(65, 110), s.plastic(), s.between(0.75, 1)
    loop = arc([0, 0], [s.mm(26, 38), tall * s.between(0.26, 0.36)], np.pi / 2, 3 * np.pi / 2)
    handle = bar(loop, s.mm(6, 10), s.mm(9, 17), finish, HANDLE, boxy=0.4)
    return [
        *_vessel(s, radius, tall, foot, finish, HEAD),
        handle.turned([np.pi / 2, 0, 0], [0.004 - radius * (1 + foot) / 2, 0, tall * 0.55]),
    ]


def pan(s: Style) -> list[Mesh]:
    radius, tall = s.mm(70, 125), s.mm(30, 75)
    grip = s.grip(s.mm(120, 180), s.mm(20, 32), s.mm(10, 18))
    body = _vessel(s, radius, tall, s.between(0.7, 1), s.steel() if s.chance(0.7) else s.plastic(), HEAD)
    return [*body, *(mesh.turned([0, 0.15, 0], [0.004 - radius, 0, tall * 0.85]) for mesh in grip)]


def bowl(s: Style) -> list[Mesh]:
    return _vessel(s, s.mm(55, 100), s.mm(40, 75), s.between(0.35, 0.6), s.any(), HANDLE)


def bottle(s: Style) -> list[Mesh]:
    width, length, neck, finish = s.mm(45, 72), s.mm(100, 170), s.mm(45, 90), s.plastic()
    outline = [width, width * 0.85, *([0.034, 0.026, 0.025] if s.chance(0.6) else [width * 0.6, 0.026])]
    return [
        bar(span(-length, 0), width, width, finish, HANDLE),
        bar(span(-length * s.between(0.6, 0.9), -length * 0.15), width * 1.02, width * 1.02, s.plastic(), HANDLE),
        bar(span(0, neck), outline, outline, finish, HEAD).named("neck"),
        bar(span(neck, neck + 0.016), 0.03, 0.03, s.plastic(), HEAD).named("cap"),
    ]


def other(s: Style) -> list[Mesh]:
    """Boxes, balls, lumps, rolls of tape and bent things."""
    size, finish, form = s.mm(30, 110), s.any(), s.rng.integers(5)
    if form == 0:
        turn = np.linspace(0.05, np.pi - 0.05, 10)
        return [lathed(size * 0.4 * np.sin(turn), -size * 0.4 * np.cos(turn), finish, HANDLE)]
    if form == 1:
        return [bar(arc([0, 0], size / 2, 0, s.between(2, 8)), s.mm(8, 22), s.mm(10, 30), finish, HANDLE, boxy=0.7)]
    if form == 2:
        path = np.column_stack([np.linspace(0, 2 * size, 4), s.rng.normal(0, size / 6, 4)])
        outline = size * s.rough([0.15, 0.5, 0.6, 0.5, 0.15], 0.5)
        return [bar(path, outline, outline * 0.7, finish, HANDLE)]
    length, tall = size * s.between(1, 2), s.mm(8, 50)
    label = bar(span(length * 0.15, length * s.between(0.3, 0.9)), size * 0.5, tall * 1.03, s.plastic(), HANDLE, boxy=1)
    return [bar(span(0, length), size * 0.7, tall, finish, HANDLE, boxy=s.between(0.5, 1)), label][: form - 2]
