"""From an instruction to a Wish. Whatever might rule a part out is either enforced or refused, and never dropped."""

from keyplan.core.errors import PlanError
from keyplan.grasping.hand.clauses import tables
from keyplan.grasping.hand.pieces import apart_from, overlap, part_of, unknown_part
from keyplan.grasping.hand.said import Reading, read
from keyplan.grasping.hand.wish import Part, Wish
from keyplan.grasping.knowledge import shipped_knowledge
from keyplan.planners.language.builtin.refusals import not_understood


def read_wish(instruction: str) -> Wish:
    """Raises PlanError: `not_understood`, or `part_not_found` for a part that it does not know."""
    return wish_of(read(instruction))


def wish_of(reading: Reading, in_view: bool = False) -> Wish:
    """With `in_view`, the shape comes with its surroundings, all of which the hand keeps clear of."""
    if reading.unread:
        raise not_understood(reading.instruction, reading.unread[0])
    if reading.around and not in_view:
        detail = f"A shape file shows no {reading.around[0]} to keep clear of. Send a picture with its depth instead."
        raise PlanError("part_not_found", detail)
    named = [mention for mention in reading.forbidden if not (mention.warned and mention.word in reading.nouns)]
    for mention in (*named, *reading.remarked, *(mention for options in reading.wanted for mention in options)):
        if not mention.meaning:
            raise unknown_part(mention.word)
    forbidden = list(dict.fromkeys(part_of(mention, reading.kind) for mention in named))
    wanted = _wanted(reading, forbidden)
    forbidden += _spoken_of(reading, wanted, forbidden)
    if reading.only:
        if not wanted:
            raise _refusal(reading.instruction, "It rules out the rest, but names no part to hold")
        forbidden += apart_from(wanted, reading.kind, forbidden)
    return Wish(reading.kind, wanted or _usual(reading, forbidden), tuple(forbidden), reading.margin)


def _wanted(reading: Reading, forbidden: list[Part]) -> Part | None:
    asked = [_either([part_of(mention, reading.kind) for mention in options]) for options in reading.wanted]
    for part, ban in ((part, ban) for part in asked for ban in forbidden):
        if part.meanings[0] == ban.meanings[0] or set(part.meanings) <= set(ban.meanings):
            raise _refusal(reading.instruction, f"It asks for the {part.word}, and rules out the {ban.word}")
    if not all(overlap(asked[0], part) for part in asked):
        raise _refusal(reading.instruction, f"It asks for the {' and for the '.join(part.word for part in asked)}")
    lone = reading.remarked if reading.forms == ["mention"] else []
    offered = (part_of(mention, reading.kind) for mention in (*reading.allowed, *lone) if mention.meaning)
    barred = {meaning for part in forbidden for meaning in part.meanings}
    for part in (*asked, *offered):
        if meanings := tuple(meaning for meaning in part.meanings if meaning not in barred):
            return Part(part.word, meanings)
    return None


def _spoken_of(reading: Reading, wanted: Part | None, forbidden: list[Part]) -> list[Part]:
    """A part that is only spoken of, as in "so that I can unscrew the cap", is left free, or else is a riddle."""
    parts = dict.fromkeys(part_of(mention, reading.kind) for mention in reading.remarked)
    known = [*forbidden, *([wanted] if wanted else [])]
    loose = [part for part in parts if not any(overlap(part, other) for other in known)]
    if loose and not wanted:
        raise not_understood(reading.instruction, f"it cannot tell whether to hold the {loose[0].word} or to avoid it")
    return loose


def _usual(reading: Reading, forbidden: list[Part]) -> Part | None:
    """The part by which a tool is used or handed over, unless that is ruled out."""
    kind = shipped_knowledge().kinds.get(reading.kind or "")
    if not (kind and kind.parts[0][0] == "handle" and reading.verbs - {"drop", "_"}):
        return None
    offered = tables()["offered"].get(reading.kind) if reading.verbs & {"GIVE", "WANT", "RECIPIENT"} else None
    parts = (Part(name, (name,)) for name in (offered, "handle") if name)
    return next((part for part in parts if not any(overlap(part, ban) for ban in forbidden)), None)


def _either(parts: list[Part]) -> Part:
    meanings = dict.fromkeys(meaning for part in parts for meaning in part.meanings)
    return Part(" or ".join(part.word for part in parts), tuple(meanings))


def _refusal(instruction: str, reason: str) -> PlanError:
    """No interpreter could do better, so this does not point to a VLM."""
    return PlanError("not_understood", f'No grasp can follow "{instruction[:200]}". {reason}.')
