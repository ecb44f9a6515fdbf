"""An instruction, clause by clause, to a specification."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from keyplan.core.errors import PlanError
from keyplan.core.frame import Frame
from keyplan.core.scene import Scene
from keyplan.planners.language.builtin.actions import act
from keyplan.planners.language.builtin.appearance import Appearance
from keyplan.planners.language.builtin.bans import Ban, forbid
from keyplan.planners.language.builtin.clauses import Clause, Splitter
from keyplan.planners.language.builtin.goals import Step
from keyplan.planners.language.builtin.grammar import Node, TooInvolved
from keyplan.planners.language.builtin.lexicon import pushing
from keyplan.planners.language.builtin.likelihood import strain
from keyplan.planners.language.builtin.referents import Context
from keyplan.planners.language.builtin.refusals import NO_GOAL, Misreading, Unclear, not_understood
from keyplan.planners.language.builtin.request import Request, read_request
from keyplan.planners.language.builtin.senses import Items
from keyplan.planners.language.builtin.spelling import Sentence, sentences
from keyplan.planners.language.builtin.stages import Schedule
from keyplan.planners.language.table import Table, name

T = TypeVar("T")
STRAIN_ALLOWED = 4
"""How much less likely a reading may be, to be taken when the scene rules out a likelier one."""


def read_clauses(text: str) -> list[Clause]:
    clauses: list[Clause] = []
    for sentence in sentences(text, pushing()):
        try:
            clauses += Splitter(sentence).split()
        except (TooInvolved, RecursionError):
            raise not_understood(sentence.quote(0, len(sentence.words)), "the sentence is too involved") from None
    if unread := [clause for clause in clauses if clause.form == "unread"]:
        raise not_understood(unread[0].text)
    return clauses


def first_sound(clause: Clause, meaning: Callable[[Node], T]) -> T:
    """The meaning of the likeliest reading that has one. Failing that, the first real obstacle is reported."""
    refusal, limit, reason = None, None, ""
    for reading in clause.readings:
        if limit is not None and strain(reading) > limit:
            break
        try:
            return meaning(reading)
        except Misreading as misreading:
            reason = reason or str(misreading)
        except (Unclear, PlanError) as error:
            if refusal is None:
                refusal = error if isinstance(error, PlanError) else not_understood(clause.text, str(error))
                limit = strain(reading) + STRAIN_ALLOWED
    raise refusal or not_understood(clause.text, reason)


def specify(frame: Frame, scene: Scene, instruction: str) -> str:
    """Where a prohibition names part of what a plural moves, the instruction is read again without that part."""
    clauses = read_clauses(instruction)
    context = Context(Table(scene), Appearance(frame, scene), Sentence((), (), frozenset()))
    reader = _Reader(context)
    ban = reader.read(clauses, instruction)
    if (spared := [item for item in ban.items if item in reader.moved]) and reader.schedule.is_one_stage:
        second = _Reader(replace(context, spared=spared))
        with suppress(PlanError):
            ban, reader = second.read(clauses, instruction), second
    for item in ban.items:
        if item in reader.moved or (item.kind == "mark" and item in reader.destinations):
            raise not_understood(instruction, f"it both needs and forbids touching {item.id} ({name(item.thing)})")
    return "\n".join(reader.schedule.lines() + ([f"avoid({', '.join(ban.written)})"] if ban.written else []))


def forbidden(frame: Frame, scene: Scene, phrases: Sequence[str]) -> list[str]:
    """The regions, in the goal language, that noun phrases or whole prohibitions name."""
    table, appearance, regions = Table(scene), Appearance(frame, scene), []
    for phrase in phrases:
        for sentence in sentences(phrase, pushing()) or [Sentence((), (), frozenset())]:
            clause = Splitter(sentence).prohibition()
            context = Context(table, appearance, sentence)
            regions += first_sound(replace(clause, text=phrase), partial(forbid, context, moved=[])).written
    return list(dict.fromkeys(regions))


@dataclass
class _Prohibition:
    clause: Clause
    context: Context


class _Reader:
    def __init__(self, context: Context) -> None:
        self.context = replace(context, topics=[], mentions=[], used=[], rope_ends=[])
        self.schedule = Schedule()
        self._prohibitions: list[_Prohibition] = []
        self._last: Step | None = None
        self._waiting: tuple[Clause, Items] | None = None

    @property
    def moved(self) -> Items:
        return [item for step in self.schedule.all for item in step.items]

    @property
    def destinations(self) -> Items:
        reaching = (step for step in self.schedule.all if not step.lines[-1].startswith(("beside", "outside")))
        return [other for step in reaching for other in step.landmarks if f"{other.id})" in step.lines[-1]]

    def read(self, clauses: list[Clause], instruction: str) -> Ban:
        for clause in clauses:
            self.context.sentence = clause.sentence
            self._clause(clause)
        if self._waiting:
            raise not_understood(self._waiting[0].text, NO_GOAL)
        ban = Ban()
        for found in self._bans():
            ban.items += found.items
            ban.regions += found.regions
            for step in found.evictions:
                self.schedule.add(step, frozenset(), opens_sentence=False)
        if not self.schedule.all:
            raise not_understood(instruction, "it says only what not to do" if self._prohibitions else NO_GOAL)
        return ban

    def _clause(self, clause: Clause) -> None:
        if clause.form == "aside":
            self._note(clause.readings)
        elif clause.form == "order":
            self.schedule.reorder(clause.links, clause.opens_sentence)
        elif clause.form == "ban":
            self._prohibit(clause)
            self.schedule.carry(clause.links)
        else:
            self._command(clause)

    def _prohibit(self, clause: Clause) -> None:
        """It is grounded last, when all that moves is known, but with the pronouns of its own moment."""
        context = self.context
        self._prohibitions.append(
            _Prohibition(clause, replace(context, topics=context.topics[:], mentions=context.mentions[:]))
        )
        named = (thing for barred in clause.readings[0].all("barred", "others") for thing in barred.all("thing"))
        self._note(
            tuple(thing for thing in named if thing.one("NOUN", "NOUNS", "COLOR") and not thing.one("OTHER", "ELSE"))
        )

    def _bans(self) -> Iterator[Ban]:
        for prohibition in self._prohibitions:
            context = replace(prohibition.context, used=self.context.used)
            yield first_sound(prohibition.clause, partial(forbid, context, moved=self.moved))

    def _note(self, things: tuple[Node, ...]) -> None:
        items: Items = []
        for thing in things:
            try:
                items += self.context.select(thing, "any").items
            except (Misreading, Unclear, PlanError):
                continue
        if items:
            self.context.mentions.insert(0, list(dict.fromkeys(items)))

    def _command(self, clause: Clause) -> None:
        step, reading = first_sound(clause, lambda reading: (self._step(clause, reading), reading))
        context = self.context
        if self._waiting and not set(self._waiting[1]) & {*step.items, *step.landmarks}:
            raise not_understood(self._waiting[0].text, NO_GOAL)
        done_before = "after" in clause.links and set(step.items) <= set(self.moved)
        self._waiting = None if step.lines or done_before else (clause, step.items)
        context.topics.insert(0, step.items)
        if step.landmarks:
            context.mentions.insert(0, step.landmarks)
        context.used += step.items + step.landmarks
        if step.lines:
            self._last = step
            self.schedule.add(step, clause.links, clause.opens_sentence)
        else:
            self.schedule.carry(clause.links | ({"then"} if done_before else set()))
        for ban in reading.all("rider", "detour"):
            alike = (node for other in clause.readings for node in other.children if node[:3] == ban[:3])
            self._prohibit(replace(clause, readings=tuple(dict.fromkeys(alike))))

    def _step(self, clause: Clause, reading: Node) -> Step:
        """A reading with neither objects nor a goal gives way to any other."""
        step = act(self.context, reading, self._request(clause.form, reading))
        if not step.lines and not reading.one("theme") and reading is not clause.readings[-1]:
            raise Misreading(NO_GOAL)
        return step

    def _request(self, form: str, reading: Node) -> Request:
        """From the last command, a fragment takes its verb, "there" its destination and "the same" everything."""
        last = self._last.request if self._last else Request("move")
        if form == "repeat":
            if self._last is None:
                raise Misreading(NO_GOAL)
            return last.copy()
        inherits = form == "fragment" and last.verb in ("turn", "gather", "put")
        request = read_request(reading, last.verb if inherits else "put" if form in ("wish", "state") else "move")
        if request.take("THERE"):
            if "destination" in request.slots or "destination" not in last.slots:
                raise Misreading("it does not say where")
            request.slots["destination"] = last.slots["destination"]
        return request
