"""`keyplan grasp`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keyplan.cli.plan import AsJson, CameraFile, DepthFile, Out, Server, carry_out, picture_path
from keyplan.core.errors import InputError
from keyplan.core.paths import default_data_dir

if TYPE_CHECKING:
    from keyplan.core.wire import GraspResult, GraspTask, HandResult, HandTask, PlanResult

app = typer.Typer()
SHOWN = 3


@app.command()
def grasp(
    file: Annotated[Path, typer.Argument(help="A picture of tools; or with --hand, a PLY, OBJ, STL or GLB in metres.")],
    instruction: Annotated[str, typer.Argument(help='Such as "knock in the nail" or "hand me the knife".')],
    hand: Annotated[bool, typer.Option("--hand", help="For a Shadow Hand. With --depth, FILE is a picture.")] = False,
    depth: DepthFile = None,
    setup: Annotated[Path | None, typer.Option(help="JSON: the camera or scale, and the workspace.")] = None,
    camera: CameraFile = None,
    avoid: Annotated[list[str] | None, typer.Option(help='Not to be touched: "the blade". Repeatable.')] = None,
    opening: Annotated[float | None, typer.Option(help="The gripper's widest, in metres. Default: 0.085.")] = None,
    mass: Annotated[float | None, typer.Option(help="With --hand: kilograms. Default: from the shape.")] = None,
    seed: int = 0,
    server: Server = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Choose the tool for a task and where to grasp it, or pose a hand on a shape; and draw that."""
    from keyplan.clients.calibration_files import load_setup
    from keyplan.core.validation import validate
    from keyplan.core.wire import GraspResult, GraspTask, HandResult, HandTask

    if (opening if hand else mass) is not None:
        raise InputError("invalid_request", "--opening is for the gripper, and --mass for --hand.")
    fields = {"instruction": instruction, "setup": load_setup(setup, camera), "avoid": avoid or [], "seed": seed}
    outs = [picture := picture_path(file, out)]
    task: GraspTask | HandTask
    if hand:
        task = validate(HandTask, fields | {"hand": {}, "mass": mass}, "The request", "invalid_request")
        outs.append(picture.parent / f"{picture.stem}-hand.ply")
        here = partial(_hand, task)
    else:
        gripper = {} if opening is None else {"opening": opening}
        task = validate(GraspTask, fields | {"gripper": gripper}, "The request", "invalid_request")
        here = partial(_gripper, task)
    result = carry_out(task, file, depth, here, server, outs, as_json)
    if isinstance(result, GraspResult) and not as_json:
        typer.echo(f"{_summary(result)}\nPicture: {picture}")
    if isinstance(result, HandResult) and not as_json:
        typer.echo(f"{_hand_summary(result)}\nPicture: {picture}\nHand: {outs[1]}")


def _gripper(task: "GraspTask", picture: bytes, depth: bytes | None) -> "tuple[PlanResult, list[bytes]]":
    from keyplan.core.decode import decode_frame

    decode_frame(picture, depth, task.setup)  # Bad input is refused before the models take seconds to load.
    from keyplan.grasping.planner import plan_grasp

    outcome = plan_grasp(default_data_dir(), task, picture, depth)
    return outcome.result, [outcome.preview]


def _hand(task: "HandTask", file: bytes, depth: bytes | None) -> "tuple[PlanResult, list[bytes]]":
    from keyplan.core.decode import decode_frame
    from keyplan.grasping.hand.reading import read_shape

    task.check_files(shape=depth is None, image=depth is not None, depth=depth is not None)
    source = read_shape(file) if depth is None else decode_frame(file, depth, task.setup)
    from keyplan.grasping.hand.job import plan_hand

    outcome = plan_hand(default_data_dir(), task, source)
    return outcome.result, [outcome.preview, outcome.hand]


def _hand_summary(result: "HandResult") -> str:
    place = ", ".join(f"{row[3]:.3f}" for row in result.pose[:3])
    lines = [
        f"Request, by {result.interpreter}: {result.specification}",
        f"  Holds the {result.part or 'thing'} with {len(result.contacts)} contacts; the palm is at ({place}) m.",
        f"  {'Stable' if result.stable else 'NOT stable'}: held {result.holds} of 6 pulls at {result.mass:.2f} kg.",
    ]
    if result.clearance is not None:
        lines.append(f"  Keeps {result.clearance * 1000:.0f} mm from the {' and the '.join(result.forbidden)}.")
    return "\n".join(lines)


def _summary(result: "GraspResult") -> str:
    names = {thing.id: f"the {thing.name} ({thing.id})" for thing in result.objects}
    lines = [f"Request, by {result.interpreter}: {result.specification}"]
    for use in result.uses:
        task = " ".join(filter(None, (use.action.replace("_", " "), use.target)))
        lines.append(f"  {task}: {names[use.object]} by the {use.part}, suitability {use.suitability:.2f}")
    for number, one in enumerate(result.grasps[:SHOWN], 1):
        place = f"pixel ({one.pixel[0]:.0f}, {one.pixel[1]:.0f}), angle {one.angle:.2f} rad"
        place += f", ({', '.join(f'{row[3]:.3f}' for row in one.pose[:3])}) m" if one.pose else ""
        lines.append(f"  {number}. {names[one.object]} by the {one.part}: {place}, suitability {one.suitability:.2f}")
    return "\n".join(lines)
