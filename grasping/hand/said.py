"""What an instruction for the hand says, gathered clause by clause."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from keyplan.grasping.hand.clauses import Clause, clauses, language
from keyplan.grasping.hand.pieces import Mention, piece_mentions
from keyplan.planners.language.builtin.grammar import Node
from keyplan.planners.language.builtin.refusals import Misreading
from keyplan.planners.language.builtin.request import centimetres

_FRESH_START = {",", ":", "so", "and", "then", "but", "now"}
_ONLY = {"only", "solely", "exclusively", "alone", "strictly"}


@dataclass
class Reading:
    """`thing` is the words for the object, such as "the red mug"."""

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
    allowed: list[Mention] = field(default_factory=list)
    remarked: list[Mention] = field(default_factory=list)
    """Parts that are spoken of, and neither asked for nor ruled out."""
    nouns: set[str] = field(default_factory=set)
    forms: list[str] = field(default_factory=list)
    verbs: set[str] = field(default_factory=set)
    """The classes and meanings of the verbs that tell what the thing is taken for."""
    _last: list[Mention] = field(default_factory=list)
    """What "it" would stand for; empty for the whole thing."""
    _means: list[tuple[Clause, Node]] = field(default_factory=list)

    def add(self, clause: Clause) -> None:
        form = self._role_of_mention(clause) if clause.node.name == "mention" else clause.node.name
        if form == "unread" or self._hangs_on_remark(clause):
            self.unread.append(f'it cannot tell what "{_quote(clause)}" asks for or rules out')
        else:
            self._note_parts(clause, form)
            self._note_manner(clause, form)
        self.forms.append(form)

    def _note_parts(self, clause: Clause, form: str) -> None:
        for node in clause.find("owner", "compound", "vessel") + clause.node.all("held"):
            self._name(clause, node)
        for node in clause.find("wanted", "plain_part") + clause.find("barred") * (form in ("instead", "mention")):
            self._want(clause, node, form)
        for node in clause.find("barred") * (form not in ("instead", "mention")):
            self._forbid(clause, node, form)
        for node in clause.find("named"):
            self._last = piece_mentions(clause, node)
            self.remarked += self._last

    def _note_manner(self, clause: Clause, form: str) -> None:
        for node in clause.find("margin"):
            with suppress(Misreading):  # A distance of nothing asks for no more than the ban does.
                self.margin = max(self.margin, centimetres(node) / 100)
        restricts = clause.find("wanted", "plain_part") and _ONLY & set(clause.said(clause.node).split())
        self.only |= bool(form == "sole" or clause.find("others") or restricts)
        self.verbs |= {node.name for node in clause.find("GIVE", "WANT", "RECIPIENT", "USE")}
        self.verbs |= {node.value for node in clause.find("ACTION", "RISK")}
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
        follows = clause.node.start > len(clause.links) and self.forms[-1] in ("aside", "reason", "warning")
        return follows and bool(clause.find("wanted")) and not _FRESH_START & set(clause.links)

    def _role_of_mention(self, clause: Clause) -> str:
        """A bare name goes on with a list of bans, or is the other half of "not the blade but the handle"."""
        if self.forms[-1:] in (["ban"], ["opener"]) and clause.find("piece"):
            return "instead" if "but" in clause.links else "ban"
        return "mention" if clause.find("PIECE", "KIND") else "unread"

    def _name(self, clause: Clause, node: Node) -> None:
        heads = [child for child in node.children if child.name in ("KIND", "NAME", "THING")]
        if not heads or heads[-1].name == "THING":
            self.thing = self.thing or (clause.said(node) if heads else "")
            return
        kinds = [head for head in heads if head.name == "KIND" and "of" in clause.sentence.words[head.end : node.end]]
        head = (kinds or heads)[-1]
        if not self.nouns:
            self.thing, self.kind = clause.said(node), head.value if head.name == "KIND" else None
            self._last = []
        self.nouns.add(head.value)

    def _want(self, clause: Clause, node: Node, form: str) -> None:
        if node.one("piece_and_more"):
            self.unread.append("it can hold by one part, or by either of two, but not by two at once")
        for held in node.all("held"):
            self._name(clause, held)
        pieces = [node] if node.name == "plain_part" else node.all("piece")
        if found := [piece_mentions(clause, piece)[0] for piece in pieces if not piece.one("rest")]:
            self._last = found
            if form in ("permit", "mention"):
                (self.remarked if form == "mention" else self.allowed).extend(found)
            else:
                self.wanted.append(found)

    def _forbid(self, clause: Clause, node: Node, form: str) -> None:
        for one in node.all("piece", "held"):
            whole = one.name == "held" and one.one("PRONOUN", "KIND", "THING")
            if one.one("rest"):
                self.only = True
            elif one.one("PRONOUN") and self._last and not (form == "warning" and self._last in self.wanted):
                self.forbidden += self._last
            elif whole and form == "warning":
                self._name(clause, one)
            elif whole and whole.name == "KIND" and self.nouns and whole.value not in self.nouns:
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

    def finish(self) -> None:
        """Where no clause names the thing, it is the tool of a task: "cut the bread with the knife"."""
        for clause, means in self._means[:1] * (not self.nouns):
            self._name(clause, means._replace(start=means.end - len(clause.said(means).split()[1:])))
        if len(self.nouns) > 1:
            self.unread.append(f"it names more than one thing: {', '.join(sorted(self.nouns))}")
        if self.forms[-1:] == ["opener"]:
            self.unread.append("it does not say what is ruled out")
        if "harm" in self.verbs and not (self.wanted or self.forbidden):
            self.unread.append("it does not say which part does the harm")
        if not (self.wanted or self.forbidden or self.kind or "hold" in self.forms or self.remarked or self.allowed):
            self.unread.append("it does not ask for anything to be held")


def _quote(clause: Clause) -> str:
    return clause.sentence.quote(clause.node.start, clause.node.end)[:200]


def read(instruction: str, avoid: Sequence[str] = ()) -> Reading:
    reading = Reading(instruction)
    for clause in clauses(instruction):
        reading.add(clause)
    reading.rule_out(avoid)
    reading.finish()
    return reading
