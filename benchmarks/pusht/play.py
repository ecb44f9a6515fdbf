"""Episodes of gym-pusht through a server and the daemon."""

from dataclasses import dataclass

import numpy as np

from keyplan.benchmarks.pusht.rig import Game, to_world
from keyplan.clients.client import Client
from keyplan.clients.daemon import Daemon
from keyplan.core.polygons import rotation

TEE = np.array([[-15, 120], [15, 120], [15, 30], [60, 30], [60, 0], [-60, 0], [-60, 30], [-15, 30]])
GOAL = to_world(TEE @ rotation(np.pi / 4) + 256)
"""The task's fixed goal, as a T's corners in the order that perception gives them."""
TOLERANCE = 0.0008
ATTEMPTS = 3


@dataclass(frozen=True)
class Score:
    success: bool
    steps: int
    pushes: int
    ending: str


def play(client: Client, seed: int, model: str | None) -> Score:
    """A look, which moves nothing, finds the block's corners, and an episode sends them to the goal's.

    If that episode ends while the environment's goes on, another starts from a new look.
    """
    game, pushes = Game(seed), 0
    daemon = Daemon(client, game.rig)
    for attempt in range(ATTEMPTS):
        look = daemon.run(explore=True, max_pushes=0)
        blocks = [thing["points"] for thing in look.steps[0].observed if thing["kind"] == "t_block"]
        if not blocks:
            return Score(False, game.steps, pushes, "no T was seen")
        targets = [{"from": start, "to": end} for start, end in zip(blocks[0], GOAL.tolist(), strict=True)]
        episode = daemon.run(targets=targets, tolerance=TOLERANCE, max_pushes=60, model=model, seed=seed + attempt)
        pushes += sum(step.push is not None for step in episode.steps)
        if game.over:
            return Score(game.success, game.steps, pushes, "solved" if game.success else "out of steps")
    return Score(False, game.steps, pushes, episode.error.detail if episode.error else "judged done")


def explore(client: Client, seed: int, pushes: int) -> str:
    """Exploratory pushes for `keyplan adapt`. Gives the episode's id."""
    return Daemon(client, Game(seed, limit=100 * pushes + 1000).rig).run(explore=True, max_pushes=pushes, seed=seed).id
