"""Open object words, matched to crops of the picture by CLIP. The model is loaded only when a word needs it."""

from collections.abc import Sequence

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.planners.language.table import Item

TEMPLATES = ("a photo of a {}.", "a {} on a table, seen from above.")
PLAIN_NAMES = {
    "cube": ("cube", "toy block", "square tile"),
    "t_block": ("letter T", "toy block"),
    "rope": ("rope", "string"),
    "granular": ("pile of coffee beans", "pile of beads", "pile of seeds"),
    "mark": ("sticker", "piece of tape", "cross", "square outline", "letter"),
    "obstacle": ("robot arm", "box"),
}


class Appearance:
    def __init__(self, frame: Frame, scene: Scene) -> None:
        self._frame, self._scene = frame, scene
        self._crops: dict[str, Floats] = {}

    def similarity(self, phrase: str, items: Sequence[Item]) -> Floats:
        """Cosines between the items' crops and the phrase."""
        from keyplan.perception.clip import load_clip
        from keyplan.perception.crops import crop

        clip = load_clip()
        new = [item for item in items if item.id not in self._crops]
        rows = clip.images([crop(self._frame, self._scene, item.thing) for item in new])
        self._crops |= {item.id: row for item, row in zip(new, rows, strict=True)}
        text = clip.texts([template.format(phrase) for template in TEMPLATES]).mean(axis=0)
        return np.array([self._crops[item.id] @ text for item in items]) / np.linalg.norm(text)

    def advantage(self, phrase: str, items: Sequence[Item]) -> Floats:
        """How much better the phrase fits each item than the plain names of its kind do."""
        self.similarity(phrase, items)
        lead = []
        for item in items:
            words = (f"{item.thing.color} {name}".strip() for name in (phrase, *PLAIN_NAMES[item.kind]))
            own, *plain = (self.similarity(name, [item])[0] for name in words)
            lead.append(own - max(plain))
        return np.array(lead)
