"""The noun and the adjectives of one phrase to the objects that they fit: by kind, colour, looks and size."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from keyplan.core.errors import PlanError
from keyplan.planners.language.builtin import senses
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Unclear
from keyplan.planners.language.builtin.request import centimetres
from keyplan.planners.language.builtin.senses import Items

if TYPE_CHECKING:
    from keyplan.planners.language.builtin.referents import Context

HEADS = ("NOUN", "NOUNS", "glyph")
_GLYPHS = {"t": "t", "x": "cross", "o": "circle"}
_ANY_GRAINS = ("grain", "granul", "particle", "bit", "debris")
_CHOOSERS = ("SIZE", "SUPER", "SIDE", "qualifier")


def _meanings(head: Node) -> set[str]:
    if head.name == "glyph":
        return {_GLYPHS.get(head.children[0].value, "letter")}
    return {meaning.partition(":")[0] for meaning in head.value.split()}


class Description:
    def __init__(self, context: "Context", node: Node, role: str, subject: Items) -> None:
        self.context, self.node, self.role, self.subject = context, node, role, subject
        self.nouns = [_meanings(head) for head in node.all(*HEADS)]
        named = node.all("WORD", *HEADS)
        self.name = " ".join(context.sentence.words[named[0].start : named[-1].end]) if named else ""

    def fits(self, single: bool) -> Items:
        """The objects of the first tier of the noun's senses in which the adjectives leave any."""
        fixed: Items = []
        for peers in self._tiers():
            among = [item for item in peers if item in self.context.among] if self.role == "any" else []
            exact = single and not self.node.one(*_CHOOSERS)
            items = self._colored(among, exact) or self._colored(peers, exact)
            items = self._typical(self._looking_like(items)) if items else []
            for word in self.node.values("SIZE"):
                items = senses.sized(word, items, peers) if items else []
            for width in map(centimetres, self.node.all("width")):
                items = [i for i in items if abs((i.size if i.kind == "rope" else i.extent[0]) / width - 1) < 0.2]
            if kept := [item for item in items if self.role != "theme" or item.thing.movable]:
                return kept
            fixed += items
        if fixed:
            what = "a flat mark" if fixed[0].kind == "mark" else "a fixed obstacle"
            text = self.context.sentence.quote(self.node.start, self.node.end)
            raise PlanError("unreachable", f'"{text}" is {what}, which cannot be pushed.')
        return []

    def _tiers(self) -> Iterator[Items]:
        items = [item for item in self.context.table.items if [item] != self.subject]
        movable = [item for item in items if item.thing.movable]
        if self.node.one("indefinite"):
            yield items
        elif self.nouns == [{"anything"}] and self.role == "barred":
            yield [item for item in items if item.kind != "mark"]
        elif self.nouns:
            if self.name == "blocks":
                yield [item for item in items if item.kind in ("cube", "t_block")]
            yield from senses.tiers(self.nouns, items)
            stickers = self._colored([item for item in items if senses.is_small_sticker(item)], single=False)
            for shape in set().union(*self.nouns).intersection(senses.SHAPES) if self.role != "theme" else ():
                yield self.context.appearance.shaped(shape, stickers)
        elif self.node.one("WORD"):
            yield movable if self.role == "theme" else items
        else:
            yield from self._like_earlier(items)
            yield from (movable, items)

    def _like_earlier(self, items: Items) -> Iterator[Items]:
        """With no noun, "the blue one" is of a kind that was named before."""
        topics, mentions = self.context.topics, self.context.mentions
        for group in mentions + topics if self.role == "place" and mentions else [self.subject, *topics, *mentions]:
            alike = [item for item in items if item.kind in {other.kind for other in group}]
            if self.node.one("SIZE") and not self.node.one("COLOR") and group is self.subject and len(group) == 1:
                twins = [item for item in alike if item.thing.color == group[0].thing.color]
                yield twins if len(twins) == 1 else []
            yield alike

    def _colored(self, peers: Items, single: bool) -> Items:
        words = self.node.values("COLOR", "COLORS")
        items = senses.colored(" ".join(words), peers, single) if words and peers else peers
        for word in (word for unlike in self.node.all("unlike") for word in unlike.values("COLOR")):
            items = [item for item in items if item not in senses.colored(word, peers, single=False)]
        return items

    def _looking_like(self, items: Items) -> Items:
        """An unknown word before the only rope, pile or T can do no more than describe it."""
        node, appearance = self.node, self.context.appearance
        if node.one("WORD") and not (
            self.nouns and [item.kind for item in items] in (["rope"], ["granular"], ["t_block"])
        ):
            kept = appearance.clearly(self.name, items)
            if not kept and self.nouns:
                raise Unclear(f'it cannot tell what "{node.values("WORD")[0]}" picks out')
            return kept
        if {"named"} in self.nouns:
            return appearance.plausibly(self.name, items)
        if (glyph := node.one("glyph")) and (
            _meanings(glyph) == {"letter"} or (_meanings(glyph) == {"t"} and items[0].kind == "mark")
        ):
            return appearance.showing(glyph.children[0].value, items)
        if {"grains"} in self.nouns and len(items) > 1 and not (node.one("COLOR", *_CHOOSERS) or self._usual_colors()):
            brown = senses.colored("brown", items, single=False) if self.name.startswith("bean") else []
            return (
                items
                if self.name.startswith(_ANY_GRAINS)
                else brown or appearance.likest(f"pile of {self.name}", items)
            )
        return items

    def _usual_colors(self) -> list[str]:
        nouns = [value.partition(":")[2] for value in self.node.values("NOUN", "NOUNS") if ":" in value]
        return nouns + [word for value in self.node.values("MATERIAL") for word in value.split()]

    def _typical(self, items: Items) -> Items:
        """That coffee is brown only chooses among several piles. But a dark pile is never rice."""
        usual = [] if self.node.one("COLOR") else self._usual_colors()
        kept = [i for i in items if any(senses.color_fit(word, i) >= senses.PLAUSIBLE_COLOR for word in usual)]
        return kept or [item for item in items if usual != ["white"] or senses.luma(item) > 110]
