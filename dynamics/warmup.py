"""Compiles the sweep, or loads it from its cache, ahead of the first plan."""

import numpy as np

from keyplan.core.scene import SceneObject
from keyplan.core.setup import Board
from keyplan.dynamics.models import Models
from keyplan.dynamics.predictor import Predictor
from keyplan.dynamics.table import Table


def warm_up(models: Models) -> None:
    grain = SceneObject(id="o1", kind="granular", points=np.zeros((1, 2)), radius=0.005)
    predictor = Predictor(models, Table([grain]), Board())
    predictor.predict(predictor.land(np.array([[0.0, 0.0, 0.0, 0.02]]), 0.005))
