"""Real photos through a real server, with no VLM. The expected results are model-labelled."""

import io
import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from keyplan import Client

SCALE = {"image_width_m": 0.57}


@pytest.fixture
def plan(server, photos):
    def made(name, instruction, setup=SCALE, depth=None):
        setup = json.loads((photos / setup).read_text()) if isinstance(setup, str) else setup
        with Client(server.url) as client:
            done = client.plan(photos / name, instruction, setup=setup, depth=depth and photos / depth)
            assert done.error is None
            assert Image.open(io.BytesIO(client.preview(done.id))).width >= 640
        assert done.result.pushes and done.result.interpreter == "builtin"
        return done.result

    return made


def kinds(result):
    return Counter(thing.kind for thing in result.objects)


def of(things, kind):
    return [thing for thing in things if thing.kind == kind]


def apart(a, b):
    return np.linalg.norm(np.subtract(a, b), axis=-1)


def assert_sorted(result, is_first, size):
    """The predicted pieces are two groups, on either side of the line across the way between their centres."""
    first, second = (np.array([t.pixel for t in result.predicted if is_first(t) == side]) for side in (True, False))
    way = second.mean(axis=0) - first.mean(axis=0)
    assert len(first) == len(second) == size and (first @ way).max() < (second @ way).min()


def assert_straightened(result):
    (rope,) = result.predicted
    line = np.array(rope.point_pixels)
    assert rope.kind == "rope" and apart(line[0], line[-1]) > 0.94 * apart(line[1:], line[:-1]).sum()


def test_beans_go_to_the_cross(plan):
    result = plan("beans-and-cross.png", "Move all the coffee beans to the red cross")
    assert kinds(result) == {"granular": 1, "mark": 1}
    assert all(apart(target.to_pixel, (548, 82)) < 10 for target in result.targets)
    assert apart(result.predicted[0].point_pixels, (548, 82)).max() < 95


def test_twelve_cubes_are_divided_by_colour(plan):
    result = plan("twelve-cubes.png", "Divide the cubes into two groups by colour")
    assert kinds(result) == {"cube": 12}
    assert_sorted(result, lambda cube: cube.color == "green", 6)


def test_each_cube_goes_to_its_nearer_sticker(plan):
    result = plan("cubes-and-stickers.png", "Move the cubes to the red stickers")
    assert kinds(result) == {"cube": 2, "mark": 2}
    ends = [target.to_pixel for target in sorted(result.targets, key=lambda target: target.from_pixel)]
    assert apart(ends, [(180, 175), (394, 85)]).max() < 8


def test_the_t_clears_the_letter(plan):
    result = plan("t-and-letter.png", "Move the T to the right of the red letter")
    assert kinds(result) == {"t_block": 1, "mark": 1}
    assert min(u for u, _ in result.predicted[0].point_pixels) > 345


def test_only_the_rope_is_straightened(plan):
    assert_straightened(plan("rope-and-tape.png", "Straighten the rope"))


def test_chessmen_are_sorted_in_pixels_alone(plan):
    result = plan("chessmen.jpg", "Sort the chessmen into light and dark", setup={})
    assert kinds(result) == {"cube": 8} and result.pushes[0].start is None and result.objects[0].position is None
    light = [(316, 96), (547, 88), (248, 308), (365, 256)]
    ids = {thing.id for thing in result.objects if apart(light, thing.pixel).min() < 35}
    assert_sorted(result, lambda piece: piece.id in ids, 4)


def test_a_rope_seen_obliquely(plan):
    result = plan("rope-oblique.png", "Straighten the rope", "rope-oblique.json")
    (rope,) = of(result.objects, "rope")
    along = [point.position for point in result.keypoints if point.object == rope.id]
    assert apart(along[0], along[-1]) == pytest.approx(0.55, abs=0.04)
    assert_straightened(result)


def test_small_red_cubes_among_47(plan):
    result = plan("lab-cubes.jpg", "Move the small red cubes to the centre", "lab-cubes.json", "lab-cubes-depth.png")
    assert Counter(cube.color for cube in of(result.objects, "cube")) == {"red": 14, "green": 16, "blue": 17}
    assert len(result.predicted) == 47 and not kinds(result)["mark"] and kinds(result)["obstacle"]
    small = [(612, 246), (712, 256), (851, 253), (1031, 468), (531, 573)]
    assert len(result.targets) == 5 and all(apart(small, t.from_pixel).min() < 15 for t in result.targets)
    assert all(apart(target.to_pixel, (640, 360)) < 70 for target in result.targets)
