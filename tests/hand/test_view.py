"""A single view's shape, against the meshes that were photographed."""

import functools

import numpy as np
import pytest
from scipy.spatial import KDTree

from keyplan.core.decode import make_frame
from keyplan.core.errors import InputError, PlanError
from keyplan.grasping.hand.shape import POINTS
from keyplan.grasping.hand.view import view_shape
from keyplan.grasping.network import SHIPPED, Gater
from keyplan.grasping.request import Reference
from tests.grasping.tabletop import photo_of

MODEL = Gater.load(SHIPPED)
KINDS = ("knife", "mug", "screwdriver")


@functools.cache
def shape_of(kind, shiny=False):
    photo = photo_of(*KINDS, tilt=0.5)
    depth = np.where(shiny & (photo.ids == KINDS.index(kind) + 1) & (photo.parts == 1), 0, photo.depth)
    shape, seen = view_shape(MODEL, make_frame(photo.rgb, depth, photo.setup), Reference(noun=kind))
    assert seen == kind
    return shape


def surface(kind):
    return photo_of(*KINDS, tilt=0.5).tools[KINDS.index(kind)].mesh.surface(20000)


def gaps(points, cloud):
    return KDTree(cloud).query(points)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_the_points_lie_on_the_thing_and_with_its_hidden_sides_cover_it(kind):
    shape = shape_of(kind)
    assert len(shape.points) <= POINTS
    assert np.median(KDTree(shape.points).query(shape.points, k=2)[0][:, 1]) < 0.0025
    assert np.percentile(gaps(shape.points, surface(kind)), 98) < 0.005
    assert np.percentile(gaps(surface(kind), np.vstack([shape.points, shape.hidden])), 85) < 0.006
    assert np.abs(shape.table - [0, 0, 1, 0]).max() < 0.005


@pytest.mark.parametrize("kind", ["knife", "screwdriver"])
def test_a_blade_with_no_depth_is_there_to_its_tip(kind):
    shape = shape_of(kind, shiny=True)
    assert gaps(surface(kind), np.vstack([shape.points, shape.hidden])).max() < 0.01


def test_the_neighbours_are_apart_from_the_thing():
    shape = shape_of("knife")
    assert np.percentile(gaps(surface("mug"), shape.others), 85) < 0.01
    assert gaps(shape.others, surface("knife")).min() > 0.02


@pytest.mark.parametrize(("noun", "code"), [("hammer", "object_not_found"), ("", "not_understood")])
def test_it_fails_rather_than_guess(noun, code):
    photo = photo_of(*KINDS, tilt=0.5)
    with pytest.raises(PlanError) as failure:
        view_shape(MODEL, make_frame(photo.rgb, photo.depth, photo.setup), Reference(noun=noun))
    assert failure.value.code == code


def test_a_picture_with_no_depth_is_refused():
    photo = photo_of(*KINDS, tilt=0.5)
    with pytest.raises(InputError, match="needs its depth"):
        view_shape(MODEL, make_frame(photo.rgb, None, photo.setup), Reference())
