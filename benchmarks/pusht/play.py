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


@dataclass(frozen=True)
class Score:
    success: bool
    steps: int
    pushes: int
    ending: str


def play(client: Client, seed: int, model: str | None) -> Score:
    """A first look, which moves nothing, finds the block's corners; they are then sent to the goal's."""
    game = Game(seed)
    daemon = Daemon(client, game.rig)
    look = daemon.run(explore=True, max_pushes=0)
    blocks = [thing for thing in look.steps[0].observed if thing["kind"] == "t_block"]
    if not blocks:
        return Score(False, 0, 0, "no T was seen")
    corners = blocks[0]["points"]
    targets = [{"from": start, "to": end} for start, end in zip(corners, GOAL.tolist(), strict=True)]
    episode = daemon.run(targets=targets, tolerance=TOLERANCE, max_pushes=60, model=model, seed=seed)
    ending = "out of steps" if game.over else episode.error.detail if episode.error else "judged done"
    return Score(game.success, game.steps, len(episode.steps), "solved" if game.success else ending)


def explore(client: Client, seed: int, pushes: int) -> str:
    """Exploratory pushes for `keyplan adapt`. Gives the episode's id."""
    return Daemon(client, Game(seed, limit=100 * pushes + 1000).rig).run(explore=True, max_pushes=pushes, seed=seed).id
