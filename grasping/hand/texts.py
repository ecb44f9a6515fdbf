"""All that the networks are ever told, as frozen CLIP features. Every sentence says where to hold; none where not to.

The features are kept with the weights, so that a request need not load CLIP.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from keyplan.core.arrays import Floats
from keyplan.grasping.hand.layers import TEXT, Stored
from keyplan.simulation.tools.parts import KINDS, PARTS

NOUNS = tuple("object" if kind == "other" else kind for kind in KINDS)
WORDINGS = (
    ("hold the {noun} by the {part}", "hold the {noun}"),
    ("grasp the {part} of the {noun}", "grasp the {noun}"),
    ("pick up the {noun} by its {part}", "pick up the {noun}"),
)
PROMPTS = tuple(
    wording[part is None].format(noun=noun, part=part)
    for noun in NOUNS
    for part in (*PARTS, None)
    for wording in WORDINGS
)


class Texts(Stored):
    """`prompts` go by kind, by part with none last, and by wording."""

    FILE = "texts.safetensors"
    nouns: Tensor
    parts: Tensor
    prompts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("nouns", torch.zeros(len(NOUNS), TEXT))
        self.register_buffer("parts", torch.zeros(len(PARTS), TEXT))
        self.register_buffer("prompts", torch.zeros(len(NOUNS), len(PARTS) + 1, len(WORDINGS), TEXT))

    def fill(self, encode: Callable[[tuple[str, ...]], Floats]) -> None:
        for table, sentences in ((self.nouns, NOUNS), (self.parts, PARTS), (self.prompts, PROMPTS)):
            table.copy_(torch.from_numpy(encode(sentences)).view_as(table))

    def noun(self, kind: str | None) -> Tensor:
        return self.nouns[KINDS.index(kind or "other")]

    def prompt(self, kind: str | None, part: str | None) -> Tensor:
        return self.prompts[KINDS.index(kind or "other"), (*PARTS, None).index(part), 0]
