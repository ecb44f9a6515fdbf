"""The materials. All that sets one apart from the others in dynamics stands in its entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from keyplan.core.errors import InputError
from keyplan.core.scene import Kind
from keyplan.dynamics.networks import GraphNet, StateNet


@dataclass(frozen=True)
class Material:
    kind: Kind
    network: Callable[[], nn.Module]
    cohesive: bool
    """Whether an object's points move as one thing, and keep their identity from frame to frame."""
    constants: tuple[str, ...]
    """The fields of Physics that matter to it."""
    prefers_stick: bool
    pushes: int
    """How many to train on."""


MATERIALS: dict[str, Material] = {
    material.kind: material
    for material in (
        Material("rope", GraphNet, True, ("tool_friction", "bend_length", "bend_memory"), True, 16_000),
        Material("cube", GraphNet, True, ("tool_friction", "mutual_friction", "gyration"), False, 16_000),
        Material("granular", GraphNet, False, ("tool_friction", "mutual_friction", "grain_size", "give"), False, 4_000),
        Material("t_block", StateNet, True, ("tool_friction", "gyration"), True, 40_000),
    )
}


def material_named(name: str) -> Material:
    if name not in MATERIALS:
        raise InputError("unknown_material", f"There is no material {name!r}. Choose from: {', '.join(MATERIALS)}.")
    return MATERIALS[name]
