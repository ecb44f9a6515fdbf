"""The robot's side of the closed loop: look, ask, push, withdraw.

A push runs only as the direct answer to the frame just sent. After any doubt (a lost link, a repeated answer, a
restart on either side) that answer is dropped and the next step is sent with a fresh frame, so no push runs twice.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from keyplan.clients.client import UNFINISHED, Client, Targets
from keyplan.clients.faults import FaultLatch
from keyplan.clients.hardware import Capture, HardwareError, Rig
from keyplan.clients.link import LinkError, back_off
from keyplan.clients.mover import Mover, Stopped
from keyplan.clients.strokes import Leg, Motion, Routes
from keyplan.core.decode import robot_view
from keyplan.core.errors import InputError, KeyplanError
from keyplan.core.setup import Setup
from keyplan.core.validation import validate
from keyplan.core.wire import Episode, EpisodeRequest, Step

log = logging.getLogger(__name__)
POLL_S = 2.0
"""The longest that the server holds a request, and so the longest that an idle daemon takes to stop."""
CAMERA_PATIENCE_S = 3.0
LINK_PATIENCE_S = 300.0


class Daemon:
    """Drives a rig whose camera and arm are connected. Setting `stop`, from any thread, halts the arm and the loop.

    `on_step` sees each decided step and its frame, before the push is made.
    """

    def __init__(
        self,
        client: Client,
        rig: Rig,
        motion: Motion | None = None,
        stop: threading.Event | None = None,
        on_step: Callable[[Step, Capture], None] = lambda _step, _capture: None,
        latch: FaultLatch | None = None,
    ) -> None:
        robot_view(rig.setup)
        self._client, self._rig, self._on_step = client, rig, on_step
        self._motion, self._stop, self._latch = motion or Motion(), stop or threading.Event(), latch or FaultLatch()
        self._routes = Routes(rig, self._motion)
        self._mover = Mover(rig.arm, self._motion.tolerance, self._latch, self._stop)
        self.dry_run = not (self._motion.enabled or rig.arm.simulated)

    def run(
        self,
        instruction: str | None = None,
        *,
        targets: Targets | None = None,
        avoid: Sequence[str] = (),
        **options: object,
    ) -> Episode:
        """Starts an episode and carries it out. `options` are further fields of EpisodeRequest."""
        self._latch.check()
        fields = {"instruction": instruction, "targets": targets, "avoid": avoid, "setup": self._rig.setup} | options
        request = validate(EpisodeRequest, fields, "The task", "invalid_request")
        return self.carry_out(self._client.start_episode(request).id)

    def serve(self, name: str) -> None:
        """Carries out the episodes that are posted for this robot, one at a time, until `stop` is set."""
        delays = back_off()
        with suppress(Stopped):
            while not self._stop.is_set():
                try:
                    if episode_id := self._client.register_robot(name, self._rig.setup, POLL_S).episode:
                        self._serve_one(episode_id)
                    delays = back_off()
                except KeyplanError as error:
                    if isinstance(error, Stopped) or (isinstance(error, InputError) and error.status < 500):
                        raise
                    self._wait_out(error, delays)

    def carry_out(self, episode_id: str) -> Episode:
        """Returns the episode once it has ended. If the daemon had to end it, it is `cancelled`, with the cause."""
        try:
            self._loop(episode_id)
        except KeyplanError as error:
            try:
                return self._client.cancel_episode(episode_id, f"{error.code}: {error.detail}")
            except KeyplanError:
                raise error from None
        except BaseException as error:
            with suppress(KeyplanError):
                self._client.cancel_episode(episode_id, f"stopped: The daemon ended with {type(error).__name__}.")
            raise
        return self._client.get_episode(episode_id)

    def _serve_one(self, episode_id: str) -> None:
        log.info("Episode %s begins.", episode_id)
        try:
            episode = self.carry_out(episode_id)
        except InputError as error:
            if error.status != 404:
                raise
            log.info("Episode %s was deleted.", episode_id)
        else:
            log.info("Episode %s %s. %s", episode_id, episode.status, episode.error.detail if episode.error else "")

    def _loop(self, episode_id: str) -> None:
        n = self._resume(episode_id, 0)
        if n is not None and not self.dry_run:
            for leg in self._routes.withdrawal(self._mover.take_over()):
                self._mover.go(leg)
        delays = back_off()
        while n is not None:
            capture = self._fresh_frame()
            try:
                step = self._ask(episode_id, n, capture)
            except LinkError as error:
                self._wait_out(error, delays)
                n = self._resume(episode_id, n)
                continue
            delays = back_off()
            self._on_step(step, capture)
            if step.status != "push":
                return
            self._push(episode_id, step, capture)
            n += 1

    def _resume(self, episode_id: str, earliest: int) -> int | None:
        """Waits until the server can take a frame, and gives that frame's step; None if the episode has ended."""
        deadline, delays = time.monotonic() + LINK_PATIENCE_S, back_off()
        while True:
            try:
                episode = self._client.get_episode(episode_id, steps=False, retry=False)
                if episode.status not in UNFINISHED:
                    return None
                _check_same_robot(episode.request.setup, self._rig.setup)
                if (n := episode.next_step) < earliest:
                    raise KeyplanError("bad_answer", f"The server asks again for step {n}, which is already done.")
                if self._client.ready() and (n == 0 or self._decided(episode_id, n - 1).status == "push"):
                    return n
                self._pause(0.2)
            except LinkError as error:
                if time.monotonic() > deadline:
                    raise
                self._wait_out(error, delays)

    def _ask(self, episode_id: str, n: int, capture: Capture) -> Step:
        try:
            step = self._client.send_step(episode_id, n, capture.rgb, capture.depth, POLL_S)
        except InputError as error:
            raise LinkError(error.code, error.detail) if error.status == 409 else error from None
        if step.status == "planning":
            step = self._decided(episode_id, n)
        if step.step != n:
            raise LinkError("bad_answer", f"Step {n} was answered as step {step.step}.")
        return step

    def _decided(self, episode_id: str, n: int) -> Step:
        while (step := self._client.get_step(episode_id, n, POLL_S)).status == "planning":
            self._pause(0)
        return step

    def _fresh_frame(self) -> Capture:
        """A frame exposed from now on, and so after the arm has withdrawn."""
        self._pause(0)
        at_rest = time.monotonic()
        while not (capture := self._rig.camera.capture()).taken_at >= at_rest:
            if time.monotonic() > at_rest + CAMERA_PATIENCE_S:
                raise HardwareError("The camera gives only frames from before the arm withdrew; it has stalled.")
            self._pause(0.005)
        return capture

    def _push(self, episode_id: str, step: Step, capture: Capture) -> None:
        travel, *rest = legs = self._routes.stroke(step.push)
        if self.dry_run:
            raise _dry_run(legs)
        if (age := time.monotonic() - capture.taken_at) > self._motion.max_frame_age:
            log.warning("Step %d's frame is %.0f s old, so its push is dropped for a fresh look.", step.step, age)
            return
        self._mover.go(travel)
        for leg in rest[-1:] if self._was_ended(episode_id) else rest:
            self._mover.go(leg)

    def _was_ended(self, episode_id: str) -> bool:
        """A last look before the tool comes down. Silence counts, since it may hide a person's cancel."""
        try:
            return self._client.get_episode(episode_id, steps=False, retry=False).status not in UNFINISHED
        except KeyplanError:
            return True

    def _wait_out(self, error: KeyplanError, delays: Iterator[float]) -> None:
        if error.code != "episode_ended":
            log.warning("%s Trying again.", error.detail)
            self._pause(max(next(delays), min(error.retry_after, 30) if isinstance(error, LinkError) else 0))

    def _pause(self, seconds: float) -> None:
        # Event.wait takes a lock, which would deadlock a signal handler that sets the event.
        end = time.monotonic() + seconds
        while not self._stop.is_set():
            if time.monotonic() >= end:
                return
            time.sleep(min(seconds, 0.02))
        raise Stopped("while the arm was at rest")


def _check_same_robot(planned: Setup, mounted: Setup) -> None:
    """An episode may narrow the workspace; all else must be this robot's."""
    if planned.tool != mounted.tool:
        raise KeyplanError(
            "wrong_tool", f"The episode is planned for the tool [{planned.tool}], but [{mounted.tool}] is mounted."
        )
    if (planned.camera, planned.table_z) != (mounted.camera, mounted.table_z):
        raise KeyplanError("wrong_setup", "The episode's camera or table_z is not this robot's; leave its setup out.")


def _dry_run(legs: list[Leg]) -> KeyplanError:
    moves = "; ".join(map(str, legs))
    return KeyplanError(
        "dry_run", f"Nothing moved. With `enabled = true` under [motion], the arm's flange would {moves}."
    )
