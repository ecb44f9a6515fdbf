"""Compiles the search, or loads it from its cache, ahead of the first plan."""

import numpy as np

from keyplan.core.decode import make_frame
from keyplan.core.scene import SceneObject
from keyplan.core.setup import Board, Setup
from keyplan.dynamics.models import Models
from keyplan.dynamics.table import Table
from keyplan.planners.aims import Within
from keyplan.planners.areas import Area
from keyplan.planners.objective import Objective
from keyplan.planners.search import EFFORTS, Search


def warm_up(models: Models) -> None:
    view = make_frame(np.zeros((64, 64, 3), np.uint8), None, Setup(image_width_m=0.5)).view
    grain = SceneObject(id="o1", kind="granular", points=np.zeros((1, 2)), radius=0.005)
    objective = Objective([Within("o1", Area(np.array([[0.05, 0.0]]), 0.01), ("o1",))], Table([grain]), view.workspace)
    search = Search(models, objective, Board(), view, EFFORTS[0]._replace(rounds=(2,), quick=False))
    search.choices(np.random.default_rng(0))
    search.landed(np.array([[0.0, 0.0, 0.0, 0.02]]))
