"""From an instruction to a Wish. Whatever might rule a part out is either enforced or refused, and never dropped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from keyplan.core.errors import PlanError
from keyplan.grasping.hand.clauses import Clause, clauses, language, tables
from keyplan.grasping.hand.pieces import Mention, apart_from, overlap, part_of, piece_mentions, unknown_part
from keyplan.grasping.hand.wish import Part, Wish
from keyplan.grasping.knowledge import shipped_knowledge
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading, not_understood
from keyplan.planners.language.builtin.request import centimetres

_FRESH_START = {",", ":", "so", "and", "then", "but", "now"}
_ONLY = {"only", "solely", "exclusively", "alone", "strictly"}


@dataclass
class Reading:
    """What an instruction says, clause by clause. `thing` is its words for the object, such as "the red mug"."""

    instruction: str
    thing: str = ""
    kind: str | None = None
    wanted: list[list[Mention]] = field(default_factory=list)
    """For each time that a part is asked for, the parts that would do."""
    forbidden: list[Mention] = field(default_factory=list)
    around: list[str] = field(default_factory=list)
    """Other things that are not to be touched, such as the table."""
    margin: float = 0.0
    only: bool = False
    unread: list[str] = field(default_factory=list)
    """Why this reading is not the whole of the instruction."""
    _allowed: list[Mention] = field(default_factory=list)
    _remarked: list[Mention] = field(default_factory=list)
    _nouns: set[str] = field(default_factory=set)
    _last: list[Mention] = field(default_factory=list)
    _means: list[tuple[Clause, Node]] = field(default_factory=list)
    _forms: list[str] = field(default_factory=list)
    _verbs: set[str] = field(default_factory=set)

    def add(self, clause: Clause) -> None:
        form = clause.node.name
        if form == "mention":
            form = self._role_of_mention(clause)
        if form == "unread" or self._hangs_on_remark(clause):
            self.unread.append(f'it cannot tell what "{_quote(clause)}" asks for or rules out')
            return self._forms.append("unread")
        for node in clause.find("owner", "compound", "vessel") + clause.node.all("held"):
            self._name(clause, node)
        for node in clause.find("wanted", "plain_part") + clause.find("barred") * (form in ("instead", "mention")):
            self._want(clause, node, form)
        for node in clause.find("barred") * (form not in ("instead", "mention")):
            self._forbid(clause, node, form)
        for node in clause.find("named"):
            self._last = piece_mentions(clause, node)
            self._remarked += self._last
        for node in clause.find("margin"):
            with suppress(Misreading):  # A distance of nothing asks for no more than the ban does.
                self.margin = max(self.margin, centimetres(node) / 100)
        said = set(clause.said(clause.node).split())
        self.only |= form == "sole" or bool(
            clause.find("others") or (clause.find("wanted", "plain_part") and said & _ONLY)
        )
        self._verbs |= {node.name for node in clause.find("GIVE", "WANT", "RECIPIENT", "USE")}
        self._verbs |= {node.value for node in clause.find("ACTION", "RISK")}
        self._forms.append(form)
        if form in ("aside", "reason"):
            self._means += [(clause, node) for node in clause.find("means")]

    def rule_out(self, phrases: Sequence[str]) -> None:
        """Each names parts, or is a whole prohibition."""
        for phrase in phrases:
            found = list(clauses(phrase))
            if not found or any(clause.node.name not in ("mention", "ban", "warning") for clause in found):
                self.unread.append(f'"{phrase[:80]}" names nothing to avoid')
                continue
            for clause in found:
                self.add(replace(clause, node=clause.node._replace(name="ban")))

    def keep_bans(self, other: "Reading") -> None:
        self.forbidden = [*self.forbidden, *(mention for mention in other.forbidden if mention.meaning)]
        self.margin, self.only = max(self.margin, other.margin), self.only or other.only

    def _hangs_on_remark(self, clause: Clause) -> bool:
        """As in "it would be unwise to hold the blade", where the remark decides what the rest means."""
        if clause.node.name == "permit":
            return "so" in clause.links and "that" in clause.links
        follows = clause.node.start > len(clause.links) and self._forms[-1] in ("aside", "reason", "warning")
        return follows and bool(clause.find("wanted")) and not _FRESH_START & set(clause.links)

    def _role_of_mention(self, clause: Clause) -> str:
        """A bare name goes on with a list of bans, or is the other half of "not the blade but the handle"."""
        if self._forms[-1:] in (["ban"], ["opener"]) and clause.find("piece"):
            return "instead" if "but" in clause.links else "ban"
        return "mention" if clause.find("PIECE", "KIND") else "unread"

    def _name(self, clause: Clause, node: Node) -> None:
        heads = [child for child in node.children if child.name in ("KIND", "NAME", "THING")]
        if not heads or heads[-1].name == "THING":
            self.thing = self.thing or (clause.said(node) if heads else "")
            return
        kinds = [head for head in heads if head.name == "KIND" and "of" in clause.sentence.words[head.end : node.end]]
        head = (kinds or heads)[-1]
        if not self._nouns:
            self.thing, self.kind = clause.said(node), head.value if head.name == "KIND" else None
            self._last = []
        self._nouns.add(head.value)

    def _want(self, clause: Clause, node: Node, form: str) -> None:
        if node.one("piece_and_more"):
            self.unread.append("it can hold by one part, or by either of two, but not by two at once")
        for held in node.all("held"):
            self._name(clause, held)
        pieces = [node] if node.name == "plain_part" else node.all("piece")
        if found := [piece_mentions(clause, piece)[0] for piece in pieces if not piece.one("rest")]:
            self._last = found
            if form in ("permit", "mention", "steady"):
                (self._remarked if form == "mention" else self._allowed).extend(found)
            else:
                self.wanted.append(found)

    def _forbid(self, clause: Clause, node: Node, form: str) -> None:
        for one in node.all("piece", "held"):
            whole = one.name == "held" and one.one("PRONOUN", "KIND", "THING")
            if one.one("rest"):
                self.only = True
            elif one.one("PRONOUN") and self._last and not (form == "warning" and self._last in self.wanted):
                self.forbidden += self._last
            elif whole and form in ("warning", "claim"):
                self._name(clause, one)
            elif whole and whole.name == "KIND" and self._nouns and whole.value not in self._nouns:
                self.around.append(clause.said(whole))
            elif whole or self._is_verb(clause, one):
                self.unread.append(f'"{_quote(clause)}" rules out no part of the thing that is to be held')
            elif ("PLACE_OF_REST", "_") in language().entries.get((clause.sentence.words[one.end - 1],), ()):
                self.around.append(clause.sentence.words[one.end - 1])
            else:
                self._last = piece_mentions(clause, one, warned=form == "warning")
                self.forbidden += self._last

    def _is_verb(self, clause: Clause, piece: Node) -> bool:
        """As the unknown word is in "do not wobble"."""
        after_negation = any(node.end == piece.start for node in clause.find("NEGATION"))
        return after_negation and piece.children[0].name == "NAME" and piece.children[0].start == piece.start

    def wish(self, in_view: bool = False) -> Wish:
        """With `in_view`, the shape comes with its surroundings, all of which the hand keeps clear of."""
        if self.unread:
            raise not_understood(self.instruction, self.unread[0])
        if self.around and not in_view:
            detail = f"A shape file shows no {self.around[0]} to keep clear of. Send a picture with its depth instead."
            raise PlanError("part_not_found", detail)
        named = [mention for mention in self.forbidden if not (mention.warned and mention.word in self._nouns)]
        for mention in (*named, *self._remarked, *(mention for options in self.wanted for mention in options)):
            if not mention.meaning:
                raise unknown_part(mention.word)
        forbidden = list(dict.fromkeys(part_of(mention, self.kind) for mention in named))
        wanted = self._wanted(forbidden)
        forbidden += self._spoken_of(wanted, forbidden)
        if self.only:
            if not wanted:
                raise _refusal(self.instruction, "It rules out the rest, but names no part to hold")
            forbidden += apart_from(wanted, self.kind, forbidden)
        return Wish(self.kind, wanted or self._usual(forbidden), tuple(forbidden), self.margin)

    def _wanted(self, forbidden: list[Part]) -> Part | None:
        asked = [_either([part_of(mention, self.kind) for mention in options]) for options in self.wanted]
        for part, ban in ((part, ban) for part in asked for ban in forbidden):
            if part.meanings[0] == ban.meanings[0] or set(part.meanings) <= set(ban.meanings):
                raise _refusal(self.instruction, f"It asks for the {part.word}, and rules out the {ban.word}")
        if not all(overlap(asked[0], part) for part in asked):
            raise _refusal(self.instruction, f"It asks for the {' and for the '.join(part.word for part in asked)}")
        lone = self._remarked if self._forms == ["mention"] else []
        offered = (part_of(mention, self.kind) for mention in (*self._allowed, *lone) if mention.meaning)
        barred = {meaning for part in forbidden for meaning in part.meanings}
        for part in (*asked, *offered):
            if meanings := tuple(meaning for meaning in part.meanings if meaning not in barred):
                return Part(part.word, meanings)
        return None

    def _spoken_of(self, wanted: Part | None, forbidden: list[Part]) -> list[Part]:
        """A part that is only spoken of, as in "so that I can unscrew the cap", is left free, or else is a riddle."""
        parts = dict.fromkeys(part_of(mention, self.kind) for mention in self._remarked)
        known = [*forbidden, *([wanted] if wanted else [])]
        loose = [part for part in parts if not any(overlap(part, other) for other in known)]
        if loose and not wanted:
            raise not_understood(self.instruction, f"it cannot tell whether to hold the {loose[0].word} or to avoid it")
        return loose

    def _usual(self, forbidden: list[Part]) -> Part | None:
        """The part by which a tool is used or handed over, unless that is ruled out."""
        kind = shipped_knowledge().kinds.get(self.kind or "")
        if not (kind and kind.parts[0][0] == "handle" and self._verbs - {"drop", "_"}):
            return None
        offered = tables()["offered"].get(self.kind) if self._verbs & {"GIVE", "WANT", "RECIPIENT"} else None
        parts = (Part(name, (name,)) for name in (offered, "handle") if name)
        return next((part for part in parts if not any(overlap(part, ban) for ban in forbidden)), None)

    def finish(self) -> None:
        """Where no clause names the thing, it is the tool of a task: "cut the bread with the knife"."""
        for clause, means in self._means[:1] * (not self._nouns):
            self._name(clause, means._replace(start=means.end - len(clause.said(means).split()[1:])))
        if len(self._nouns) > 1:
            self.unread.append(f"it names more than one thing: {', '.join(sorted(self._nouns))}")
        if self._forms[-1:] == ["opener"]:
            self.unread.append("it does not say what is ruled out")
        if "harm" in self._verbs and not (self.wanted or self.forbidden):
            self.unread.append("it does not say which part does the harm")
        if not (self.wanted or self.forbidden or self.kind or "hold" in self._forms or self._remarked or self._allowed):
            self.unread.append("it does not ask for anything to be held")


def _either(parts: list[Part]) -> Part:
    meanings = dict.fromkeys(meaning for part in parts for meaning in part.meanings)
    return Part(" or ".join(part.word for part in parts), tuple(meanings))


def _quote(clause: Clause) -> str:
    return clause.sentence.quote(clause.node.start, clause.node.end)[:200]


def _refusal(instruction: str, reason: str) -> PlanError:
    """No interpreter could do better, so this does not point to a VLM."""
    return PlanError("not_understood", f'No grasp can follow "{instruction[:200]}". {reason}.')


def read(instruction: str, avoid: Sequence[str] = ()) -> Reading:
    reading = Reading(instruction)
    for clause in clauses(instruction):
        reading.add(clause)
    reading.rule_out(avoid)
    reading.finish()
    return reading


def read_wish(instruction: str) -> Wish:
    """Raises PlanError: `not_understood`, or `part_not_found` for a part that it does not know."""
    return read(instruction).wish()
