"""Scenes of generated tools that the model was not trained on."""

import functools
import io

import numpy as np
from PIL import Image

from keyplan.simulation.tools.catalogue import random_tool
from keyplan.simulation.tools.studio import lay_out, photograph

TESTING = 9


@functools.cache
def photo_of(*kinds, seed=0, size=(640, 480), tilt=0.0, gap=0.05):
    rng = np.random.default_rng([TESTING, seed])
    return photograph(lay_out([random_tool(kind, rng) for kind in kinds], rng, gap), rng, size, tilt)


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG", compress_level=1)
    return file.getvalue()


def millimetres(photo):
    return np.round(photo.depth * 1000).astype(np.uint16)
