import cv2
import numpy as np
import pytest

from keyplan.benchmarks.perception.simulated import SENSORS
from keyplan.core.decode import make_frame
from keyplan.core.polygons import signed_area, signed_distance
from keyplan.core.setup import Setup
from keyplan.simulation import items, shapes
from tests.perception.tables import BLUE, RED, Table, found, kinds, wave

with_and_without_depth = pytest.mark.parametrize("depth", [True, False], ids=["rgbd", "rgb"])
ONE_OF_EACH = (
    items.t_block("orange").placed((0.34, -0.19), 0.5),
    items.rope("blue", wave()).placed((0.6, 0.08)),
    items.grains("brown", shapes.heap(40, 0.0045, np.random.default_rng(0), 1.3)).placed((0.52, -0.2)),
    items.cube("green").placed((0.3, 0.0), 0.2),
    items.sticker("red").placed((0.46, -0.03)),
    items.outline("pink").placed((0.38, 0.18), 0.2),
)


@pytest.mark.parametrize("sensor", SENSORS)
def test_every_kind_is_found_by_every_sensor(perceiver, sensor):
    table = Table(*ONE_OF_EACH)
    scene = perceiver.perceive(SENSORS[sensor].frame(table.renderer, table.items))
    tee, rope, pile, cube, cross, square = found(scene, table.items, 0.002 if sensor == "RGB-D" else 0.004)
    assert [thing.color for thing in (tee, rope, pile, cube, cross, square)] == [item.color for item in table.items]
    assert (cube.shape, cross.shape, square.shape) == ("square", "cross", "square")
    assert np.abs(signed_distance(square.interior, table.items[5].interior)).max() < 0.003
    assert len(pile.points) == pytest.approx(40, rel=0.2)
    assert rope.radius == pytest.approx(0.005, abs=0.0015)
    assert all(signed_area(thing.points) > 0 for thing in scene.objects if thing.is_polygon)


def test_an_oblique_view_is_corrected_for_parallax(perceiver):
    table = Table(*ONE_OF_EACH, oblique=True)
    cube = found(perceiver.perceive(table.frame()), table.items)[3]
    assert np.abs(signed_distance(cube.points, table.items[3].points)).max() < 0.003
    assert cube.height == pytest.approx(0.03, abs=0.002)


def test_keypoints_and_ids_are_the_same_every_time(perceiver):
    frame = Table(*ONE_OF_EACH).frame()
    scene = perceiver.perceive(frame)
    assert scene.model_dump_json() == perceiver.perceive(frame).model_dump_json()
    assert [thing.id for thing in scene.objects] == [f"o{n}" for n in range(1, 7)]
    points = [np.array([p.position for p in scene.keypoints if p.object == thing.id]) for thing in scene.objects]
    assert [len(own) for own in points[:5]] == [4, 5, len(points[2]), 1, 1]
    assert np.allclose(points[1][[0, -1]], scene.objects[1].points[[0, -1]])
    assert np.allclose(points[3], scene.objects[3].position)


@with_and_without_depth
@pytest.mark.parametrize("surface", ["white", "oak", "mat", "slate"])
def test_an_empty_table_holds_nothing(perceiver, surface, depth):
    assert perceiver.perceive(Table(surface=surface).frame(depth=depth)).objects == ()


@with_and_without_depth
def test_deep_shadows_on_wood_grain_are_nothing(perceiver, depth):
    table = Table(RED, BLUE, surface="pine", ambient=0.38, softness=0.8, light=np.array([0.5, 0.5, 0.707]))
    found(perceiver.perceive(table.frame(depth=depth)), table.items)


def glare(rgb):
    v, u = np.ogrid[:480, :640]
    return np.clip(rgb + 90 * np.exp(-((u - 330) ** 2 + (v - 200) ** 2) / 3000)[..., None], 0, 255).astype(np.uint8)


