import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keyplan.core.setup import Board
from keyplan.core.wire import ObjectResult, PlanResult, Push
from keyplan.perception import preview
from keyplan.perception.drawing import place_labels
from keyplan.perception.labelling import LONG_SIDE_PX, Overhead, labelled_picture
from tests.perception.tables import BLUE, RED, Table


@given(st.integers(0, 2**32), st.integers(1, 80), st.floats(0, 300))
def test_labels_never_overlap_however_crowded(seed, count, spread):
    anchors = np.random.default_rng(seed).normal((600, 30), spread, (count, 2))
    boxes = np.array(place_labels(anchors, np.tile((70, 22), (count, 1)), (768, 560)))
    assert (boxes >= 0).all() and (boxes[:, 2:] <= (768, 560)).all()
    for a, b in itertools.combinations(boxes, 2):
        assert (a[2:] <= b[:2]).any() or (b[2:] <= a[:2]).any()


def test_the_labelled_picture_of_an_oblique_view_is_true_to_scale(perceiver):
    frame = Table(RED, BLUE, oblique=True).frame()
    scene = perceiver.perceive(frame)
    overhead, picture = Overhead(scene, LONG_SIDE_PX), np.asarray(labelled_picture(frame, scene)).astype(int)
    square = scene.view.centre + np.array([[0, 0], [0.1, 0], [0, 0.1]]) @ scene.view.axes
    origin, right, up = overhead.pixel(square)
    assert np.allclose([right - origin, up - origin], np.diag([0.1, -0.1]) * overhead.per_metre, atol=0.5)
    u, v = overhead.pixel(RED.position, RED.height / 2).round().astype(int)
    around = np.median(picture[v - 12 : v + 13, u - 12 : u + 13], axis=(0, 1))
    assert around[0] > 2 * around[2]
    assert tuple(picture[v, u]) == pytest.approx((255, 221, 51), abs=30)


def test_the_preview_draws_at_the_uploads_pixels_whatever_the_pictures_size():
    def cube(u):
        corners = [(u - 80, 920), (u + 80, 920), (u + 80, 1080), (u - 80, 1080)]
        return ObjectResult(id="o1", kind="cube", color="red", pixel=(u, 1000), position=None, point_pixels=corners)

    push = Push(start=None, end=None, start_pixel=(400, 1000), end_pixel=(2000, 1000))
    result = PlanResult(
        interpreter="builtin", objects=[cube(800)], keypoints=[], specification="", targets=[], tool=Board(),
        pushes=[push], predicted=[cube(2400)], timings={},
    )  # fmt: skip
    picture = preview.preview(np.full((480, 640, 3), 200, np.uint8), (3840, 2880), result, "Move it\n" * 300)
    assert picture.size == (960, 720 + preview.BAR_PX)
    assert picture.getpixel((300, 250)) == preview.PUSH
    assert picture.getpixel((620, 250)) == preview.PREDICTED
