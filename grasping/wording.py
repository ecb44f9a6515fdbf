"""The built-in reading of a grasping instruction. It takes clauses out one by one, and refuses what is left over."""

import re
from collections.abc import Sequence
from typing import Any

from keyplan.core.errors import PlanError
from keyplan.grasping.bans import Barred, without_bans
from keyplan.grasping.knowledge import HAND_OVER, LIFT, NONE, Knowledge
from keyplan.grasping.request import Reference, Request
from keyplan.grasping.words import NEGATION, PARTICLE, PHRASE, PREPOSITION, Words, stems
from keyplan.planners.language.builtin.refusals import not_understood

_OWNED = rf"{PHRASE}(?: of {PHRASE})?"
_QUESTIONS = (
    rf"what (?:can|could|does|do) (?:(?:i|we|you|one) (?:do|use) (?:with )?)?(?P<tool>{PHRASE})"
    rf"(?: do| for| be used for)?(?: (?:to|on|with) (?P<target>{PHRASE}))?",
    rf"what (?:can|could) (?:i|we|you|one) do (?:to|on) (?P<target>{PHRASE}) with (?P<tool>{PHRASE})",
    rf"what (?:is|are) (?P<tool>{PHRASE})(?: good| used)? for",
    rf"what (?:can|could) (?:i|we|you|one) (?P<verb>\w+(?: (?:{PARTICLE}))?) (?:with|using) (?P<tool>{PHRASE})",
    rf"what (?:can|could|does) (?P<tool>{PHRASE}) (?P<verb>\w+)",
)
_REWRITES = {
    r"^(?:i|we) (?:need|want|have|would like|am going|am trying) to\b|^(?:it is )?time to\b": "",
    r"^(?:i|we) (?:need|want|would like)\b|^(?:can|could|may) i (?:have|get|borrow)\b": "hand me",
    r"^(?:which|what)(?: tool| one)? (?:should|can|do|would) (?:i|you|we)(?: use| need)?(?: to| for)?\b": "",
    r"^(?:find|choose|select)\b": "take",
    rf"^({PHRASE}) needs? (?:to be )?(\w+)": r"\2 \1",
    r"\b(?:get|grab|find) (?:me|us)\b": "hand me",
    r"\b(?:the|a) (?:right|best|correct|proper|suitable) (?:tool|thing)\b": "something",
    r"\b(?:so that|so|that|because) (?:i|we|you) (?:can|could|need to|want to)(?: use to)?\b|\bin order to\b": "to",
    r"\b(?:over )?(?:to (?:me|us|him|her|the (?:user|person|human|operator))|here)\b": "me",
    r"\b(?:with|on)$": "",
}
_PEOPLE = re.compile(r"me|us|him|her|you|person|people|man|woman|child|baby|someone|finger|hand|arm|face|cat|dog")


def read(knowledge: Knowledge, instruction: str, avoid: Sequence[str] = ()) -> Request:
    """`avoid` holds further parts or things that are not to be touched."""
    return _Reading(knowledge, instruction).request(avoid)


def with_bans(knowledge: Knowledge, request: Request, avoid: Sequence[str]) -> Request:
    reading = _Reading(knowledge, ", ".join(avoid))
    reading.forbid_all(avoid)
    return request.model_copy(update={name: getattr(request, name) + bans for name, bans in reading.bans.items()})


