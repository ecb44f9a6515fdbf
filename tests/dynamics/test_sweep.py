"""The contact sweep against mechanics that can be worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyplan.core.polygons import arc_length, rotation
from keyplan.core.setup import Board, Stick
from keyplan.dynamics.bodies import Conditions, Physics
from keyplan.dynamics.materials import MATERIALS
from keyplan.dynamics.models import Model
from keyplan.dynamics.predictor import UNBOUNDED, Predictor, directions
from keyplan.dynamics.sampling import random_strokes
from keyplan.dynamics.table import Table
from keyplan.simulation import items
from keyplan.simulation.contact import gap, tool_at
from keyplan.simulation.sampling import random_layout

seeds = st.integers(0, 999)
kinds = st.sampled_from(list(MATERIALS))


def table(*things):
    return Table([thing.model_copy(update={"id": f"o{n}"}) for n, thing in enumerate(things, 1)])


def cube(x, y, size=0.03):
    return items.cube("red", size).placed((x, y), 0)


def swept(predictor, *stroke):
    return predictor.swept(np.array([stroke], float))[0]


@pytest.mark.parametrize(("angle", "slope"), [(0.2, np.tan(0.2)), (0.4, np.tan(0.4)), (0.9, 0.5)])
def test_a_stick_grips_inside_its_friction_cone_and_slips_outside(angle, slope):
    unturnable = Model(MATERIALS["cube"], Physics(tool_friction=0.5, gyration=50), None)
    predictor = Predictor({"cube": unturnable}, table(cube(0, 0, 0.1)), Stick())
    dx, dy = (swept(predictor, -0.06, -0.02, angle, 0.05) - predictor.table.points).mean(axis=0)
    assert dy / dx == pytest.approx(slope, abs=0.03)


def test_a_board_carries_a_row_of_cubes_and_leaves_the_rest():
    predictor = Predictor({}, table(cube(0, 0), cube(0.04, 0), cube(0, 0.2)), Board())
    after = predictor.table.at(swept(predictor, -0.05, 0, 0, 0.15))
    assert np.array([thing.position for thing in after.objects]) == pytest.approx(
        np.array([[0.1175, 0], [0.1475, 0], [0, 0.2]]), abs=0.001
    )


def test_one_material_pushes_another():
    rope = items.rope("yellow", np.linspace([0.05, -0.15], [0.05, 0.15], 21), 0.005)
    predictor = Predictor({}, table(cube(0, 0), rope), Board(width=0.03))
    after = swept(predictor, -0.03, 0, 0, 0.12)
    assert predictor.table.of("o2", after)[:, 0].max() > 0.12


def test_a_stroke_ends_before_a_fence_and_before_the_edge():
    things = table(cube(0, 0), cube(0.12, 0))
    strokes = np.array([[-0.03, 0, 0, length] for length in np.arange(0.01, 0.3, 0.005)])

    def furthest(keep, limits):
        states = Predictor({}, things, Board(), (), [Conditions([Physics()] * 2, keep, limits)]).swept(strokes)
        allowed = np.isfinite(states).all(axis=(1, 2))
        assert allowed[0] and not allowed[-1] and (np.diff(allowed.astype(int)) <= 0).all()
        return states[allowed][-1]

    fenced = furthest([0.0, 0.01], UNBOUNDED)
    assert 0.01 <= gap(*things.at(fenced).objects) < 0.03
    assert things.of("o2", fenced) == pytest.approx(things.of("o2", things.points), abs=1e-12)
    assert 0.185 < furthest([0.0, 0.0], (-0.2, -0.2, 0.2, 0.2)).max() <= 0.202


@given(kinds, seeds)
def test_the_tool_lands_clear_and_shapes_are_kept(kind, seed):
    rng = np.random.default_rng(seed)
    layout = random_layout(kind, rng)
    predictor = Predictor({}, Table(layout.items), layout.tool)
    strokes = random_strokes(predictor, rng, 4)
    for stroke, state in zip(strokes, predictor.swept(strokes), strict=True):
        tool = tool_at(layout.tool, stroke[:2], directions(stroke))
        assert min(gap(tool, thing) for thing in layout.items) > 0.001
        assert np.isfinite(state).all()
        for before, after in zip(layout.items, predictor.table.at(state).objects, strict=True):
            if kind != "granular":
                assert arc_length(after.points) == pytest.approx(arc_length(before.points), rel=0.08)


@given(seeds, st.floats(-3, 3))
def test_the_outcome_does_not_depend_on_the_worlds_axes(seed, angle):
    rng = np.random.default_rng(seed)
    layout = random_layout("t_block", rng)
    predictor = Predictor({}, Table(layout.items), layout.tool)
    strokes = random_strokes(predictor, rng, 4)
    turned = Predictor({}, predictor.table.at(predictor.table.points @ rotation(angle) + 1), layout.tool)
    turned_strokes = np.column_stack([strokes[:, :2] @ rotation(angle) + 1, strokes[:, 2] + angle, strokes[:, 3]])
    assert turned.swept(turned_strokes) == pytest.approx(predictor.swept(strokes) @ rotation(angle) + 1, abs=5e-4)