def grid(rgb):
    v, u = np.ogrid[:480, :640]
    ruled = ((u + v // 20) % 40 < 2) | ((v - u // 20) % 40 < 2)
    return np.where((ruled & (np.ptp(rgb, axis=2) < 40))[..., None], np.uint8(25), rgb)


def chequers(rgb):
    v, u = np.ogrid[:480, :640]
    dark = ((u // 60 + v // 60) % 2 == 0) & (np.ptp(rgb, axis=2) < 40)
    return np.where(dark[..., None], rgb * 0.75, rgb).astype(np.uint8)


def tags(rgb):
    rgb, family = rgb.copy(), cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    for n, (u, v) in enumerate([(300, 120), (180, 300)]):
        tag = np.pad(cv2.aruco.generateImageMarker(family, n, 48), 6, constant_values=255)
        rgb[v : v + 60, u : u + 60] = cv2.GaussianBlur(tag * 0.85 + 20, (3, 3), 0.6)[..., None]
    return rgb


@with_and_without_depth
@pytest.mark.parametrize("spoil", [glare, grid, chequers, tags])
def test_what_is_printed_or_shines_on_the_table_is_nothing(perceiver, spoil, depth):
    table = Table(RED, BLUE, surface="grey")
    shot = table.shot()
    found(perceiver.perceive(table.frame_of(spoil(shot.rgb), shot.depth if depth else None)), table.items)


@with_and_without_depth
def test_a_grey_picture_shows_the_same_cubes(perceiver, depth):
    table = Table(RED, BLUE)
    shot = table.shot()
    grey = cv2.cvtColor(cv2.cvtColor(shot.rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    found(perceiver.perceive(table.frame_of(grey, shot.depth if depth else None)), table.items, 0.005)


@with_and_without_depth
def test_an_arm_that_reaches_in_is_an_obstacle(perceiver, depth):
    arm = items.obstacle("black", shapes.rectangle(0.3, 0.08), 0.12).placed((0.2, 0.02))
    scene = perceiver.perceive(Table(RED, BLUE, arm).frame(depth=depth))
    assert kinds(scene) == {"cube": 2, "obstacle": 1}
    assert signed_distance(np.array([0.33, 0.02]), scene.objects[-1].points) < 0


@with_and_without_depth
@pytest.mark.parametrize("offsets", [[(0.0, 0.03)], [(0.011, 0.03)], [(0.0, 0.03), (0.03, 0.008)]])
def test_touching_cubes_of_one_colour_are_apart(perceiver, offsets, depth):
    table = Table(*(items.cube("red").placed(np.add((0.4, 0.1), offset)) for offset in [(0, 0), *offsets]))
    found(perceiver.perceive(table.frame(depth=depth)), table.items, 0.004)


@with_and_without_depth
@pytest.mark.parametrize("surface", ["white", "pine"])
def test_a_striped_rope_is_one_rope(perceiver, surface, depth):
    table = Table(items.rope("red", wave(), pattern="striped").placed((0.45, 0)), surface=surface)
    found(perceiver.perceive(table.frame(depth=depth)), table.items)


@pytest.mark.parametrize(("color", "depth"), [("yellow", True), ("red", True), ("yellow", False)])
def test_a_cube_on_a_sticker_leaves_the_sticker_whole(perceiver, color, depth):
    table = Table(items.sticker("red", size=0.05).placed((0.45, 0.05)), items.cube(color).placed((0.46, 0.068), 0.4))
    sticker, _ = found(perceiver.perceive(table.frame(depth=depth)), table.items, 0.005)
    assert sticker.shape == "cross"


def test_an_outline_with_a_t_across_it_is_whole(perceiver):
    table = Table(items.outline("pink").placed((0.45, 0.0)), items.t_block("orange").placed((0.5, 0.06), 0.7))
    square, _ = found(perceiver.perceive(table.frame()), table.items)
    assert np.abs(signed_distance(square.interior, table.items[0].interior)).max() < 0.003


def test_a_label_with_a_word_is_one_mark(perceiver):
    table = Table(items.label("white", "47").placed((0.4, 0.1), 1.6), items.label("pink", "HOME"), surface="oak")
    things = [table.items[0], table.items[1].placed((0.5, -0.1), 1.5)]
    found(perceiver.perceive(table.frame(things)), things)


def test_a_thing_of_the_tables_colour_is_found_by_depth(perceiver):
    table = Table(items.cube("white", rgb=(228, 228, 224)).placed((0.45, 0.0)), ambient=0.95)
    found(perceiver.perceive(table.frame()), table.items)


@pytest.mark.parametrize("reading", [0.0, np.nan])
def test_a_hole_in_the_depth_under_a_cube_does_not_move_it(perceiver, reading):
    table = Table(RED, BLUE)
    shot = table.shot()
    u, v = table.renderer.view.to_pixel(RED.position, RED.height).round().astype(int)
    shot.depth[v - 4 : v + 5, u - 4 : u + 5] = reading
    found(perceiver.perceive(table.frame_of(shot.rgb, shot.depth)), table.items)


def test_heights_are_measured_from_the_table_as_seen(perceiver):
    table = Table(RED, BLUE, items.sticker("green").placed((0.45, 0)))
    shot, setup = table.shot(), table.renderer.setup
    pose = np.array(setup.camera.camera_to_world) + np.diag([0, 0, 0.03], 1)
    raised = setup.model_copy(update={"camera": setup.camera.model_copy(update={"camera_to_world": pose.tolist()})})
    red, _, _ = found(perceiver.perceive(make_frame(shot.rgb, shot.depth, raised)), table.items)
    assert red.height == pytest.approx(0.03, abs=0.002)


@with_and_without_depth
def test_a_picture_with_no_scale_is_sized_by_its_cubes(perceiver, depth):
    shot = Table(RED, BLUE).shot()
    scene = perceiver.perceive(make_frame(shot.rgb, shot.depth if depth else None, Setup()))
    assert kinds(scene) == {"cube": 2}
    assert not scene.view.metric
    apart = np.linalg.norm(scene.objects[0].position - scene.objects[1].position)
    assert apart == pytest.approx(np.linalg.norm(RED.position - BLUE.position), rel=0.15)


@pytest.mark.parametrize(("size", "cell"), [((32, 32), 9), ((32, 32), 1000), ((40, 900), 9), ((300, 200), 1)])
def test_any_picture_gives_a_valid_scene(perceiver, size, cell):
    blocks = np.random.default_rng(cell).integers(0, 256, (size[0] // cell + 1, size[1] // cell + 1, 3), np.uint8)
    rgb = cv2.resize(blocks, size[::-1], interpolation=cv2.INTER_NEAREST)
    scene = perceiver.perceive(make_frame(rgb, None, Setup()))
    assert all(np.isfinite(thing.points).all() and np.isfinite(thing.position).all() for thing in scene.objects)


def test_bright_things_on_a_mid_grey_table_keep_their_hues(perceiver):
    rgb = np.full((480, 640, 3), (120, 125, 130), np.uint8)
    rgb[100:140, 100:140], rgb[300:340, 400:440] = (240, 120, 170), (240, 130, 30)
    scene = perceiver.perceive(make_frame(rgb, None, Setup(image_width_m=0.6)))
    assert {thing.color for thing in scene.objects} == {"pink", "orange"}
