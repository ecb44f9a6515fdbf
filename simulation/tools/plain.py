"""Tools as they are drawn in CAD: boxes, cylinders and cones. They lie as the catalogue's do."""

import numpy as np

from keyplan.simulation.tools.forms import HANDLE, HEAD, Finish, Mesh, arc, bar, lathed, span
from keyplan.simulation.tools.styles import Style

GREY = Finish(np.full(3, 160.0))


def _rod(s: Style, start: float, end: float, width: float, thickness: float, part: int, y: float = 0) -> Mesh:
    """A box or a cylinder along x, at times tapered."""
    taper = np.array([1, s.between(0.6, 1) if s.chance(0.3) else 1])
    return bar(span(start, end, y), width * taper, thickness * taper, GREY, part, boxy=float(s.chance(0.5)))


def knife(s: Style) -> list[Mesh]:
    length, wide, width = s.mm(80, 220), s.mm(15, 50), s.mm(16, 32)
    outline = wide * np.array([1, 1, 1, 1, 0.8, 0.05] if s.chance(0.4) else [1, 0.1] if s.chance(0.2) else [1, 1])
    blade = bar(span(0, length, (wide - width) / 2 * s.chance(0.4)), outline, s.mm(1, 4.5), GREY, HEAD, boxy=1)
    guard = [_rod(s, -0.006, 0, width * 1.8, 0.022, HANDLE)] * s.chance(0.15)
    return [_rod(s, -s.mm(90, 140), 0, width, width * s.between(0.5, 1), HANDLE), *guard, blade]


def hammer(s: Style) -> list[Mesh]:
    width, size, reach = s.mm(16, 34), s.mm(16, 45), s.mm(35, 65)
    handle = _rod(s, -s.mm(180, 330), size / 2 * s.rng.choice([-1, 0, 1]), width, width * s.between(0.7, 1), HANDLE)
    wedge = s.chance(0.4)
    outline = size * np.array([0.15 if wedge else 1, 0.7 if wedge else 1, 1, 1, 1])
    path = [[0, -reach * (s.between(1, 1.5) if wedge else 1)], [0, reach]]
    head = bar(path, outline, size, GREY, HEAD, boxy=float(s.chance(0.6)))
    return [handle, head if wedge else head.named("mallet")]


def screwdriver(s: Style) -> list[Mesh]:
    width, gauge = s.mm(13, 36), s.mm(3, 9)
    shaft = _rod(s, -s.mm(0, 40) * s.chance(0.3), s.mm(60, 170), gauge, gauge, HEAD)
    return [_rod(s, -s.mm(75, 125), 0, width, width, HANDLE), shaft]


def spatula(s: Style) -> list[Mesh]:
    width = s.mm(12, 28)
    blade = bar(span(0, s.mm(60, 120)), s.mm(50, 95), s.mm(1.5, 6), GREY, HEAD, boxy=1)
    return [_rod(s, -s.mm(130, 250), 0, width, width * s.between(0.3, 1), HANDLE), blade]


def spoon(s: Style) -> list[Mesh]:
    wide, width = s.mm(30, 70), s.mm(8, 20)
    outline = wide * np.sqrt(1 - np.linspace(-0.99, 0.99, 14) ** 2)
    scoop = bar(span(-0.003, wide * s.between(1, 1.6)), outline, outline * s.between(0.1, 0.4), GREY, HEAD)
    return [_rod(s, -s.mm(110, 220), 0, width, width * s.between(0.3, 1), HANDLE), scoop]


def brush(s: Style) -> list[Mesh]:
    length, wide, width, tall = s.mm(45, 120), s.mm(25, 60), s.mm(15, 28), s.mm(15, 35)
    tufts = bar(span(0.003, length - 0.003), wide * 0.9, tall, GREY, HEAD, boxy=1, z=tall / 2 + 0.007)
    back = bar(span(0, length), wide, 0.014, GREY, HEAD, boxy=1)
    return [_rod(s, -s.mm(100, 190), 0, width, width * s.between(0.6, 1), HANDLE), back, tufts.named("bristles")]


def _cylinder(s: Style, radius: float, tall: float) -> Mesh:
    """Hollow, or now and then solid."""
    wall = s.mm(2, 7)
    profile = [(radius, 0), (radius, tall), (radius - wall, tall), (radius - wall, wall)][: 2 if s.chance(0.15) else 4]
    radii, heights = np.transpose(profile)
    return lathed(radii, heights, GREY, HEAD).named("vessel")


def mug(s: Style) -> list[Mesh]:
    radius, tall, gauge = s.mm(32, 52), s.mm(70, 125), s.mm(7, 16)
    out, half = s.mm(22, 45), tall * s.between(0.22, 0.38)
    if s.chance(0.6):
        turn = np.pi / 2 if s.chance(0.7) else 0
        paths = [arc([0, 0], [out, half], turn, 2 * np.pi - turn)]
    else:
        paths = [span(0, -out, half), np.array([[-out, half], [-out, -half]]), span(0, -out, -half)]
    loop = [bar(path, gauge, gauge * 1.1, GREY, HANDLE, boxy=float(len(paths) > 1)) for path in paths]
    shift = [0.002 - radius - s.between(0, 0.6) * out * (len(paths) == 1) * s.chance(0.3), 0, tall / 2]
    return [_cylinder(s, radius, tall), *(mesh.turned([np.pi / 2, 0, 0], shift) for mesh in loop)]


def pan(s: Style) -> list[Mesh]:
    radius, tall, width = s.mm(65, 130), s.mm(20, 90), s.mm(16, 32)
    handle = _rod(s, -s.mm(110, 200), 0, width, width * s.between(0.4, 1), HANDLE)
    return [_cylinder(s, radius, tall), handle.turned([0, 0, 0], [0.002 - radius, 0, tall * s.between(0.5, 0.85)])]


def bottle(s: Style) -> list[Mesh]:
    width, neck, gauge = s.mm(45, 80), s.mm(20, 80), s.mm(20, 32)
    cap = bar(span(neck, neck + s.mm(10, 22)), gauge * 1.15, gauge * 1.15, GREY, HEAD).named("cap")
    return [
        bar(span(-s.mm(100, 190), 0), width, width, GREY, HANDLE),
        bar(span(0, neck), gauge, gauge, GREY, HEAD).named("neck"),
        cap,
    ]


MAKERS = {maker.__name__: maker for maker in (knife, hammer, screwdriver, spatula, spoon, brush, mug, pan, bottle)}
