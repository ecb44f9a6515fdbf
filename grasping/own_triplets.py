"""A user's own labelled triplets: a folder of pictures with `triplets.csv`."""

import csv
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, StringConstraints

from keyplan.clients.uploads import read_file
from keyplan.core.decode import decode_frame
from keyplan.core.errors import InputError
from keyplan.core.setup import Setup
from keyplan.core.validation import validate
from keyplan.grasping.appearance import describe
from keyplan.grasping.corpus import SITES, Corpus
from keyplan.grasping.finder import find_things
from keyplan.grasping.knowledge import GRADES, HAND_OVER, LIFT, NONE, OTHER, Action, Kind, Knowledge, Triplet
from keyplan.grasping.network import SHIPPED, Gater
from keyplan.grasping.things import standard
from keyplan.perception import masks

SHARE = 0.2
"""Of the training set that the user's pictures are repeated to fill."""
REACH_PX = 12
Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=60)]


class Row(BaseModel):
    """`u` and `v` are a pixel at which the tool is rightly grasped for the action and target."""

    image: Annotated[str, StringConstraints(strip_whitespace=True)]
    u: float = Field(allow_inf_nan=False)
    v: float = Field(allow_inf_nan=False)
    tool: Word
    part: Word
    action: Word
    target: Word = NONE
    grade: int = Field(default=0, ge=0, lt=GRADES)


def with_own(corpus: Corpus, own: Corpus) -> Corpus:
    return Corpus.joined([corpus, *[own] * max(round(SHARE * len(corpus.kinds) / len(own.kinds)), 1)])


def read_triplets(folder: Path, base: Knowledge) -> tuple[Knowledge, Corpus]:
    """`base` with the folder's tools, actions, targets and triplets added, and the features of its pictures."""
    path = folder / "triplets.csv"
    lines = csv.DictReader(read_file(path).decode("utf-8-sig", errors="replace").splitlines(), skipinitialspace=True)
    filled = [{str(name).strip().lower(): value for name, value in line.items() if value} for line in lines]
    rows = [validate(Row, line, f"Row {n} of {path}", "invalid_triplets") for n, line in enumerate(filled, 1) if line]
    if not rows:
        raise InputError("invalid_triplets", f"{path} has no rows. Its columns are: {', '.join(Row.model_fields)}.")
    kinds, actions = base.model_copy(deep=True).kinds, dict(base.actions)
    triplets = [_triplet(row, kinds, actions) for row in rows]
    tools = [
        name for name in dict.fromkeys(one.tool for one in triplets) if not base.kinds.get(name, Kind(names=[])).tool
    ]
    handed = [Triplet(tool=t, part=len(kinds[t].parts) - 1, action=HAND_OVER, target=NONE) for t in tools]
    taught = {(one.action, one.target) for one in triplets if one.grade == 0}
    demoted = [
        one.model_copy(update={"grade": min(one.grade + 1, GRADES - 1)})
        if (one.action, one.target) in taught and one.action != HAND_OVER
        else one
        for one in base.triplets
    ]
    knowledge = Knowledge.model_validate({"kinds": kinds, "actions": actions, "triplets": demoted + handed + triplets})
    return knowledge, _features(folder, rows, triplets)


def _kind(word: str, kinds: dict[str, Kind]) -> str:
    """The kind that has this name; a new one if none has."""
    known = next((name for name, kind in kinds.items() if word in kind.names and name != OTHER), None)
    if not known:
        kinds[word] = Kind(names=[word])
        kinds[OTHER].names = [name for name in kinds[OTHER].names if name != word]
    return known or word


def _triplet(row: Row, kinds: dict[str, Kind], actions: dict[str, Action]) -> Triplet:
    """A new tool's parts are those that its rows name, the one that a person holds first."""
    tool = _kind(row.tool, kinds)
    kind = kinds[tool]
    if not kind.tool:
        kind.tool, kind.parts = True, []
    if len(kind.parts) < 2 and not any(row.part in words for words in kind.parts):
        kind.parts.append([row.part])
    part = next((n for n, words in enumerate(kind.parts) if row.part in words), None)
    if part is None:
        names = " or ".join(words[0] for words in kind.parts)
        raise InputError(
            "invalid_triplets", f'A tool has two parts at most; for the {tool}, write {names}, not "{row.part}".'
        )
    verb = row.action.replace("_", " ")
    action = next((name for name, known in actions.items() if verb in known.verbs or verb == name), verb)
    if action == LIFT:
        raise InputError("invalid_triplets", f'"{verb}" is ranked by stability alone; name what the tool is used for.')
    actions.setdefault(action, Action(verbs=[verb]))
    target = NONE if row.target == NONE else _kind(row.target, kinds)
    return Triplet(tool=tool, part=part, action=action, target=target, grade=row.grade)


def _features(folder: Path, rows: list[Row], triplets: list[Triplet]) -> Corpus:
    model, examples = Gater.load(SHIPPED), []
    for image in dict.fromkeys(row.image for row in rows):
        frame = standard(decode_frame(read_file(folder / image), None, Setup()))
        things = [(mask, masks.pixels(mask)) for mask in find_things(model, frame)]
        for row, triplet in (pair for pair in zip(rows, triplets, strict=True) if pair[0].image == image):
            gaps = [np.linalg.norm(pixels - frame.view.from_upload([row.u, row.v]), axis=1) for _, pixels in things]
            nearest = int(np.argmin([gap.min() for gap in gaps])) if gaps else None
            if nearest is None or gaps[nearest].min() > REACH_PX:
                raise InputError(
                    "invalid_triplets", f"No tool is seen at ({row.u:g}, {row.v:g}) in {image}; u is across."
                )
            mask, pixels = things[nearest]
            near = gaps[nearest].argsort()[np.linspace(0, len(pixels) // 8, SITES).astype(int)]
            seen = describe(frame.rgb, [mask], [pixels[near]])[0]
            examples.append((triplet.tool, seen, np.full(SITES, triplet.part)))
    return Corpus.of(examples)
