"""Trials' outcomes as Markdown tables."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean, median

from scipy.stats import binomtest

from keyplan.benchmarks.tasks import Outcome

PAPER = {
    "rope-straightening": 8,
    "cube-collection": 6,
    "cube-movement": 10,
    "granular-collection": 10,
    "granular-movement": 6,
    "t-movement": 8,
}
"""KUDA's successes in 10 trials of each task on a real robot, which is not the same test."""


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a success rate."""
    low, high = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def _seconds(values: Sequence[float]) -> str:
    return f"{median(values):.2f} / {max(values):.2f}" if values else ""


def _row(name: str, outcomes: Sequence[Outcome]) -> dict[str, str]:
    solved, tasks = sum(outcome.success for outcome in outcomes), {outcome.case.task for outcome in outcomes}
    low, high = wilson(solved, len(outcomes))
    return {
        "Task": name,
        "Solved": f"{solved}/{len(outcomes)}",
        "95% interval": f"{low * 100:.0f}-{high:.0%}",
        "Mean pushes": f"{mean(outcome.pushes for outcome in outcomes):.1f}",
        "False successes": str(sum(outcome.false_success for outcome in outcomes)),
        "Unsafe": str(sum(bool(outcome.verdict.unsafe) for outcome in outcomes)),
        "Violations": str(sum(bool(outcome.verdict.violations) for outcome in outcomes)),
        "First step, s": _seconds([value for outcome in outcomes for value in outcome.seconds[:1]]),
        "Later steps, s": _seconds([value for outcome in outcomes for value in outcome.seconds[1:]]),
        "KUDA, real robot": f"{sum(PAPER[t] for t in tasks)}/{10 * len(tasks)}" if tasks <= set(PAPER) else "",
    }


def _table(rows: Sequence[dict[str, str]]) -> str:
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0] if any(r[name] for r in rows)}
    lines = [{name: name for name in widths}, {name: "-" * width for name, width in widths.items()}, *rows]
    return "\n".join(f"| {' | '.join(line[name].ljust(width) for name, width in widths.items())} |" for line in lines)


def describe(outcome: Outcome) -> str:
    """One line on one trial."""
    ending = "solved" if outcome.success else "FALSE SUCCESS" if outcome.false_success else "FAILED"
    cause = f" [{outcome.stage}: {outcome.cause}]" if outcome.stage else ""
    pushes = f"{outcome.pushes} push{'' if outcome.pushes == 1 else 'es'}"
    return (
        f"{outcome.case.task}, seed {outcome.case.seed}: {ending} after {pushes}; {outcome.verdict.measurement}{cause}"
    )


def report(outcomes: Sequence[Outcome]) -> str:
    """A row a task and one for all, then the failures by stage."""
    tasks = dict.fromkeys(outcome.case.task for outcome in outcomes)
    rows = [_row(task, [outcome for outcome in outcomes if outcome.case.task == task]) for task in tasks]
    parts = [_table([*rows, _row("all", outcomes)]), "Seconds are median / worst, from the frame to the answer."]
    if failures := [outcome for outcome in outcomes if not outcome.success]:
        stages = Counter(outcome.stage for outcome in failures).most_common()
        parts.append(f"Failures by stage: {', '.join(f'{stage} {count}' for stage, count in stages)}.")
        parts.append("\n".join(f"- {describe(outcome)}" for outcome in failures))
    return "\n\n".join(parts)
