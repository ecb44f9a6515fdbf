"""Words that only the picture can settle, matched to crops of it by CLIP. The model is loaded only when one is met."""

import string

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.planners.language.builtin.senses import Items, best, split
from keyplan.planners.language.table import Item

TEMPLATES = ("a photo of a {}.", "a {} on a table, seen from above.")
RIVALS = {
    "cube": ("cube", "toy block", "square tile", "chess piece"),
    "t_block": ("letter T", "toy block"),
    "rope": ("rope", "string"),
    "granular": ("pile of coffee beans", "pile of beads", "pile of seeds"),
    "mark": ("sticker", "piece of tape", "cross", "square outline", "letter", "rectangle"),
    "obstacle": ("robot arm", "box"),
}
# Differences of cosines. One crop's varies by about 0.02 among like objects.
CLEAR_LEAD, CLOSE_BEHIND, TWO_SORTS, TIE = 0.025, -0.018, 0.055, 0.01


class Appearance:
    def __init__(self, frame: Frame, scene: Scene) -> None:
        self._frame, self._scene = frame, scene
        self._crops: dict[str, Floats] = {}

    def similarity(self, phrase: str, items: Items) -> Floats:
        """Cosines between the items' crops and the phrase."""
        from keyplan.perception.clip import load_clip
        from keyplan.perception.crops import crop

        clip = load_clip()
        new = [item for item in items if item.id not in self._crops]
        rows = clip.images([crop(self._frame, self._scene, item.thing) for item in new])
        self._crops |= {item.id: row for item, row in zip(new, rows, strict=True)}
        text = clip.texts([template.format(phrase) for template in TEMPLATES]).mean(axis=0)
        cosines: Floats = np.array([self._crops[item.id] @ text for item in items]) / np.linalg.norm(text)
        return cosines

    def _leads(self, phrase: str, items: Items) -> dict[Item, float]:
        """How much better the phrase fits each item than the usual names of its kind, all in its colour."""
        self.similarity(phrase, items)
        leads = {}
        for item in items:
            names = (phrase, *(rival for rival in RIVALS[item.kind] if rival[:5] not in phrase))
            own, *rivals = (self.similarity(f"{item.thing.color} {name}", [item])[0] for name in names)
            leads[item] = float(own - max(rivals, default=own))
        return leads

    def clearly(self, phrase: str, items: Items) -> Items:
        """For a word that could name anything: the items that it fits better than any usual name does."""
        leads = self._leads(phrase, items)
        top = max(leads.values())
        return [item for item in items if leads[item] > top / 3] if top > CLEAR_LEAD else []

    def plausibly(self, phrase: str, items: Items) -> Items:
        """For a known sort of piece. The items are judged together, unless they clearly fall into two sorts."""
        leads = self._leads(phrase, items)
        sorts = [sort for sort in split(items, np.array(list(leads.values())), TWO_SORTS) if sort]
        return [item for sort in sorts if np.mean([leads[item] for item in sort]) > CLOSE_BEHIND for item in sort]

    def likest(self, phrase: str, items: Items) -> Items:
        return best(items, self.similarity(phrase, items) / TIE, 1)

    def shaped(self, shape: str, items: Items) -> Items:
        """A second opinion on small marks, whose outline is only a few pixels of evidence."""
        return [
            i
            for i in items
            if self.similarity(shape, [i])[0] > self.similarity(i.thing.shape or "blob", [i])[0] + TIE / 2
        ]

    def showing(self, glyph: str, items: Items) -> Items:
        """The item that reads as a letter or a number, if one does."""
        word, rivals = ("letter", string.ascii_uppercase) if glyph.isalpha() else ("number", string.digits)
        own = self.similarity(f"{word} {glyph.upper()}", items)
        leads = own - np.max([self.similarity(f"{word} {rival}", items) for rival in rivals], axis=0)
        return [item for item in best(items, leads / TIE, 1) if leads[items.index(item)] > CLOSE_BEHIND]
