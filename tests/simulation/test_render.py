import numpy as np
import pytest

from keyplan.core.decode import make_frame
from keyplan.simulation import items
from keyplan.simulation.clutter import cluttered_layout
from keyplan.simulation.contact import distance_to
from keyplan.simulation.layout import UPRIGHT, Layout
from keyplan.simulation.render import Renderer


@pytest.mark.parametrize("oblique", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_depth_and_calibration_put_every_pixel_on_its_object(seed, oblique):
    layout = cluttered_layout(seed)
    renderer = Renderer.random(layout, seed, oblique)
    shot = renderer.render(layout.items)
    view = make_frame(shot.rgb, shot.depth, renderer.setup).view
    assert np.abs(view.plane).max() < 0.002
    for n, item in enumerate(layout.items, 1):
        v, u = np.nonzero((shot.ids == n) & (shot.depth > 0))
        seen = view.eye + shot.depth[v, u, None] * view.rays(np.stack([u, v], axis=1))
        assert np.quantile(distance_to(item, seen[:, :2]), 0.8) < 0.002
        assert np.quantile(seen[:, 2], 0.9) == pytest.approx(item.height, abs=0.003)


def test_a_cube_has_its_colour_a_shadow_and_holes_at_its_edges_and_hides_a_sticker():
    layout = Layout((items.cube("red", 0.05).placed((0.45, 0)), items.sticker("blue", size=0.02).placed((0.45, 0))))
    shot, bare = (Renderer.random(layout, 0, table="grey").render(things) for things in (layout.items, []))
    red, green, blue = np.median(shot.rgb[shot.ids == 1], axis=0)
    assert red > 3 * max(green, blue)
    assert not (shot.ids == 2).any()
    assert ((shot.ids == 0) & (shot.rgb.sum(axis=2) < 0.9 * bare.rgb.sum(axis=2))).sum() > 50
    assert (shot.depth == 0).sum() > (bare.depth == 0).sum() + 50


def test_frames_repeat_by_seed_and_each_has_fresh_noise_of_a_millimetre():
    layout = cluttered_layout(0)
    renderer = Renderer.random(layout, 5)
    first, second = renderer.render(layout.items), renderer.render(layout.items)
    assert np.array_equal(first.rgb, Renderer.random(layout, 5).render(layout.items).rgb)
    read = (first.depth > 0) & (second.depth > 0)
    assert (first.depth - second.depth)[read].std() / np.sqrt(2) == pytest.approx(0.001, rel=0.15)


def test_upright_text_is_neither_mirrored_nor_upside_down():
    layout = Layout((items.lettering("red", "L").placed((0.45, 0), UPRIGHT),))
    v, u = np.nonzero(Renderer.random(layout, 0).render(layout.items).ids)
    assert u.mean() < (u.min() + u.max()) / 2 - 3
    assert v.mean() > (v.min() + v.max()) / 2 + 3


def test_things_pushed_out_of_view_are_not_drawn():
    far = [items.cube("red"), items.sticker("red"), items.grains("red", np.zeros((1, 2)))]
    layout = Layout(tuple(thing.placed((2, 2)) for thing in far))
    assert not Renderer.random(layout, 0).render(layout.items).ids.any()
