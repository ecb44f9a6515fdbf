import numpy as np
import pytest

from keyplan.benchmarks.perception.simulated import SENSORS, TOLERANCE_M, follow_pushes
from keyplan.core.polygons import rotation
from keyplan.core.scene import Scene
from keyplan.perception.recognising.judge import Judge
from keyplan.simulation import items, shapes
from keyplan.simulation.tasks import PAPER_TASKS
from tests.perception.tables import BLUE, RED, Table, found, kinds, wave

with_and_without_depth = pytest.mark.parametrize("depth", [True, False], ids=["rgbd", "rgb"])
CROSS = items.sticker("pink").placed((0.45, 0.0))


@pytest.mark.parametrize("sensor", SENSORS)
def test_objects_are_followed_through_random_pushes(perceiver, sensor):
    followed = follow_pushes(perceiver, SENSORS[sensor], [(task, 7) for task in PAPER_TASKS], 3)
    assert followed.false_alarms == 0
    assert {kind: max(errors) < TOLERANCE_M[kind] for kind, errors in followed.errors.items()} == dict.fromkeys(
        ["rope", "cube", "mark", "granular", "t_block"], True
    )


@with_and_without_depth
def test_a_push_that_never_ran_is_seen_not_to_have_and_needs_no_model(perceiver, monkeypatch, depth):
    table = Table(RED, items.cube("red").placed(RED.position + np.array([0, 0.06])), CROSS)
    scene = perceiver.perceive(table.frame(depth=depth))
    monkeypatch.delattr(Judge, "__init__")
    predicted = {thing.id: thing.points + np.array([0, 0.06]) for thing in scene.objects if thing.movable}
    tracked = perceiver.track(table.frame(depth=depth), Scene.model_validate_json(scene.model_dump_json()), predicted)
    assert not tracked.changed
    for thing in scene.objects:
        assert np.abs(tracked.scene[thing.id].points - thing.points).max() < 0.002


def test_vertices_keep_their_order_and_keypoints_follow(perceiver):
    table = Table(RED, items.t_block("orange").placed((0.45, 0.1)))
    scene = perceiver.perceive(table.frame())
    turned = {t.id: (t.points - t.position) @ rotation(1.2) + t.position + 0.03 for t in scene.objects}
    rough = {t.id: (t.points - t.position) @ rotation(0.9) + t.position + 0.045 for t in scene.objects}
    now = [item.placed(item.position + 0.03, 1.2) for item in table.items]
    tracked = perceiver.track(table.frame(now), scene, rough).scene
    assert all(np.abs(tracked[name].points - points).max() < 0.002 for name, points in turned.items())
    for before, after in zip(scene.keypoints, tracked.keypoints, strict=True):
        centre = scene[before.object].position
        assert after.label == before.label
        assert after.position == pytest.approx((before.position - centre) @ rotation(1.2) + centre + 0.03, abs=0.002)


def test_a_rope_keeps_its_direction_and_count(perceiver):
    table = Table(items.rope("blue", wave()).placed((0.45, 0)))
    scene = perceiver.perceive(table.frame())
    rope = scene.objects[0]
    turned = (rope.points - rope.position) @ rotation(2.2) + rope.position
    tracked = perceiver.track(table.frame([table.items[0].placed((0.45, 0), 2.2)]), scene, {rope.id: turned + 0.02})
    assert np.abs(tracked.scene[rope.id].points - turned).max() < 0.006


@with_and_without_depth
def test_a_block_of_like_cubes_stays_four_cubes(perceiver, depth):
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    table = Table(*(items.cube("green").placed((0.42, -0.1) + 0.05 * corner) for corner in corners))
    scene = perceiver.perceive(table.frame(depth=depth))
    before = found(scene, table.items)
    block = [item.placed((0.42, -0.1) + 0.015 * corner) for item, corner in zip(table.items, corners, strict=True)]
    predicted = {t.id: t.points - 0.03 * corner + 0.005 for t, corner in zip(before, corners, strict=True)}
    after = found(perceiver.track(table.frame(block, depth), scene, predicted).scene, block)
    assert [thing.id for thing in after] == [thing.id for thing in before]


@with_and_without_depth
def test_a_covered_mark_is_remembered_whole(perceiver, depth):
    table = Table(items.cube("blue", 0.05).placed((0.45, -0.1)), CROSS)
    scene = perceiver.perceive(table.frame(depth=depth))
    cube, mark = found(scene, table.items)
    on_top = [table.items[0].placed(CROSS.position), CROSS]
    tracked = perceiver.track(table.frame(on_top, depth), scene, {cube.id: cube.points + np.array([0, 0.09])})
    assert not tracked.changed
    assert not tracked.scene[mark.id].visible
    assert np.array_equal(tracked.scene[mark.id].points, mark.points)


def test_a_stray_grain_is_not_missed(perceiver):
    heap = items.grains("brown", shapes.heap(50, 0.0045, np.random.default_rng(0), 1.05)).placed((0.45, 0.1))
    table = Table(heap, surface="oak")
    scene = perceiver.perceive(table.frame())
    strayed = [heap.at(np.concatenate([heap.points[1:], [[0.3, -0.2]]]))]
    found(perceiver.track(table.frame(strayed), scene, {}).scene, strayed)


@with_and_without_depth
@pytest.mark.parametrize("moved", [0, 2], ids=["cube", "mark"])
def test_what_a_person_moves_keeps_its_id(perceiver, moved, depth):
    table = Table(RED, items.cube("red").placed((0.4, -0.05)), CROSS)
    scene = perceiver.perceive(table.frame(depth=depth))
    now = [item.placed((0.55, 0.2)) if n == moved else item for n, item in enumerate(table.items)]
    tracked = perceiver.track(table.frame(now, depth), scene, {})
    assert tracked.changed
    assert [thing.id for thing in found(tracked.scene, now)] == [thing.id for thing in found(scene, table.items)]


@with_and_without_depth
@pytest.mark.parametrize("color", ["red", "green"])
def test_added_and_removed_things_are_noticed(perceiver, color, depth):
    table = Table(RED, BLUE)
    scene = perceiver.perceive(table.frame(depth=depth))
    more = [RED, BLUE, items.cube(color).placed((0.45, 0))]
    added = perceiver.track(table.frame(more, depth), scene, {})
    assert added.changed
    assert found(added.scene, more)[2].id == added.scene.keypoints[-1].object == "o3"
    removed = perceiver.track(table.frame(more[1:], depth), added.scene, {})
    assert removed.changed
    assert [thing.id for thing in found(removed.scene, more[1:])] == ["o2", "o3"]
    assert {point.object for point in removed.scene.keypoints} == {"o2", "o3"}


def test_what_an_obstacle_hides_is_remembered(perceiver):
    table = Table(RED, BLUE)
    scene = perceiver.perceive(table.frame())
    box = items.obstacle("grey", shapes.rectangle(0.1, 0.1), 0.12).placed(RED.position)
    tracked = perceiver.track(table.frame([RED, BLUE, box]), scene, {})
    assert tracked.changed
    assert kinds(tracked.scene) == {"cube": 2, "obstacle": 1}
    assert not tracked.scene["o1"].visible
    assert not perceiver.track(table.frame([RED, BLUE, box]), tracked.scene, {}).changed
