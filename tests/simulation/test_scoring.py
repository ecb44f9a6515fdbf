from datetime import UTC, datetime

import numpy as np
import pytest

from keyplan.benchmarks.tasks import Case, Outcome, read_outcomes
from keyplan.benchmarks.tasks_blame import blame, misreading
from keyplan.benchmarks.tasks_report import report, wilson
from keyplan.core.errors import InputError
from keyplan.core.wire import Episode, EpisodeRequest, Failure, ObjectResult, PlanResult, StepRecord, TargetResult
from keyplan.simulation.trial import Trial, Verdict


def seen(trial, things):
    """Objects as a flawless perception would report them."""
    return [
        ObjectResult(
            id=thing.id,
            kind=thing.kind,
            color=thing.color,
            pixel=(0, 0),
            position=thing.position.tolist(),
            point_pixels=trial.renderer.view.to_pixel(thing.points, thing.height / 2).tolist(),
        )
        for thing in things
    ]


def shifted(things, metres):
    return [things[0].placed(things[0].position + metres), *things[1:]]


def blamed(first=list, last=list, mover="o1", mark=1, avoided=("o3",), code="no_progress"):
    """The blame for a lost episode of one idle push, whose records are true unless an argument spoils them."""
    trial = Trial("avoid-cube", 0)
    trial.push(np.array([0.235, -0.25]), np.array([0.24, -0.25]))
    to = trial.history[0][mark].position.tolist()
    target = TargetResult(object=mover, from_pixel=(0, 0), to_pixel=(0, 0), from_=None, to=to)
    common = {"interpreter": "builtin", "keypoints": [], "specification": "", "pushes": [], "timings": {}}
    common |= {"targets": [target], "avoided": avoided, "tool": trial.layout.tool}
    steps = [
        StepRecord(step=n, status="push", result=PlanResult(objects=seen(trial, spoil(trial.history[n])), **common))
        for n, spoil in enumerate((first, last))
    ]
    request, error = EpisodeRequest(instruction=trial.task.instruction), Failure(code=code, detail="why")
    episode = Episode(id="e", status="failed", request=request, created_at=datetime.now(UTC), steps=steps, error=error)
    return blame(trial, episode)


@pytest.mark.parametrize(
    ("fault", "stage", "cause"),
    [
        ({"first": lambda things: things[:2]}, "perception", "the blue cube was missed"),
        ({"first": lambda things: [*things, shifted(things, 0.1)[0]]}, "perception", "not there"),
        ({"first": lambda things: shifted(things, 0.01), "mover": "o3"}, "perception", "14 mm off"),
        ({"code": "not_understood"}, "interpretation", "why"),
        ({"mover": "o3"}, "interpretation", "wrong object"),
        ({"mark": 2}, "interpretation", "from the red cross"),
        ({"avoided": ()}, "interpretation", "blue cube was not among"),
        ({"last": lambda things: shifted(things, 0.01)}, "tracking", "step 1: the yellow cube"),
        ({"last": lambda things: shifted(things, 0.002)}, "planning", "why"),
        ({"code": "internal"}, "service", "why"),
    ],
)
def test_a_failure_is_laid_on_the_earliest_stage_that_went_wrong(fault, stage, cause):
    assert blamed(**fault)[0] == stage
    assert cause in blamed(**fault)[1]


@pytest.mark.parametrize("task", ["rope-straightening", "granular-collection"])
def test_half_a_rope_or_half_a_pile_is_a_misreading(task):
    trial = Trial(task, 0)
    (thing,), view = trial.history[0], trial.renderer.view
    half = thing.at(thing.points[thing.points[:, 0] < np.median(thing.points[:, 0])])
    assert misreading([thing], seen(trial, [thing]), view) is None
    assert "mm off" in misreading([thing], seen(trial, [half]), view)


def outcome(seed, status, holds, violations=()):
    verdict = Verdict(holds and not violations, holds, "measured", (), violations)
    case = Case(task="cube-movement", seed=seed)
    return Outcome(case=case, episode="e", status=status, verdict=verdict, pushes=seed, seconds=[2, 0.1 * seed])


def test_only_a_solved_table_that_the_server_called_solved_counts():
    outcomes = [
        outcome(1, "succeeded", True),
        outcome(2, "succeeded", False),
        outcome(3, "failed", True),
        outcome(6, "succeeded", True, ("touched",)),
    ]
    cells = [cell.strip() for cell in report(outcomes).splitlines()[2].strip("|").split("|")]
    assert cells == ["cube-movement", "1/4", "5-70%", "3.0", "1", "0", "1", "2.00 / 2.00", "0.25 / 0.60", "10/10"]
    assert "seed 2: FALSE SUCCESS" in report(outcomes)


def test_the_interval_is_wilsons():
    assert wilson(48, 60) == pytest.approx((0.682, 0.882), abs=0.001)


def test_a_file_that_is_not_results_is_refused_by_line(tmp_path):
    path = tmp_path / "results.jsonl"
    path.write_text(outcome(1, "failed", False).model_dump_json() + '\n{"case": {"ta')
    with pytest.raises(InputError, match="Line 2"):
        read_outcomes(path)
