"""From a request's words to things in view, their parts, and targets."""

import numpy as np
import torch
from torch import Tensor

from keyplan.core.errors import PlanError
from keyplan.grasping.knowledge import NONE, OTHER
from keyplan.grasping.network import Gater, name_embeddings
from keyplan.grasping.request import Reference
from keyplan.grasping.things import Table, Thing
from keyplan.grasping.words import HANDLE_WORDS, HEAD_WORDS, Words, singulars
from keyplan.perception import colors
from keyplan.planners.language.builtin.spelling import is_english

PLAUSIBLE = 0.25
"""The probability of a kind at which a user's word for it is believed, where nothing is more surely of that kind."""
COLORED_SHARE = 0.2


class Grounding:
    def __init__(self, model: Gater, table: Table) -> None:
        self.model, self.table, self.knowledge, self.words = model, table, model.knowledge, Words(model.knowledge)

    def matches(self, said: Reference) -> list[Thing]:
        things = [thing for thing in self.table.things if said.id in ("", thing.id)]
        things = self._called(said.noun, things) if said.noun and not said.id else things
        if said.color:
            things = [thing for thing in things if self._share(said.color, thing) >= COLORED_SHARE]
        if said.which not in (None, "unclear") and things:
            return [max(things, key=lambda thing: _extremes(thing)[str(said.which)])]
        return things

    def found(self, said: Reference) -> list[Thing]:
        if things := self.matches(said):
            return things
        raise PlanError("object_not_found", f"No {said} is in view. {self.table.in_view()}")

    def _called(self, noun: str, things: list[Thing]) -> list[Thing]:
        """A word that is no tool's name fits where CLIP likes it as much as any name that it knows."""
        kind = self.words.kind_of.get(self.words.noun(noun) or "", OTHER)
        if kind == OTHER:
            word = name_embeddings([noun])[0]
            return [t for t in things if t.clip @ word >= (self.model.names @ t.clip).max() - 0.005]
        column = list(self.knowledge.kinds).index(kind)
        return [t for t in things if t.kind == kind] or [t for t in things if t.kinds[column] >= PLAUSIBLE]

    def _share(self, color: str, thing: Thing) -> float:
        pixels = self.table.frame.rgb[thing.mask]
        return float(np.mean([colors.match(color, rgb) >= 0.5 for rgb in pixels[:: len(pixels) // 40 + 1].tolist()]))

    def part(self, word: str, thing: Thing) -> int | None:
        """0 for its handle, 1 for its head, and None where it has no such part."""
        parts = self.knowledge.kinds[thing.kind].parts
        general = [HANDLE_WORDS, HEAD_WORDS] if len(parts) > 1 else []
        return next(
            (n for lists in (parts, general) for n, words in enumerate(lists) if {*singulars(word)} & {*words}), None
        )

    def target(self, action: str | None, said: Reference | None) -> tuple[Tensor, list[Thing]]:
        """The target as the embedding reads it, and the things in view that are that target."""
        if said is None:
            return self.named(NONE), []
        if said.noun and not said.id:
            known = self.words.noun(said.noun)
            kind = self.words.kind_of[known] if known else self._nearest(action, said.noun)
            return self.named(kind), [thing for thing in self.matches(said) if thing.kind == kind]
        things = self.found(said)
        if said == Reference():
            things = [thing for thing in things if (action, thing.kind) in self.knowledge.tasks]
        if len(things) > 1:
            raise PlanError("not_understood", f"Several things could be the target: name it. {self.table.in_view()}")
        return torch.nn.functional.pad(things[0].kinds, (0, 1)) if things else self.named(NONE), things

    def named(self, target: str) -> Tensor:
        return torch.tensor([float(target == name) for name in self.knowledge.targets])

    def _nearest(self, action: str | None, noun: str) -> str:
        """An unlisted word counts as a target of the action if that is among the three kinds nearest in meaning."""
        kinds = list(self.knowledge.kinds)
        nearest = [kinds[n] for n in self.model.likeness(name_embeddings([noun]))[0].topk(3).indices]
        fitting = [kind for kind in nearest if any(kind == t and action in (a, None) for a, t in self.knowledge.tasks)]
        if fitting and any(map(is_english, singulars(noun))):
            return str(fitting[0])
        known = ", ".join(dict.fromkeys(t for a, t in self.knowledge.tasks if action in (a, None) and t != NONE))
        raise PlanError("not_understood", f'"{noun[:80]}" is like no known target of that action: {known}.')


def _extremes(thing: Thing) -> dict[str, float]:
    (u, v), size = thing.shape.pixels.mean(axis=0), float(np.linalg.norm(np.ptp(thing.shape.solid, axis=0)))
    return {"left": -u, "right": u, "top": -v, "bottom": v, "big": size, "small": -size}
