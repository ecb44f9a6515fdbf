"""Random strokes that touch something."""

import numpy as np

from keyplan.core.arrays import Floats
from keyplan.dynamics.predictor import Predictor


def random_strokes(predictor: Predictor, rng: np.random.Generator, tries: int) -> Floats:
    """Strokes that land clear and go 2 to 20 cm (log-uniformly) past a point of some object; at most 30 cm in all."""
    points, tool = predictor.table.points, predictor.tool
    aims = points[rng.integers(len(points), size=tries)]
    share = rng.uniform(0, 0.7, (tries, 1))
    aims += share * (points[rng.integers(len(points), size=tries)] - aims) * (rng.random((tries, 1)) < 0.4)
    aims += rng.normal(0, 0.004 + 0.4 * tool.half_width, (tries, 2))
    strokes = np.column_stack([aims, rng.uniform(-np.pi, np.pi, tries), 0.02 * 10 ** rng.random(tries)])
    predictor.land(strokes, rng.uniform(0.005, 0.015))
    strokes = strokes[strokes[:, 3] <= 0.3]
    touching: Floats = strokes[np.abs(predictor.swept(strokes) - points).max(axis=(1, 2)) > 1e-9]
    return touching
