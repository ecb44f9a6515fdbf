"""Sentences drawn from the grammar itself reach readings that nobody would think to write down."""

import random
from collections import defaultdict

import numpy as np
import pytest

from keyplan.core.errors import PlanError
from keyplan.planners.language.builtin.appearance import Appearance
from keyplan.planners.language.builtin.lexicon import pushing
from keyplan.planners.language.interpreter import BuiltinInterpreter
from keyplan.planners.stages import fix_stage

PHRASES = defaultdict(
    list, NUMBER=["1", "2", "5", "0", "45", "2.5"], LETTER=list("tvlxq"), WORD=["widget"], LABEL=["o1"]
)
for words, tags in pushing().entries.items():
    for name, _ in tags:
        PHRASES[name].append(" ".join(words))


def utter(pattern, rng, things, depth=0):
    match pattern.kind:
        case "words":
            return [pattern.text]
        case "name" if pattern.text.isupper():
            return [rng.choice(PHRASES[pattern.text])]
        case "name" if pattern.text == "thing" and (depth > 5 or rng.random() < 0.8):
            return [rng.choice(things)]
        case "name":
            return utter(pushing().rules[pattern.text], rng, things, depth + 1)
        case "|":
            parts = [rng.choice(pattern.parts[: 1 if rng.random() < 0.4 else None])]
        case "sequence":
            parts = pattern.parts
        case _:
            parts = pattern.parts * (rng.random() < (0.9 if depth < 2 and pattern.parts[0].text != "_lead" else 0.25))
    return [word for part in parts for word in utter(part, rng, things, depth)]


@pytest.mark.parametrize(
    ("name", "things"),
    [
        ("everything", ["the rope", "the beans", "the cube", "the T", "the cross", "it", "everything"]),
        ("same", ["the cubes", "the left cube", "two cubes", "the square", "the cross", "them", "the others"]),
    ],
)
def test_any_sentence_gives_a_plannable_goal_or_a_refusal(seen, monkeypatch, name, things):
    monkeypatch.setattr(Appearance, "similarity", lambda self, phrase, items: np.zeros(len(items)))
    (frame, scene), rng, goals = seen(name), random.Random(name), 0
    for _ in range(120):
        forms = rng.choices(["command", "command", "wish", "ban", "fragment"], k=rng.choice([1, 1, 2]))
        text = rng.choice([", ", " then ", ". "]).join(
            " ".join(utter(pushing().rules[form], rng, things)) for form in forms
        )
        try:
            goal = BuiltinInterpreter().interpret(frame, scene, text).goal
        except PlanError as error:
            assert error.code in ("not_understood", "object_not_found", "unreachable")
        else:
            assert all(fix_stage(stage, scene) for stage in goal.stages)
            goals += 1
    assert goals >= 3
