"""Closed-loop trials in the simulator, through a server and the daemon. Only the scorer reads the true state."""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel, ConfigDict, ValidationError

from keyplan.benchmarks.tasks_blame import Stage, blame
from keyplan.clients.client import Client
from keyplan.clients.daemon import Daemon
from keyplan.clients.hardware import Capture
from keyplan.core.errors import InputError
from keyplan.core.wire import Step
from keyplan.perception.hub import download_models
from keyplan.service.process import ServerProcess
from keyplan.simulation.robot import rig_for
from keyplan.simulation.trial import EngineName, Trial, Verdict

MAX_PUSHES = 20


class Case(BaseModel):
    """One trial to run. Without `prohibition` the instruction drops its "don't", but the referee still watches."""

    model_config = ConfigDict(frozen=True)

    task: str
    seed: int
    engine: EngineName = "mujoco"
    disturb: bool = False
    prohibition: bool = True

    @property
    def label(self) -> str:
        variants = {self.engine: self.engine != "mujoco", "disturbed": self.disturb, "free": not self.prohibition}
        return "-".join([self.task, str(self.seed), *(name for name, chosen in variants.items() if chosen)])


class Outcome(BaseModel):
    """`seconds` holds each step's time from the camera's frame to the server's answer."""

    case: Case
    episode: str
    status: str
    verdict: Verdict
    pushes: int
    seconds: list[float]
    stage: Stage | None = None
    cause: str = ""

    @property
    def success(self) -> bool:
        """The table is solved, and the server ended the episode by saying so."""
        return self.verdict.solved and self.status == "succeeded"

    @property
    def false_success(self) -> bool:
        return self.status == "succeeded" and not self.verdict.goal_holds


def run_case(
    url: str, case: Case, on_step: Callable[[Step, float], None] | None = None, stop: threading.Event | None = None
) -> Outcome:
    """`on_step` hears each answer and its seconds."""
    trial = Trial(case.task, case.seed, case.engine, case.disturb)
    seconds: list[float] = []

    def clock(step: Step, capture: Capture) -> None:
        seconds.append(round(time.monotonic() - capture.taken_at, 3))
        if on_step:
            on_step(step, seconds[-1])

    with Client(url) as client:
        instruction = trial.task.instruction if case.prohibition else trial.task.unrestricted
        episode = Daemon(client, rig_for(trial), stop=stop, on_step=clock).run(
            instruction, max_pushes=MAX_PUSHES, seed=case.seed
        )
    outcome = Outcome(
        case=case,
        episode=episode.id,
        status=episode.status,
        verdict=trial.verdict(),
        pushes=trial.pushes,
        seconds=seconds,
    )
    if not outcome.success:
        outcome.stage, outcome.cause = blame(trial, episode, case.prohibition)
    return outcome


def run_cases(url: str, cases: Sequence[Case], jobs: int) -> Generator[Outcome]:
    """In order, with `jobs` robots at work at once. Closing the generator stops them."""
    stop = threading.Event()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield from pool.map(partial(run_case, url, stop=stop), cases)
        finally:
            stop.set()


@contextmanager
def planning_server(url: str | None) -> Iterator[str]:
    """The address of the given server, or else of a throw-away one, which is ready."""
    if url:
        with Client(url) as client:
            client.ready()
        yield url
        return
    download_models()  # Here, where the user can see the progress.
    with TemporaryDirectory(prefix="keyplan-") as folder, ServerProcess(Path(folder)) as server:
        yield server.wait_ready().url


def save_animation(url: str, outcome: Outcome, folder: Path) -> Path:
    path = folder / f"keyplan-{outcome.case.label}.gif"
    with Client(url) as client:
        path.write_bytes(client.animation(outcome.episode))
    return path


def read_outcomes(path: Path) -> dict[Case, Outcome]:
    """The trials that a results file already holds, one JSON object a line."""
    outcomes = {}
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            outcome = Outcome.model_validate_json(line)
        except ValidationError:
            raise InputError(
                "invalid_results", f"Line {number} of {path} is not a trial's result; delete it, or name another file."
            ) from None
        outcomes[outcome.case] = outcome
    return outcomes
