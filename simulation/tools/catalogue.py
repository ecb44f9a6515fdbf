"""The generator: any number of different tools of each kind."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from keyplan.simulation.tools import household, workshop
from keyplan.simulation.tools.forms import Mesh, joined
from keyplan.simulation.tools.styles import Style

MAKERS: dict[str, Callable[[Style], list[Mesh]]] = {
    maker.__name__: maker
    for maker in (
        *(workshop.hammer, workshop.wrench, workshop.screwdriver, workshop.pliers, workshop.scissors, workshop.saw),
        *(workshop.paintbrush, workshop.pen, workshop.ruler, household.knife, household.spatula, household.spoon),
        *(household.fork, household.brush, household.toothbrush, household.sponge, household.mug, household.pan),
        *(household.bowl, household.bottle, household.other),
    )
}


@dataclass(frozen=True)
class Specimen:
    """One tool, at rest on z = 0."""

    kind: str
    mesh: Mesh


def random_tool(kind: str, rng: Generator) -> Specimen:
    """One in eight is all of one colour, so that a part is also known by its shape alone."""
    style = Style(rng)
    mesh = joined(MAKERS[kind](style)).scaled([1, rng.choice([-1, 1]), 1])
    if style.chance(1 / 8):
        mesh = replace(mesh, finish=(style.steel() if style.chance(0.6) else style.any()).rows(len(mesh.part)))
    return Specimen(kind, mesh.scaled(np.full(3, style.between(0.92, 1.08))).at_rest())
