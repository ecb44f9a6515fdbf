"""Noun phrases to objects."""

from dataclasses import dataclass, field, replace

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.planners.language.builtin.appearance import Appearance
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
    rope_ends: list[Floats] = field(default_factory=list)

    def group(self, node: Node, role: str, subject: Items | None = None) -> list[Selection]:
        """Phrases less their exceptions. In "the red and the blue cube", the first borrows the second's noun."""
        things, found = node.all("thing"), []
        for index, thing in enumerate(things):
            lender = next((later for later in things[index + 1 :] if later.one(*HEADS, "ONES")), None)
            if lender and not thing.one(*HEADS, "ONES", "PRONOUN", "WORD", "LABEL", "end", "COLORS"):
                thing = thing._replace(children=(*thing.children, *lender.all(*HEADS, "ONES")))
            found += [self.select(part, role, subject) for part in self._by_color(thing)]
        return self.excepting(found, node.all("exception"))

    def excepting(self, found: list[Selection], exceptions: list[Node]) -> list[Selection]:
        whole = [item for selection in found for item in selection.items]
        for exception in exceptions:
            inner = replace(self, topics=[whole, *self.topics])
            dropped = [item for selection in inner.group(exception, "any") for item in selection.take()]
            found = [replace(one, items=[item for item in one.items if item not in dropped]) for one in found]
            self.mentions.insert(0, dropped)
        return found

    def _by_color(self, thing: Node) -> list[Node]:
        """ "The red and blue cubes" is two phrases."""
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
        text = self.sentence.quote(node.start, node.end)
        names_area = all(part.name in ("DETERMINER", "SIDE") or part.value == "middle" for part in node.children)
        if node.one("end") or (names_area and self.sentence.words[node.end - 1] != "one"):
            raise Misreading
        if node.one("LABEL"):
            return Selection(self.present([i for i in self.table.items if i.id in node.values("LABEL")], text), text, 1)
        if node.one("PRONOUN"):
            return self._pronoun(node, role, subject or [], text)
        count = self._count(node)
        items = Description(self, node, role, subject or []).fits(single=count == 1)
        if node.one("OTHER", "ELSE"):
            named = [
                *self.used,
                *(subject or []),
                *(i for group in self.mentions + self.topics for i in group if role == "theme"),
            ]
            items = [item for item in items if item not in named]
            if role == "barred":
                return Selection(items, text)
        items, choice = qualify(self, node, self.present(items, text), count, subject or [])
        if len(self.present(items, text)) < (count or 0):
            raise PlanError("object_not_found", f'Only {len(items)} in view fit "{text}". {in_view(self.table.scene)}')
        each = bool({"each", "every", "per"} & set(self.sentence.words[max(node.start - 1, 0) : node.end]))
        count = None if each and role == "place" else count
        if (
            not choice
            and count
            and not node.one("whose")
            and ("any" in node.values("DETERMINER") or self._bare_number(node))
        ):
            choice = "any"
        return Selection(items, text, None if role == "barred" and choice == "any" else count, choice, each)

    def _bare_number(self, node: Node) -> bool:
        return any(number.start == node.start for number in node.all("NUMBER"))

    def _count(self, node: Node) -> int | None:
        words = self.sentence.words
        partitive = [
            part.end for part in node.all("SUPER", "SIZE", "NUMBER") if words[part.end : part.end + 1] == ("of",)
        ]
        if numbers := [part.value for part in node.all("NUMBER") if not partitive or part.start < partitive[0]]:
            if len(numbers) > 1 or float(numbers[0]) < 1 or not float(numbers[0]).is_integer():
                raise Misreading
            return int(float(numbers[0]))
        if partitive:
            if node.one("NOUN") and not node.one("NOUNS"):
                raise Misreading
            return 1
        heads = node.all("NOUN", "NOUNS", "WORD")
        plural = node.one("ONES", "COLORS", "QUANTIFIER", "ELSE") or (heads and _is_plural(heads[-1]))
        headless = not heads and not node.one("glyph") and "one" not in words[node.start : node.end]
        vague = headless and (node.one("OTHER") or not node.one("SUPER", "SIDE", "ORDINAL"))
        grains = any(value.startswith("grains") for value in node.values("NOUN", "NOUNS"))
        if (
            grains
            and not node.one("QUANTIFIER")
            and (node.one("SUPER", "SIDE", "ORDINAL") or "pile" in words[node.start : node.end])
        ):
            return 1
        return None if plural or vague or grains else 1

    def _pronoun(self, node: Node, role: str, subject: Items, text: str) -> Selection:
        single = node.values("PRONOUN") == ["one"] and not node.one("QUANTIFIER")
        movable = [item for item in self.table.items if item.thing.movable]
        history = self.topics + self.mentions if role != "barred" else self.mentions + self.topics
        for group in (*history, movable):
            items = [item for item in group if item not in subject and (item.thing.movable or role != "theme")]
            if items and not (role == "barred" and set(items) <= set(self.used) and group is not history[0]):
                number = next(iter(node.values("NUMBER")), None)
                if number:
                    return Selection(items, text, int(float(number)), "any")
                return Selection(
                    items,
                    text,
                    1
                    if single and (group is movable or len({i.kind for i in items}) > 1 or group not in self.topics)
                    else None,
                )
        return Selection(self.present([], "object to push"), text)

    def movable(self) -> Items:
        return self.present([item for item in self.table.items if item.thing.movable], "an object to push")

    def present(self, items: list[Item], text: str) -> Items:
        if not items:
            raise PlanError("object_not_found", f'Nothing in view fits "{text}". {in_view(self.table.scene)}')
        return items


def _is_plural(head: Node) -> bool:
    if head.name == "WORD":
        return head.value.endswith(("s", "men")) and not head.value.endswith("ss")
    return head.name == "NOUNS"
