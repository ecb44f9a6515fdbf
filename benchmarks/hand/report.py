"""Runs the ablations on all cores, and tabulates them with intervals from a bootstrap over the cases."""

import functools
import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from keyplan.benchmarks.hand import ablations
from keyplan.benchmarks.hand.ablations import BEST_OF_16, BEST_OF_MORE, NONE, PREDICTED, ROWS, TRUE, WHOLE, Trial
from keyplan.benchmarks.hand.cases import ASKED, Case, Thing, cad_tools, contested, generated
from keyplan.core.arrays import Floats
from keyplan.grasping.hand.models import Models

COLUMNS = ("Violation", "CSR", "TSR, 1 of 6", "TSR, all 6", "Refused")


def measure(things: range, seeds: range, tools: Path | None, say: Callable[[str], None]) -> list[Trial]:
    """`things` are the seeds of the generated ones, of each kind."""
    from keyplan.perception.clip import load_clip

    chosen = [generated(kind, seed) for seed in things for kind in ASKED]
    chosen += cad_tools(tools, np.random.default_rng(things.start)) if tools else []
    done: list[Trial] = []
    with ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)) as pool:
        cases = list(pool.map(contested, chosen, np.random.default_rng(things.start).spawn(len(chosen))))
        sentences = sorted({case.instruction for some in cases for case in some})
        raw = dict(zip(sentences, load_clip().texts(sentences), strict=True))
        for n, some in enumerate(pool.map(functools.partial(_trials, raw, seeds), chosen, cases)):
            say(f"{n + 1} of {len(chosen)}: {chosen[n].group} {chosen[n].kind}, {len(cases[n])} contested")
            done += some
    return done


def _trials(raw: Mapping[str, Floats], seeds: range, thing: Thing, cases: list[Case]) -> list[Trial]:
    return list(ablations.trials(Models(), thing, cases, raw, seeds))


def _by_case(trials: list[Trial], grounding: str, row: str) -> Floats:
    """Each case's mean verdict and round, over its seeds."""
    rows = defaultdict(list)
    for trial in trials:
        if (trial.grounding, trial.row) == (grounding, row):
            rows[trial.case].append([*trial.verdict, *trial.round])
    return np.array([np.mean(rows[case], axis=0) for case in sorted(rows)])


def _percent(values: Floats) -> str:
    means = np.random.default_rng(0).choice(values, (4000, len(values))).mean(axis=1)
    low, high = 100 * np.percentile(means, [2.5, 97.5])
    return f"{100 * values.mean():.1f} ({low:.0f} to {high:.0f})"


def markdown(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def _table(trials: list[Trial], title: str) -> str:
    rows = [["Row", "Grounding", *COLUMNS, "Distinct", "Obedient", "Passes"]]
    for grounding in (NONE, TRUE, PREDICTED):
        for row in ROWS:
            if len(scores := _by_case(trials, grounding, row)):
                rounds = [column[np.isfinite(column)] for column in scores.T[len(COLUMNS) :]]
                counts = [f"{column.mean():.1f}" if len(column) else "" for column in rounds]
                rows.append([row, grounding, *map(_percent, scores.T[: len(COLUMNS)]), *counts])
    full = _by_case(trials, PREDICTED, WHOLE)
    for row in (BEST_OF_16, BEST_OF_MORE):
        lead = (full - _by_case(trials, PREDICTED, row)).T[: len(COLUMNS)]
        rows.append([f"Full, less {row.lower()}", PREDICTED, *map(_percent, lead), "", "", ""])
    return f"{title}: {len(full)} cases\n\n{markdown(rows)}"


def report(trials: list[Trial]) -> str:
    """In percent, with 95% intervals: for each group of things, and for all."""
    groups: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[trial.group].append(trial)
    if len(groups) > 1:
        groups["All"] = trials
    return "\n\n".join(_table(some, title) for title, some in groups.items())
