"""Noun phrases to objects."""

from dataclasses import dataclass, field, replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.planners.language.builtin.appearance import Appearance
from keyplan.planners.language.builtin.counts import count_of, is_indefinite
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.nouns import HEADS, Description
from keyplan.planners.language.builtin.qualifiers import qualify
from keyplan.planners.language.builtin.refusals import Misreading, Unclear
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.builtin.spelling import Sentence
from keyplan.planners.language.table import Item, Table, in_view, name


@dataclass(frozen=True)
class Selection:
    """The objects that a phrase fits, and how many of them it asks for: None for all.

    With `choice`, any will do ("a cube") or the nearest is meant; without it, more than `count` is a doubt.
    """

    items: Items
    text: str
    count: int | None = None
    choice: str = ""
    each: bool = False

    def take(self, near: Floats | None = None, without: Items | None = None) -> Items:
        items = [item for item in self.items if item not in (without or [])]
        if not items:
            raise Unclear(f'"{self.text}" leaves nothing to act on')
        if self.count is None or len(items) <= self.count:
            return items
        if self.choice and near is not None:
            distances = np.array([np.linalg.norm(item.centre - near) for item in items])
            order = np.argsort(-distances if self.choice == "far" else distances)
            return [items[index] for index in order[: self.count]]
        if self.choice == "any":
            return items[: self.count]
        fits = ", ".join(f"{item.id} ({name(item.thing)})" for item in items[:8])
        raise Unclear(
            f'"{self.text}" fits {len(items)} objects equally, {fits}; say which, by colour, size or position'
        )


@dataclass
class Context:
    """The scene, and what has been said so far. `topics` and `mentions` run from the latest back."""

    table: Table
    appearance: Appearance
    sentence: Sentence
    topics: list[Items] = field(default_factory=list)
    mentions: list[Items] = field(default_factory=list)
    spared: Items = field(default_factory=list)
    used: Items = field(default_factory=list)
    among: Items = field(default_factory=list)
    """Where an exception is looked for first."""
    rope_ends: list[Floats] = field(default_factory=list)

    def group(self, node: Node, role: str, subject: Items | None = None) -> list[Selection]:
        """Phrases less their exceptions. In "the red and the blue cube", the first borrows the second's noun."""
        things, found = node.all("thing"), []
        for index, thing in enumerate(things):
            lender = next((later for later in things[index + 1 :] if later.one(*HEADS, "ONES")), None)
            if index and not lender and [child.name for child in thing.children] == ["SIZE"] and node.name == "theme":
                raise Misreading
            if lender and not thing.one(*HEADS, "ONES", "PRONOUN", "WORD", "LABEL", "end", "COLORS"):
                thing = thing._replace(children=(*thing.children, *lender.all(*HEADS, "ONES")))
            found += [self.select(part, role, subject) for part in self._by_color(thing)]
        return self.excepting(found, node.all("exception"))

    def excepting(self, found: list[Selection], exceptions: list[Node]) -> list[Selection]:
        whole = [item for selection in found for item in selection.items]
        for exception in exceptions:
            inner = replace(self, topics=[whole, *self.topics], among=whole)
            dropped = [item for selection in inner.group(exception, "any") for item in selection.take()]
            if self.sentence.words[exception.start] == "not" and not any(
                item.thing.movable or item in whole for item in dropped
            ):
                raise Misreading
            found = [replace(one, items=[item for item in one.items if item not in dropped]) for one in found]
            self.mentions.insert(0, dropped)
        return found

    def _by_color(self, thing: Node) -> list[Node]:
        """Makes two phrases of "the red and blue cubes"."""
        words = thing.all("COLOR")
        if len(words) < 2 or words[-1].start == words[-2].end:
            return [thing]
        rest = tuple(child for child in thing.children if child not in words[-2:] and child.name != "NUMBER")
        return [thing._replace(children=(*rest, word)) for word in words[-2:]]

    def place(self, node: Node, subject: Items) -> Selection:
        """One phrase that says where; "the red and blue marks" is all of them."""
        parts = [self.select(part, "place", subject) for part in self._by_color(node)]
        return parts[0] if len(parts) == 1 else Selection([i for part in parts for i in part.take()], parts[0].text)

    def select(self, node: Node, role: str, subject: Items | None = None) -> Selection:
        """`role` is `theme` for what is to be pushed, `place` for where `subject` goes, `barred` or `any`."""
        text, subject = self.sentence.quote(node.start, node.end), subject or []
        names_area = all(part.name in ("DETERMINER", "SIDE") or part.value == "middle" for part in node.children)
        if node.one("end") or (names_area and self.sentence.words[node.end - 1] != "one"):
            raise Misreading
        if node.one("LABEL"):
            return Selection(self.present([i for i in self.table.items if i.id in node.values("LABEL")], text), text, 1)
        if node.one("PRONOUN"):
            return self._pronoun(node, role, subject, text)
        count = count_of(node, self.sentence.words)
        items = Description(self, node, role, subject).fits(single=count == 1)
        if node.one("OTHER", "ELSE"):
            spoken_of = [item for group in self.mentions + self.topics for item in group] if role == "theme" else []
            items = [item for item in items if item not in self.used + subject + spoken_of]
            if role == "barred":
                return Selection(items, text)
        items, choice = qualify(self, node, self.present(items, text), count, subject)
        if len(self.present(items, text)) < (count or 0):
            raise PlanError("object_not_found", f'Only {len(items)} in view fit "{text}". {in_view(self.table.scene)}')
        choice = choice or ("any" if count and is_indefinite(node) else "")
        each = bool({"each", "every", "per"} & set(self.sentence.words[max(node.start - 1, 0) : node.end]))
        all_meant = (each and role == "place") or (choice == "any" and role == "barred")
        return Selection(items, text, None if all_meant else count, choice, each)

    def _pronoun(self, node: Node, role: str, subject: Items, text: str) -> Selection:
        """The latest things named that could play the part; failing that, whatever can be pushed."""
        history = self.mentions + self.topics if role == "barred" else self.topics + self.mentions
        for group in (*history, self.movable()):
            items = [item for item in group if item not in subject and (item.thing.movable or role != "theme")]
            if not items:
                continue
            if node.one("NUMBER"):
                return Selection(items, text, count_of(node, self.sentence.words), "any")
            # "It" may be a group that a command has just moved, but otherwise must be one object.
            one_lot = group in self.topics and len({item.kind for item in items}) == 1
            single = node.values("PRONOUN") == ["one"] and not node.one("QUANTIFIER") and not one_lot
            return Selection(items, text, 1 if single else None)
        raise Unclear(f'it cannot tell what "{text}" is')

    def movable(self) -> Items:
        return self.present([item for item in self.table.items if item.thing.movable], "an object to push")

    def present(self, items: list[Item], text: str) -> Items:
        if not items:
            raise PlanError("object_not_found", f'Nothing in view fits "{text}". {in_view(self.table.scene)}')
        return items
