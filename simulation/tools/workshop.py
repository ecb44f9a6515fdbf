"""Workshop and desk tools. Each lies along x, its handle towards -x."""

import numpy as np

from keyplan.simulation.tools.forms import HANDLE, HEAD, Mesh, arc, bar, span
from keyplan.simulation.tools.styles import Style


def hammer(s: Style) -> list[Mesh]:
    length, width, reach, size = s.mm(200, 330), s.mm(18, 32), s.mm(35, 65), s.mm(16, 32)
    steel, neck = s.steel() if s.chance(0.8) else s.plastic(), length * s.between(0.2, 0.5)
    shaft = s.any()
    meshes = [
        bar(span(-neck - 0.01, 0), width * s.between(0.5, 0.9), width * 0.6, shaft, HANDLE, boxy=0.3),
        *(
            m.turned([0, 0, 0], [-neck, 0, 0])
            for m in s.grip(length - neck, width, width * 0.8, shaft if s.chance(0.4) else None)
        ),
    ]
    if s.chance(0.15):
        size *= s.between(1.2, 1.9)
        return [*meshes, bar([[0, -reach], [0, reach]], size, size, steel, HEAD, boxy=s.between(0, 1)).named("mallet")]
    face = size * (s.rough([1, 1, 0.65, 1, 1]) if s.chance(0.6) else np.ones(2))
    meshes.append(bar([[0, -0.012], [0, reach]], face, face, steel, HEAD, boxy=s.between(0, 1)))
    if s.chance(0.55):
        claw = [[0.0, 0.0], [-0.003, -0.6 * reach], [-s.mm(8, 32), -1.15 * reach]]
        return [*meshes, bar(claw, size * np.array([1.1, 0.6, 0.1]), size, steel, HEAD, boxy=0.8)]
    peen = size * (np.array([1, 0.6, 0.95, 0.9, 0.3]) if s.chance(0.4) else np.array([1, 0.8, 0.15]))
    return [*meshes, bar([[0, 0], [0, -reach * s.between(0.7, 1)]], peen, size, steel, HEAD, boxy=s.between(0, 1))]


def wrench(s: Style) -> list[Mesh]:
    length, steel, thick = s.mm(130, 260), s.steel(), s.mm(5, 11)
    width = length * s.between(0.055, 0.1)
    if s.chance(0.3):
        radius = width * s.between(1.1, 1.4)
        return [
            *s.grip(length, width * 1.1, thick, steel if s.chance(0.6) else None),
            bar(span(-radius, radius), radius * np.array([0.9, 1.6, 2.2, 2.1]), thick * 1.4, steel, HEAD, boxy=0.8),
            bar(span(-0.2 * radius, 0.2 * radius), radius, thick * 1.6, s.steel(), HEAD),
            *(
                bar(
                    [[radius * 0.8, y], [radius * 2.1, y * 0.7 + 0.3 * radius]],
                    [radius * 0.8, radius * 0.3],
                    thick,
                    steel,
                    HEAD,
                    boxy=0.8,
                )
                for y in (-0.7 * radius, 0.7 * radius)
            ),
        ]
    crank = s.mm(0, 16) * s.chance(0.4)
    meshes = [
        bar(
            span(-length, 0),
            width * s.rough([1] * 3),
            thick * 0.8,
            steel,
            HANDLE,
            boxy=0.7,
            z=[-crank, 0, 0, 0, 0, crank],
        )
    ]
    for x, outward in ((0.0, 1), (-length, -1)):
        radius, gap = width * s.between(0.6, 0.95), s.between(0.7, 1.1) * s.chance(0.55)
        mouth = np.arccos(outward) + s.between(-0.3, 0.3)
        ring = arc([x + outward * radius, 0], radius, mouth + gap, mouth + 2 * np.pi - gap)
        jaws = radius * (np.array([0.35, 0.9, 1.1, 0.9, 0.35]) if gap else s.between(0.35, 0.55))
        meshes.append(bar(ring, jaws, thick * 1.2, steel, HEAD, boxy=0.8, z=outward * crank))
    return meshes


def screwdriver(s: Style) -> list[Mesh]:
    length, width, shaft, steel = s.mm(75, 120), s.mm(14, 36), s.mm(60, 150), s.steel()
    gauge = s.mm(3.5, 8)
    return [
        *s.grip(length, width, width),
        bar(span(-0.002, s.mm(2, 16)), width * s.rough([0.7, 0.9, 0.4], 0.2), width * 0.7, s.plastic(), HANDLE),
        bar(span(0, shaft), gauge, gauge, steel, HEAD),
        bar(span(shaft, shaft + 0.012), gauge * s.rough([1, 1.2, 0.6], 0.4), [gauge, 0.001], s.steel(), HEAD),
    ]


def pliers(s: Style) -> list[Mesh]:
    length, spread, nose, size = s.mm(95, 190), s.mm(17, 36), s.mm(28, 70), s.mm(15, 28)
    steel, gape, sleeve = s.steel(), s.mm(0, 9) * s.chance(0.5), s.mm(8, 15)
    cover, point, bare = s.plastic() if s.chance(0.8) else steel, s.between(0.15, 0.7), s.between(0.15, 0.4)
    meshes = [bar(span(-size * 0.8, size * 0.6), size * np.array([0.6, 1, 1, 0.8]), 0.011, steel, HEAD, boxy=0.7)]
    bow, hook = s.between(0.7, 1.2), s.mm(0, 25) * s.chance(0.25)
    for side in (-1, 1):
        knee = [-length * bare, side * spread * (0.3 + bare)]
        leg = [knee, [-length * 0.65, side * spread], [-length, side * spread * bow]]
        jaw = [
            [0, side * size / 4],
            [nose * 0.6, side * (size / 4 + gape) + hook / 3],
            [nose, side * (0.002 + gape) + hook],
        ]
        meshes += [
            bar([[0, 0], knee], 0.009, 0.008, steel, HANDLE, boxy=0.7),
            bar(leg, sleeve * s.rough([1] * 4), sleeve, cover, HANDLE, boxy=0.3),
            bar(jaw, size / 2 * np.array([1, 1, point]), 0.009, steel, HEAD, boxy=0.8),
        ]
    return meshes


