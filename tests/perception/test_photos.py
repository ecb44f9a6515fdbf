import numpy as np
import pytest

from keyplan.benchmarks.perception.photos import LABELS, compressed, flipped, load_photo, rescaled, tally
from keyplan.perception.fitting import shapes


@pytest.mark.parametrize("name", LABELS)
def test_each_photo_shows_its_objects_and_no_more_and_tracks_as_unchanged(perceiver, photos, name):
    photo = load_photo(photos, name)
    scene = perceiver.perceive(photo.frame())
    counts = tally(photo, scene)
    assert counts.matched == counts.expected == counts.reported
    tracked = perceiver.track(photo.frame(), scene, {})
    assert not tracked.changed
    assert all(np.linalg.norm(tracked.scene[t.id].position - t.position) < 0.006 for t in scene.objects if t.movable)


@pytest.mark.parametrize("name", [name for name in LABELS if name != "lab-cubes.jpg"])
def test_a_mirrored_enlarged_and_compressed_photo_shows_the_same(perceiver, photos, name):
    photo = compressed(rescaled(flipped(load_photo(photos, name), -1, 1), 2), 70)
    counts = tally(photo, perceiver.perceive(photo.frame()))
    assert counts.matched == counts.expected == counts.reported


def test_real_depth_tells_small_cubes_from_large(perceiver, photos):
    scene = perceiver.perceive(load_photo(photos, "lab-cubes.jpg").frame())
    sides = [np.mean(shapes.sides(t.points)) for t in scene.objects if t.kind == "cube" and t.color == "red"]
    assert sum(side < 0.03 for side in sides) == 5


def test_an_oblique_rope_has_its_true_span(perceiver, photos):
    rope = perceiver.perceive(load_photo(photos, "rope-oblique.png").frame()).objects[0]
    assert np.linalg.norm(rope.points[0] - rope.points[-1]) == pytest.approx(0.55, abs=0.04)
