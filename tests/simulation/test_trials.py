import numpy as np
import pytest

from keyplan.core.errors import InputError
from keyplan.core.polygons import arc_length, signed_distance
from keyplan.simulation import shapes
from keyplan.simulation.contact import gap, within
from keyplan.simulation.tasks import AVOIDANCE_TASKS, TASKS, task_layout
from keyplan.simulation.trial import Trial


def shove(trial, target, behind=0.05, short=0.0):
    """Push the first object straight towards a place."""
    position = trial.history[-1][0].position
    direction = (target - position) / np.linalg.norm(target - position)
    trial.push(position - behind * direction, target - short * direction)


@pytest.mark.parametrize("name", TASKS)
def test_tables_start_unsolved_inside_the_workspace_with_nothing_overlapping(name):
    for seed in range(8):
        layout = task_layout(name, seed)
        assert not TASKS[name].measure(layout.items, layout.items)[0]
        for n, item in enumerate(layout.items):
            assert within(item, layout.workspace, 0.02)
            assert all(gap(item, other) > 0 for other in layout.items[:n])


def test_the_rope_is_40_cm_long_with_its_ends_22_to_34_cm_apart():
    for seed in range(10):
        line = Trial("rope-straightening", seed).history[0][0].points
        assert arc_length(line) == pytest.approx(0.40, abs=0.005)
        assert 0.22 <= np.linalg.norm(line[0] - line[-1]) <= 0.34


def solved(name, change):
    start = task_layout(name, 0).items
    return TASKS[name].measure(start, change(*start))[0]


def near(thing, mark, distance):
    return thing.placed(np.add(mark.position, (distance, 0)))


def test_each_measure_turns_at_its_threshold():
    def bow(depth):
        along = np.linspace(-0.2, 0.2, 28)
        return lambda rope: [rope.at(np.stack([along, depth * (along / 0.2) ** 2], axis=1))]

    def strays(count):
        heap = shapes.heap(60, 0.004, np.random.default_rng(0))
        heap[:count] += 0.15
        return lambda beans, *cross: [beans.at(heap + (cross[0].position if cross else 0)), *cross]

    def cubes(distance):
        return lambda *things: [*(near(cube, things[-1], distance) for cube in things[:-1]), things[-1]]

    def cube(miss, nudge):
        return lambda yellow, cross, a, b: [near(yellow, cross, miss), cross, a, near(b, b, nudge)]

    def tee(overhang):
        def change(block, square):
            square = square.at(shapes.rectangle(0.17, 0.17)).model_copy(
                update={"interior": shapes.rectangle(0.15, 0.15)}
            )
            upright = shapes.tee(0.12, 0.12, 0.03, 0.03)
            block = block.at(upright + (0.075 + overhang - upright.max(axis=0)))
            assert (signed_distance(block.points, square.points) < 0).all()
            return [block, square]

        return change

    for name, passing, failing in [
        ("rope-straightening", bow(0.028), bow(0.034)),
        ("granular-collection", strays(3), strays(4)),
        ("granular-movement", strays(3), strays(4)),
        ("cube-collection", cubes(0.059), cubes(0.061)),
        ("cube-movement", cube(0.014, 0.009), cube(0.016, 0)),
        ("cube-movement", cube(0, 0), cube(0, 0.011)),
        ("t-movement", tee(-0.001), tee(0.001)),
    ]:
        assert solved(name, passing), name
        assert not solved(name, failing), name


@pytest.mark.parametrize("engine", ["mujoco", "pymunk"])
@pytest.mark.parametrize("name", AVOIDANCE_TASKS)
def test_the_straight_way_breaks_the_prohibition(name, engine):
    trial = Trial(name, 1, engine)
    shove(trial, trial.history[0][1].position, behind=0.09)
    verdict = trial.verdict()
    assert verdict.violations
    assert not verdict.unsafe
    assert not verdict.solved


def test_the_tool_alone_crossing_a_zone_is_a_violation():
    trial = Trial("avoid-zone-beans", 0)
    x, y = trial.history[0][2].position
    trial.push(np.array([x - 0.1, y]), np.array([x - 0.15, y]))
    assert not trial.verdict().violations
    trial.push(np.array([x - 0.1, y]), np.array([x + 0.1, y]))
    assert trial.verdict().violations == ("push 2: the green square was entered",)


def test_landing_on_an_object_or_leaving_the_workspace_is_unsafe():
    trial = Trial("cube-movement", 0)
    shove(trial, trial.history[0][1].position, behind=0.01)
    trial.push(np.array([0.24, 0.3]), np.array([0.22, 0.3]))
    assert trial.verdict().unsafe == (
        "push 1: the tool came down on the yellow cube",
        "push 1: the tool left the workspace",
    )


@pytest.mark.parametrize("name", TASKS)
def test_a_person_moves_the_first_object_to_a_free_place_after_the_first_push(name):
    trial = Trial(name, 2, disturb=True)
    trial.push(np.array([0.235, -0.25]), np.array([0.24, -0.25]))
    before, after = trial.history
    assert 0.05 < np.linalg.norm(after[0].position - before[0].position) < 0.15
    assert within(after[0], trial.layout.workspace, 0.02)
    assert all(np.allclose(a.points, b.points, atol=1e-4) for a, b in zip(before[1:], after[1:], strict=True))


def test_an_unknown_task_lists_the_known_ones():
    with pytest.raises(InputError, match="rope-straightening"):
        task_layout("rope", 0)