def scissors(s: Style) -> list[Mesh]:
    blade, shank, gape, steel = s.mm(65, 120), s.mm(20, 40), s.between(0, 0.3) * s.chance(0.4), s.steel()
    cover, meshes = s.plastic() if s.chance(0.8) else steel, []
    for side in (-1, 1):
        radii, wire = np.array([s.mm(16, 34), s.mm(11, 17)]), s.mm(5, 10)
        half = [
            bar(
                [[-0.012, 0], [blade, -side * 0.001]],
                s.mm(10, 17) * np.array([0.9, 1, 0.8, 0.15]),
                0.003,
                steel,
                HEAD,
                boxy=0.8,
            ),
            bar([[-0.008, 0], [-shank - 0.006, side * 0.009]], wire * 1.3, 0.008, cover, HANDLE),
            bar(arc([-shank - radii[0], side * (radii[1] + wire / 2)], radii), wire, 0.009, cover, HANDLE),
        ]
        meshes += [mesh.turned([0, 0, -side * gape]) for mesh in half]
    return meshes


def saw(s: Style) -> list[Mesh]:
    length, depth, steel, cover = s.mm(180, 360), s.mm(55, 115), s.steel(), s.any()
    style = s.rng.choice(["loop", "pistol", "straight"])
    if style == "straight":
        meshes = s.grip(s.mm(95, 130), s.mm(24, 38), 0.026)
    elif style == "pistol":
        meshes = [bar([[0, depth], [-0.04, depth * 0.8], [-0.075, -0.01]], s.rough([0.03] * 4), 0.022, cover, HANDLE)]
    else:
        meshes = [bar(arc([-0.035, depth / 2], [0.035, depth / 2]), s.rough([0.022] * 5, 0.3), 0.022, cover, HANDLE)]
    if s.chance(0.3):
        y, wide = (0, depth / 2) if style == "straight" else (depth / 2, depth)
        return [*meshes, bar(span(0, length, y), [wide, wide * s.between(0.3, 1)], 0.002, steel, HEAD, boxy=1)]
    bend, frame = s.mm(8, 50), steel if s.chance(0.5) else s.plastic()
    bow = [
        [0.0, 0.0],
        [0, depth - bend],
        [bend, depth],
        [length / 2, depth],
        [length - bend, depth],
        [length, depth - bend],
        [length, -0.005],
    ]
    return [
        *meshes,
        bar(bow, s.mm(8, 20), s.mm(6, 12), frame, HEAD, boxy=0.6).named("frame"),
        bar(span(0, length + 0.015), s.mm(6, 13), 0.002, s.steel() if s.chance(0.6) else s.plastic(), HEAD, boxy=1),
    ]


def paintbrush(s: Style) -> list[Mesh]:
    length, wide, body, tuft = s.mm(110, 160), s.mm(20, 70), s.any(), s.mm(30, 55)
    outline = [0.008, 0.019, 0.02, 0.014, 0.014, wide * 0.8, wide]
    return [
        bar(span(-length, 0), s.rough(outline), 0.011, body, HANDLE, boxy=0.5),
        bar(span(0, 0.028), wide, 0.013, s.steel(), HEAD, boxy=0.8),
        *(
            bar([[0.028, y], [0.028 + tuft * s.between(0.93, 1), y * 1.1]], wide / 7, [0.012, 0.006], hair, HEAD).named(
                "bristles"
            )
            for hair in [s.wood() if s.chance(0.7) else s.plastic()]
            for y in np.linspace(-0.44, 0.44, 9) * wide
        ),
    ]


def pen(s: Style) -> list[Mesh]:
    length, width, body = s.mm(90, 130), s.mm(7, 18), s.plastic()
    front = width * np.array([1, 1, 1, 0.7, 0.1] if s.chance(0.7) else [1.1, 1.1, 1.1, 0.9])
    return [
        bar(span(-length, 0), width, width, body, HANDLE),
        bar(span(-length - 0.004, -length + s.mm(3, 45)), width * 1.12, width * 1.12, s.plastic(), HANDLE),
        bar(span(-length, -length + 0.04, width * 0.6 * s.chance(0.5)), 0.003, 0.003, s.steel(), HANDLE),
        bar(span(0, s.mm(30, 45)), front, front, body if s.chance(0.5) else s.any(), HEAD),
    ]


def ruler(s: Style) -> list[Mesh]:
    length, width, body = s.mm(150, 320), s.mm(22, 40), s.any()
    ink = type(body)(np.full(3, 20.0 if body.rgb.mean() > 90 else 230.0))
    ticks = [
        bar([[x, width * (0.3 if n % 2 else 0.05)], [x, width * 0.48]], 0.0012, 0.0045, ink, HANDLE)
        for n, x in enumerate(np.arange(0.005, length, 0.008))
    ]
    return [bar(span(0, length), width, 0.004, body, HANDLE, boxy=1), *ticks]