class _Reading:
    def __init__(self, knowledge: Knowledge, instruction: str) -> None:
        self.knowledge, self.words, self.instruction = knowledge, Words(knowledge), instruction
        self.bans: dict[str, list[Any]] = {"not_by": [], "avoid": [], "not_with": []}
        self.fields: dict[str, Any] = {}

    def request(self, avoid: Sequence[str]) -> Request:
        self.forbid_all(avoid)
        rest, barred = without_bans(self.instruction)
        for one in barred:
            self._ban(one)
        text = self.words.plain(rest)
        if left := re.search(rf"\b(?:{NEGATION})\b", text):
            raise self._refusal(f'it cannot tell what "{left[0]}" rules out')
        text = re.sub(rf"(?:\b(?:hold|grip|grasp|grabb?|tak)\w* it )?\b(?:by|at|from|on) ({PHRASE})", self._by, text)
        text = " ".join(text.split()).strip(", ")
        if not self._question(text):
            for pattern, replacement in _REWRITES.items():
                text = re.sub(pattern, replacement, text).strip()
            clauses = self._clauses(text)
            if not clauses:
                raise self._refusal("it names no action")
            for clause in clauses:
                self._clause(clause)
            if text.startswith("use ") and set(self.fields) == {"tool"}:
                kind = self.words.kind_of.get(self.fields["tool"].noun)
                self.fields["by"] = self.knowledge.part_name(kind, 0) if kind else None
        return Request.model_validate(self.fields | self.bans)

    def forbid_all(self, phrases: Sequence[str]) -> None:
        for phrase in map(self.words.plain, phrases):
            if not re.fullmatch(_OWNED, phrase):
                raise self._refusal(f'"{phrase[:80]}" names no part and no thing to avoid')
            self._forbid(phrase, touching=True)

    def _refusal(self, reason: str) -> PlanError:
        return not_understood(self.instruction, reason)

    def _ban(self, barred: Barred) -> None:
        phrase = self.words.plain(barred.phrase)
        if barred.must_be_part or (not barred.touching and self._verb(phrase) and not self.words.noun(phrase)):
            self.bans["not_by"].append(self._part(phrase))
        else:
            self._forbid(phrase, barred.touching)

    def _part(self, phrase: str) -> str:
        if part := self.words.part(phrase.partition(" of ")[0]):
            return part
        raise self._refusal(f'"{phrase}" is no part of a tool that it knows')

    def _forbid(self, phrase: str, touching: bool) -> None:
        part = self.words.part(phrase.partition(" of ")[0])
        if part and (phrase.startswith("its ") or not self.words.noun(part) or " of " in phrase):
            self.bans["not_by"].append(part)
        else:
            self.bans["avoid" if touching else "not_with"].append(self.words.reference(phrase))

    def _by(self, found: re.Match[str]) -> str:
        part = self.words.part(found[1])
        elsewhere = found[0].startswith("on ") and not re.match("gr|hold|take|pick|lift", found.string)
        doubtful = not part or part in ("top", "side") or self.words.noun(part) or elsewhere
        if doubtful and not re.search(r"\bby ", found[0]):
            return found[0]
        self._set("by", self._part(found[1]))
        return " "

    def _set(self, field: str, value: object) -> None:
        if self.fields.setdefault(field, value) != value:
            raise self._refusal("it asks for more than one grasp")

    def _question(self, text: str) -> bool:
        for found in filter(None, (re.fullmatch(pattern, text) for pattern in _QUESTIONS[::-1])):
            said = found.groupdict()
            verb = self._verb(said.get("verb") or "")
            if (said.get("verb") and not verb) or said["tool"].split()[0] in ("i", "we", "you"):
                continue
            self.fields |= {"tool": self.words.reference(said["tool"]), "question": "target" if verb else "action"}
            self.fields["target"] = self.words.reference(said["target"]) if said.get("target") else None
            self.fields["action"] = self._actions(verb)[0] if verb else None
            return True
        return False

    def _verb(self, phrase: str) -> str | None:
        first, _, particle = phrase.partition(" ")
        options = [f"{stem} {particle}".strip() for stem in stems(first)] + stems(first)
        return next((option for option in options if option in self.words.verbs), None)

    def _actions(self, verb: str) -> list[str]:
        actions = self.knowledge.actions.items()
        return [name for name, action in actions if verb in action.verbs] or [n for n, a in actions if verb in a.vague]

    def _clauses(self, text: str) -> list[str]:
        """Split at each joining word that a verb follows, and at each comma."""
        text = re.sub(r"\b(?:and then|and|then|to|for) (?=(\w+))", lambda m: ", " if self._verb(m[1]) else m[0], text)
        text = re.sub(r"(?:, )+(?=with|using)", "", text)
        return [clause.strip() for clause in text.split(",") if clause.strip() not in ("", "and")]

    def _clause(self, clause: str) -> None:
        shape = rf"(\w+)(?: me| us| him| her)?(?: ({PARTICLE}|hold of))?(?: ({PHRASE}))?(?: ({PARTICLE}))??(?: me)?"
        found = re.fullmatch(rf"{shape}((?: (?:{PREPOSITION}) {PHRASE})*)(?: ({PARTICLE}))?", clause)
        verb = found and self._verb(f"{found[1]} {found[2] or found[4] or found[6] or ''}".strip())
        if found and verb in ("take", "get") and re.match(" (out of|from) ", found[5]) and self._is_fastener(found[3]):
            verb = "take out"
        if not found or not verb:
            if re.fullmatch(rf"(?:with|using) {PHRASE}", clause):
                return self._name_tool(self.words.reference(clause.partition(" ")[2]))
            raise self._refusal(f"it knows only these actions: {', '.join(self.knowledge.actions).replace('_', ' ')}")
        thing = self.words.reference(found[3]) if found[3] else None
        others = [
            (word, self.words.reference(phrase))
            for word, phrase in re.findall(rf" ({PREPOSITION}) ({PHRASE})", found[5])
        ]
        if self._actions(verb)[0] in (LIFT, HAND_OVER):
            return self._take(verb, found[3], thing, others)
        if re.match(r"\w+ (?:me|us|him|her)\b", clause) and not thing:
            raise self._refusal("a tool is not to be used on a person")
        return self._act(verb, thing, others)

    def _take(
        self, verb: str, phrase: str | None, thing: Reference | None, others: list[tuple[str, Reference]]
    ) -> None:
        if self._actions(verb)[0] == HAND_OVER:
            self.fields["hand_over"] = True
        if phrase and thing and not self.words.noun(thing.noun) and (part := self.words.part(phrase)):
            self._set("by", part)
            owners = [other for word, other in others if word == "of"] or [
                self.words.reference(owner) for owner in re.findall(r"^(.+?)(?:'s)? \w+$", phrase) if " " in owner
            ]
            thing, others = owners[0] if owners else None, []
        if any(word == "for" for word, _ in others):
            raise self._refusal('after "for" it needs an action, as in "for cutting the bread"')
        if thing:
            placed = any(other.noun not in ("table", "desk", "bench") for _, other in others)
            self._name_tool(thing.model_copy(update={"which": "unclear"}) if placed and not thing.which else thing)

    def _name_tool(self, thing: Reference) -> None:
        if thing != Reference():
            self._set("tool", thing)

    def _act(self, verb: str, target: Reference | None, others: list[tuple[str, Reference]]) -> None:
        actions = self._actions(verb)
        for word, other in others:
            if (word in ("with", "using") and not self._is_mere_target(other)) or (
                word == "from" and self._serves(other, actions)
            ):
                self._name_tool(other)
            elif (
                word == "of"
                and target
                and target.noun
                and (self._serves(target, actions) or not self.words.noun(target.noun))
            ) or target is None:
                target = other
            elif self.words.noun(other.noun):
                self.bans["not_with"].append(other)
        if target and "tool" not in self.fields and not others and self._serves(target, actions):
            self._name_tool(target)
            target = None
        if target and _PEOPLE.fullmatch(target.noun.removesuffix("s")):
            raise self._refusal("a tool is not to be used on a person or an animal")
        if verb not in self.knowledge.actions[actions[0]].verbs:
            kind = self.words.kind_of.get(target.noun) if target else None
            actions = [action for action in actions if kind and (action, kind) in self.knowledge.tasks]
            if not actions:
                raise self._refusal(f'"{verb}" does not say what tool {f"the {target}" if target else "it"} needs')
        self._set("action", actions[0])
        if target and (target != Reference() or "target" not in self.fields):
            self._set("target", target)

    def _is_fastener(self, phrase: str | None) -> bool:
        return self.words.kind_of.get(self.words.reference(phrase or "it").noun) in ("nail", "peg", "screw", "bolt")

    def _is_mere_target(self, thing: Reference) -> bool:
        kind = self.words.kind_of.get(thing.noun)
        return bool(kind and not self.knowledge.kinds[kind].tool)

    def _serves(self, thing: Reference, actions: list[str]) -> bool:
        """Whether it is a tool for the action, as the bottle is in "pour from the bottle"."""
        return (self.words.kind_of.get(thing.noun), 0) in self.knowledge.tasks.get((actions[0], NONE), {})
