import numpy as np
import pytest

from keyplan.core.polygons import arc_length, signed_area
from keyplan.core.scene import MOVABLE
from keyplan.core.setup import Board, Stick
from keyplan.simulation import items, shapes
from keyplan.simulation.clutter import cluttered_layout
from keyplan.simulation.contact import gap, tool_at
from keyplan.simulation.flat_world import FlatWorld
from keyplan.simulation.layout import Layout
from keyplan.simulation.sampling import random_layout
from keyplan.simulation.tasks import TASKS, task_layout
from keyplan.simulation.world import World

engines = pytest.mark.parametrize("engine", [World, FlatWorld])


def points(world):
    return np.concatenate([thing.points for thing in world.objects()])


def pushed(engine, things, start, end, **table):
    world = engine(Layout(tuple(things), **table))
    world.push(start, end)
    return world.objects()


def turn(thing):
    x, y = thing.points[1] - thing.points[0]
    return np.arctan2(y, x)


def stroke_into(world, rng):
    """A stroke that starts clear of everything and runs into the first movable thing."""
    things = [thing for thing in world.objects() if thing.kind != "mark"]
    target = next(thing for thing in things if thing.movable)
    while True:
        angle = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(angle), np.sin(angle)])
        aim = target.position if target.kind == "cube" else target.points[rng.integers(len(target.points))]
        start = aim - direction * rng.uniform(0.03, 0.15)
        if all(gap(tool_at(world.layout.tool, start, direction), thing) > 0.002 for thing in things):
            return start, aim + 0.02 * direction


@engines
def test_every_scene_rests_moves_when_pushed_and_rests_again(engine):
    rng = np.random.default_rng(0)
    layouts = [task_layout(name, 0) for name in TASKS] + [cluttered_layout(seed) for seed in (0, 1, 2)]
    for layout in layouts + [random_layout(material, rng) for material in MOVABLE for _ in range(4)]:
        world = engine(layout)
        before = points(world)
        assert np.abs(before - np.concatenate([item.points for item in layout.items])).max() < 0.02
        start, end = stroke_into(world, rng)
        world.push(start, end)
        after = points(world)
        assert 0.002 < np.linalg.norm(after - before, axis=1).max() < 2 * np.linalg.norm(end - start)
        world.push((3, 3), (3, 3.1))
        assert np.abs(points(world) - after).max() < 0.003


@engines
def test_a_board_leaves_a_cube_against_its_face_and_a_bystander_alone(engine):
    cube, other = pushed(engine, [items.cube("red"), items.cube("blue").placed((0, 0.1))], (-0.05, 0), (0.1, 0))
    assert cube.position == pytest.approx([0.1 + 0.0025 + 0.015, 0], abs=0.001)
    assert turn(cube) == pytest.approx(0, abs=0.02)
    assert other.position == pytest.approx([0, 0.1], abs=1e-5)


@engines
@pytest.mark.parametrize("side", [-1, 1])
def test_a_push_off_centre_turns_a_cube_away(engine, side):
    (cube,) = pushed(engine, [items.cube("red", 0.06)], (-0.04, side * 0.02), (-0.01, side * 0.02), tool=Stick())
    assert 0.15 < -side * turn(cube) < 0.9


@pytest.mark.parametrize(("angle", "expected"), [(0.2, np.tan(0.2)), (0.4, np.tan(0.4)), (0.7, 0.5)])
def test_a_stick_grips_inside_the_friction_cone_and_slips_outside_it(angle, expected):
    start = np.array([-0.04, -0.005 * np.tan(angle)])
    end = start + 0.03 * np.array([np.cos(angle), np.sin(angle)])
    unturnable = items.cube("red", 0.06, support=10)
    (cube,) = pushed(World, [unturnable], start, end, tool=Stick(), tool_friction=0.5)
    assert cube.position[1] / cube.position[0] == pytest.approx(expected, abs=0.04)


@engines
def test_the_thinnest_rope_neither_passes_through_the_thinnest_stick_nor_stretches(engine):
    line = np.linspace((0, -0.4), (0, 0.4), 54)
    (rope,) = pushed(engine, [items.rope("red", line, 0.0015)], (-0.02, 0), (0.15, 0), tool=Stick(radius=0.003))
    assert rope.points[:, 0].max() > 0.148
    assert arc_length(rope.points) == pytest.approx(0.8, rel=0.02)


@engines
def test_a_stiff_rope_bends_less_than_a_limp_one(engine):
    def span(stiffness):
        rope = items.rope("red", np.linspace((0, -0.1), (0, 0.1), 14), stiffness=stiffness)
        (after,) = pushed(engine, [rope], (-0.02, 0), (0.08, 0), tool=Stick())
        return np.linalg.norm(after.points[0] - after.points[-1])

    assert span(0.005) < span(0.12) - 0.04


@engines
def test_the_smallest_grains_do_not_pass_through_the_thinnest_board(engine):
    pile = items.grains("brown", shapes.heap(120, 0.002, np.random.default_rng(0)), 0.002)
    (after,) = pushed(engine, [pile], (-0.05, 0), (0.08, 0), tool=Board(width=0.16, thickness=0.003))
    assert after.points[:, 0].min() > 0.08 + 0.0015 + 0.001
    assert after.points[:, 0].max() < 0.14


@engines
def test_an_obstacle_stays_and_deflects_what_is_pushed_against_it(engine):
    wedge = items.obstacle("grey", shapes.rectangle(0.06, 0.06), 0.1).placed((0.08, -0.04), 0.45)
    ball = items.grains("red", np.zeros((1, 2)), 0.01)
    grain, after = pushed(
        engine, [ball, wedge], (-0.02, 0.012), (0.09, 0.012), tool=Board(width=0.04), tool_friction=0.1
    )
    assert np.array_equal(after.points, wedge.points)
    assert grain.position[1] > 0.005


@pytest.mark.parametrize("material", MOVABLE)
def test_random_layouts_follow_the_conventions_and_repeat_by_seed(material):
    for seed in range(15):
        layout, again = (random_layout(material, np.random.default_rng(seed)) for _ in range(2))
        for n, (item, twin) in enumerate(zip(layout.items, again.items, strict=True)):
            assert np.array_equal(item.points, twin.points)
            assert item.kind == material
            assert all(gap(item, other) >= 0 for other in layout.items[:n])
            if item.is_polygon:
                assert signed_area(item.points) > 0
            elif material == "rope":
                assert np.hypot(*np.diff(item.points, axis=0).T) == pytest.approx(0.015, abs=0.001)
            else:
                distances = np.linalg.norm(item.points[:, None] - item.points, axis=2) + np.eye(len(item.points))
                assert distances.min() > 1.95 * item.radius
