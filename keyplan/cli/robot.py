"""`keyplan robot`: setting a robot up, and running its daemon."""

import json
import logging
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from keyplan.core.errors import InputError, KeyplanError

if TYPE_CHECKING:
    from keyplan.clients.daemon import Daemon
    from keyplan.clients.settings import RobotFile
    from keyplan.core.wire import Episode, Step

app = typer.Typer(no_args_is_help=True)
File = Annotated[Path, typer.Argument(help="The robot's settings.")]
Avoid = Annotated[list[str] | None, typer.Option(help="Something not to touch; repeatable.")]
DEFAULT_FILE = Path("robot.toml")


@app.command()
def init(
    file: File = DEFAULT_FILE,
    arm: Literal["simulator", "xarm", "ur"] = "simulator",
    camera: Annotated[Literal["realsense", "webcam"], typer.Option(help="For a real arm.")] = "realsense",
) -> None:
    """Write a commented settings file."""
    from keyplan.clients.template import template

    name = re.sub(r"[^A-Za-z0-9]+", "-", file.stem).strip("-")[:64] or "robot"
    with _writing(file), file.open("x", encoding="utf-8") as settings:
        settings.write(template(name, arm, camera))
    typer.echo(f"Wrote {file}." + ("" if arm == "simulator" else ' Fill in the lines that end in "= ?".'))


@app.command()
def run(
    file: File,
    instruction: str,
    max_pushes: int = 20,
    avoid: Avoid = None,
    model: Annotated[str | None, typer.Option(help="Dynamics from `keyplan adapt`: NAME or NAME@VERSION.")] = None,
    seed: int = 0,
) -> None:
    """Carry out one instruction."""
    with _daemon(_read(file)) as daemon:
        _conclude(daemon.run(instruction, avoid=avoid or (), max_pushes=max_pushes, model=model, seed=seed))


@app.command()
def explore(file: File = DEFAULT_FILE, pushes: int = 100, avoid: Avoid = None, seed: int = 0) -> None:
    """Push what is on the table about, for `keyplan adapt` to learn from."""
    with _daemon(_read(file)) as daemon:
        _conclude(daemon.run(explore=True, avoid=avoid or (), max_pushes=pushes, seed=seed))


@app.command()
def serve(file: File = DEFAULT_FILE) -> None:
    """Stay up, and carry out the episodes that are posted for this robot."""
    robot = _read(file)
    with _daemon(robot) as daemon:
        typer.echo(f"{robot.settings.name} is waiting for episodes{', as a dry run' if daemon.dry_run else ''}.")
        daemon.serve(robot.settings.name)


@app.command()
def check(file: File = DEFAULT_FILE, picture: Path | None = None) -> None:
    """Test the camera, the arm and the server without moving, and draw the workspace on a frame."""
    from keyplan.clients.check import check_robot

    picture = (picture or file.with_name(f"{file.stem}-workspace")).with_suffix(".png")
    with _writing(picture):
        findings = check_robot(_read(file), picture)
    for finding in findings:
        typer.echo(f"{finding.part:7}{'ok' if finding.passed else 'FAILED':7}{finding.detail}")
    raise typer.Exit(not all(finding.passed for finding in findings))


@app.command()
def board(output: Path = Path("board.pdf")) -> None:
    """Write the calibration board as a page to print."""
    from keyplan.clients.charuco import save_board

    with _writing(output):
        save_board(output)
    typer.echo(f"Wrote {output}. Print it at 100%, and tape it flat in the middle of the workspace.")


@app.command()
def calibrate(file: File = DEFAULT_FILE) -> None:
    """Find the camera's pose: it sees the printed board, and you jog the tool to five of its corners."""
    import numpy as np

    from keyplan.clients import calibrate as calibration
    from keyplan.clients.charuco import find_board
    from keyplan.clients.check import draw_corners

    robot, picture = _read(file), file.with_name(f"{file.stem}-corners.png")
    if robot.settings.table_z is None:
        raise InputError("invalid_settings", "A [rig] brings its own calibration; there is nothing to find.")
    with robot.exclusive(), robot.camera() as camera, robot.arm() as arm:
        rgb = camera.capture().rgb
        sighting = find_board(rgb, robot.lens(camera))
        with _writing(picture):
            draw_corners(rgb, sighting.pixels).save(picture)
        typer.echo(f"{picture} numbers the corners. Touch each with the middle of the tool's tip, pointing down.")
        touches = []
        for number in range(1, len(sighting.pixels) + 1):
            typer.prompt(f"Jog the tool to corner {number}, then press Enter", default="", show_default=False)
            touches.append(calibration.tip_of(arm, robot.tool_length))
    fit = calibration.calibrate(sighting, np.array(touches), robot.settings.table_z)
    residuals = (fit.residuals_m * 1000).round(1).tolist()
    with _writing(robot.pose_file):
        stored = {"camera_to_world": fit.camera_to_world.round(6).tolist(), "residuals_mm": residuals}
        robot.pose_file.write_text(json.dumps(stored) + "\n", encoding="utf-8")
    typer.echo(f"Residuals: {', '.join(map(str, residuals))} mm. The board is printed at {fit.print_scale:.1%}.")
    typer.echo(f"Wrote {robot.pose_file}. Remove the board, and run `keyplan robot check {file}`.")


@app.command()
def clear(file: File = DEFAULT_FILE) -> None:
    """Clear a held fault, once you have looked at the arm and the table."""
    robot = _read(file)
    held = robot.latch.held
    with robot.arm() as arm:
        arm.clear_fault()
        if fault := arm.fault():
            raise KeyplanError("fault_held", f"The arm still reports: {fault}. Remove the cause, and try again.")
    robot.latch.clear()
    typer.echo(f"Cleared the fault at {held}" if held else "No fault was held.")


def _read(file: Path) -> "RobotFile":
    from keyplan.clients.settings import RobotFile

    return RobotFile.read(file)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError("unwritable_file", f"{path} cannot be written: {error.strerror}. Name another.") from None


@contextmanager
def _daemon(robot: "RobotFile") -> Iterator["Daemon"]:
    from keyplan.clients.client import Client
    from keyplan.clients.daemon import Daemon

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("keyplan").setLevel(logging.INFO)
    with robot.exclusive(), Client(robot.settings.server) as client, robot.connected() as rig, _stop_signal() as stop:
        yield Daemon(client, rig, robot.settings.motion, stop, lambda step, _: _report(step), robot.latch)


@contextmanager
def _stop_signal() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM and a closed terminal ask the daemon to stop; a second signal interrupts it outright."""
    stop = threading.Event()

    def ask(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Under nohup, SIGHUP is ignored on purpose.
    before = {n: signal.signal(n, ask) for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _conclude(episode: "Episode") -> None:
    typer.echo(f"Episode {episode.id} {episode.status}.")
    if episode.error:
        raise KeyplanError(episode.error.code, episode.error.detail)


def _report(step: "Step") -> None:
    push = step.push
    where = ""
    if push and push.start and push.end:
        where = " from ({:.3f}, {:.3f}) to ({:.3f}, {:.3f})".format(*push.start, *push.end)
    typer.echo(f"Step {step.step}: {step.status}{where}")
