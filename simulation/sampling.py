"""Random layouts of one material, over the whole range that the dynamics models are trained on."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.random import Generator

from keyplan.core.scene import Kind
from keyplan.core.setup import Board, Stick, Workspace
from keyplan.simulation import items, shapes
from keyplan.simulation.contact import gap
from keyplan.simulation.layout import WORKSPACE, Item, Layout


def random_layout(material: Kind, rng: Generator) -> Layout:
    """A table with a rope, 1 to 10 pieces, a pile or a T, and either tool. Nothing overlaps."""
    if material not in MATERIALS:
        raise ValueError(f"{material} is not a material; choose from {', '.join(MATERIALS)}")
    sample, stick_share = MATERIALS[material]
    return Layout(
        tuple(sample(rng)),
        random_tool(rng, stick_share),
        table_friction=rng.uniform(0.2, 0.9),
        tool_friction=rng.uniform(0.1, 0.8),
        mutual_friction=rng.uniform(0.1, 0.7),
    )


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_tool(rng: Generator, stick_share: float = 0.5) -> Board | Stick:
    if rng.random() < stick_share:
        return Stick(radius=log_uniform(rng, 0.003, 0.018))
    return Board(width=float(rng.triangular(0.03, 0.10, 0.17)), thickness=log_uniform(rng, 0.003, 0.015))


def random_rope(rng: Generator, color: str = "yellow", longest: float = 0.8) -> Item:
    length, radius = rng.uniform(0.15, longest), log_uniform(rng, 0.0015, 0.015)
    stiffness = log_uniform(rng, 0.005, 0.07)
    memory = rng.uniform(max(1 - (0.035 / stiffness) ** 3, 0), 1)  # Any less, and it would spring straight by itself.
    while True:
        line = shapes.curve(length, rng.uniform(0.1, 1.5), rng)
        if not shapes.crosses_itself(line, 2 * radius + 0.004) and np.hypot(*np.ptp(line, axis=0)) < 0.68:
            return items.rope(color, line, radius, stiffness=stiffness, memory=memory, density=rng.uniform(400, 1400))


def random_piece(rng: Generator, size: float, color: str = "red") -> Item:
    """A brick, a wedge, a near-cylinder or an irregular prism, about `size` across."""
    footprint = (
        shapes.rectangle(size, max(size * rng.uniform(0.4, 0.9), 0.012)),
        shapes.regular(8, size),
        shapes.regular(int(rng.integers(3, 8)), size * 1.15),
        shapes.convex(int(rng.integers(3, 9)), size * 1.25, rng),
    )[rng.integers(4)]
    return items.piece(color, footprint, size * rng.uniform(0.5, 1.2))


def random_t(rng: Generator, color: str = "orange") -> Item:
    width = rng.uniform(0.08, 0.16)
    length, bar = float(np.clip(width * rng.uniform(0.8, 1.2), 0.08, 0.16)), width * rng.uniform(0.17, 0.34)
    block = items.t_block(color, height=rng.uniform(0.015, 0.04), support=rng.uniform(0.6, 1.0))
    return block.at(shapes.tee(width, length, bar, bar * rng.uniform(0.85, 1.15)))


def random_pile(rng: Generator, color: str = "brown", most: int = 300) -> Item:
    count = round(log_uniform(rng, 10, most) if rng.random() < 0.5 else rng.uniform(10, most / 2))
    radius = log_uniform(rng, 0.002, min(0.01, 0.11 / np.sqrt(count)))
    if rng.random() < 0.5:
        centres = shapes.heap(count, radius, rng, rng.uniform(1.0, 1.3), log_uniform(rng, 1, 2.5))
    else:
        side, aspect = min(radius * np.sqrt(np.pi * count / rng.uniform(0.06, 0.45)), 0.3), rng.uniform(0.8, 1)
        centres = shapes.scatter(count, radius, (side * aspect, side / aspect), rng)
    return items.grains(color, centres, radius)


def varied(item: Item, rng: Generator) -> Item:
    """The same item in another shade, and of another weight."""
    rgb = np.clip(np.array(item.rgb) * rng.uniform(0.92, 1.06) + rng.uniform(-8, 8, 3), 0, 255)
    physics = {"density": rng.uniform(450, 1200), "support": rng.uniform(0.6, 0.95)}
    return item.model_copy(update={"rgb": tuple(rgb.astype(int).tolist()), **physics})


def place(
    item: Item,
    others: Iterable[Item],
    rng: Generator,
    clearance: float = 0.02,
    margin: float = 0.05,
    workspace: Workspace = WORKSPACE,
    angle: float | None = None,
) -> Item | None:
    """`item` at a random pose, `clearance` from the others and `margin` inside the workspace, if there is room."""
    others = list(others)
    for _ in range(100):
        turned = item.placed((0, 0), rng.uniform(-np.pi, np.pi) if angle is None else angle)
        low = workspace.low + margin - turned.points.min(axis=0)
        high = workspace.high - margin - turned.points.max(axis=0)
        if (low <= high).all():
            candidate = turned.placed(rng.uniform(low, high))
            if all(gap(candidate, other) >= clearance for other in others):
                return candidate
    return None


def place_against(item: Item, others: Sequence[Item], rng: Generator, clearance: float = 0.0003) -> Item:
    """`item` slid from one of the others until it is just clear of all; often face to face, as pushing leaves them."""
    neighbour = others[int(rng.integers(len(others)))]
    direction, angle = rng.uniform(-np.pi, np.pi, 2)
    if rng.random() < 0.5:
        edge, own = neighbour.points[1] - neighbour.points[0], item.points[1] - item.points[0]
        facing = np.arctan2(edge[1], edge[0])
        angle, direction = (
            facing - np.arctan2(own[1], own[0]),
            facing + rng.integers(4) * np.pi / 2 + rng.normal(0, 0.3),
        )
    heading = np.array([np.cos(direction), np.sin(direction)])
    item = item.placed(neighbour.position + 0.005 * heading, angle)
    while (short := clearance - min(gap(item, other) for other in others)) > 0:
        item = item.placed(item.position + heading * (short + 0.0003))
    return item


def _alone(sample: Callable[[Generator], Item]) -> Callable[[Generator], list[Item]]:
    def near_the_middle(rng: Generator) -> list[Item]:
        while (item := place(sample(rng), [], rng, margin=0.03)) is None:
            pass
        return [item]

    return near_the_middle


def _pieces(rng: Generator) -> list[Item]:
    size, spread = rng.uniform(0.015, 0.06), rng.uniform(0.06, 0.18)
    same_size, cube_share, touching = rng.random() < 0.6, rng.choice([0.0, 0.5, 1.0]), rng.uniform(0.1, 1)
    (x, y), reach = (WORKSPACE.low + WORKSPACE.high) / 2, max(spread, size)
    patch = Workspace(x=(x - reach, x + reach), y=(y - reach, y + reach))
    physics = {"density": rng.uniform(400, 1500), "support": rng.uniform(0.5, 1.0)}
    laid: list[Item] = []
    for _ in range(rng.integers(1, 11)):
        own = size if same_size else float(np.clip(size * rng.uniform(0.6, 1.5), 0.015, 0.06))
        item = (items.cube("red", own) if rng.random() < cube_share else random_piece(rng, own)).model_copy(
            update=physics
        )
        free = None if laid and rng.random() < touching else place(item, laid, rng, 0.001, 0.0, patch)
        laid.append(free or place_against(item, laid, rng))
    return laid


MATERIALS: dict[Kind, tuple[Callable[[Generator], list[Item]], float]] = {
    "rope": (_alone(random_rope), 0.6),
    "cube": (_pieces, 0.4),
    "granular": (_alone(random_pile), 0.2),
    "t_block": (_alone(random_t), 0.6),
}
"""Each material's sampler, and the share of its layouts that have a stick."""
