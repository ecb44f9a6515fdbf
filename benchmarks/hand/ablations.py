"""Every row of the benchmark, on one thing."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from keyplan.benchmarks.hand.cases import Case, Thing
from keyplan.benchmarks.hand.judge import Judge, Verdict
from keyplan.core.arrays import Floats
from keyplan.core.errors import PlanError
from keyplan.grasping.hand.attempt import Attempt
from keyplan.grasping.hand.checks import best_of, obedient
from keyplan.grasping.hand.grip import Grasp, Grip
from keyplan.grasping.hand.grounding import ground
from keyplan.grasping.hand.models import Models, as_tensor
from keyplan.grasping.hand.sampler import Steering
from keyplan.grasping.hand.shape import Shape
from keyplan.grasping.hand.steering import Prompts, Steered
from keyplan.grasping.hand.wording import read_wish

FULL = Steering()
PLAIN = replace(FULL, guidance=0, checkpoints=(), churn=0)
ALONE = replace(PLAIN, particles=1)
RAW, REWRITE, BEST_OF_16, BEST_OF_MORE = "Raw instruction", "Positive rewrite", "Best of 16", "Best of more than 16"
WHOLE = "Full: + churn"
STEERED = {
    "+ guidance": replace(PLAIN, guidance=FULL.guidance),
    "+ resampling, no churn": replace(FULL, churn=0),
    WHOLE: FULL,
}
SERVED = "As served"
ROWS = (RAW, REWRITE, BEST_OF_16, BEST_OF_MORE, *STEERED, SERVED)
NONE, TRUE, PREDICTED = "no", "true", "predicted"


class Round(NamedTuple):
    """Of the particles: how many differ, and how many pass the final check. And the states that the generator read."""

    distinct: float = np.nan
    obedient: float = np.nan
    passes: float = np.nan


class Trial(NamedTuple):
    group: str
    case: str
    grounding: str
    row: str
    verdict: Verdict
    round: Round


def trials(models: Models, thing: Thing, cases: list[Case], raw: Mapping[str, Floats], seeds: range) -> Iterator[Trial]:
    """`raw` has the text features of each whole instruction."""
    points = thing.points[: len(thing.points) // 2]
    grip, judge, encoded = Grip(points), Judge(thing.points), models.encode(points, None, thing.kind)
    chances = {TRUE: thing.parts[: len(points)].astype(float), PREDICTED: models.chances(encoded, points)}
    for case, grounding in product(cases, chances):
        wish, name = read_wish(case.instruction), f"{thing.points[0, 0]:.6f} {case.instruction}"
        try:
            attempt = Attempt(models, encoded, Shape(points), points, ground(wish, chances[grounding]), wish, grip)
        except PlanError:
            attempt = None
        for seed in (zlib.crc32(name.encode(), seed) for seed in seeds):
            rows = _checked_rows(attempt, seed) if attempt else dict.fromkeys(ROWS[2:], (None, Round()))
            answers = [(grounding, row, *answer) for row, answer in rows.items()]
            if attempt and grounding == TRUE:
                [(part, rules)] = attempt.rules.items()
                texts = {RAW: as_tensor(raw[case.instruction]), REWRITE: models.texts.prompt(wish.kind, part)}
                for row, text in texts.items():
                    [drawn] = _draw(Steered(models, encoded, 0, Prompts(text, []), rules), ALONE, seed)
                    answers.append((NONE, row, grip.close_again(drawn), Round()))
            for used, row, grasp, round_ in answers:
                verdict = judge(grasp, thing.part(case.wanted), thing.part(*case.forbidden))
                yield Trial(thing.group, name, used, row, verdict, round_)


def _checked_rows(attempt: Attempt, seed: int) -> dict[str, tuple[Grasp | None, Round]]:
    """The two unsteered rows spend the full sampler's passes of the generator: on more steps, or on more particles."""
    rows = {row: _one_round(attempt, steering, seed) for row, steering in STEERED.items()}
    passes = rows[WHOLE][1].passes
    rows[BEST_OF_16] = _one_round(attempt, replace(PLAIN, steps=int(np.ceil(passes / PLAIN.particles))), seed)
    rows[BEST_OF_MORE] = _one_round(attempt, replace(PLAIN, particles=int(np.ceil(passes / PLAIN.steps))), seed)
    choice = attempt.choose(np.random.default_rng(seed), lambda _: None)
    return rows | {SERVED: (choice.checked.grasp if choice else None, Round())}


def _one_round(attempt: Attempt, steering: Steering, seed: int) -> tuple[Grasp | None, Round]:
    [(part, rules)] = attempt.rules.items()
    steered = attempt.steered(part, 0)
    drawn = _draw(steered, steering, seed)
    passed = obedient([attempt.grip.close_again(grasp) for grasp in drawn], rules)
    best = best_of(passed, attempt.grip, rules)
    distinct = len(np.unique(np.round([grasp.pose[:3, 3] for grasp in drawn], 3), axis=0))
    return best.grasp if best else None, Round(distinct, len(passed), steered.passes)


def _draw(steered: Steered, steering: Steering, seed: int) -> list[Grasp]:
    return steered.draw(steering, np.random.default_rng(seed), lambda _: None)
