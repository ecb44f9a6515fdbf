"""`keyplan plan`."""

import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keyplan.core.errors import InputError, KeyplanError, PlanError
from keyplan.core.loading import uncollected
from keyplan.core.paths import default_data_dir

if TYPE_CHECKING:
    from keyplan.core.wire import Plan, PlanResult, Task

app = typer.Typer()
DepthFile = Annotated[Path | None, typer.Option(help="16-bit PNG or TIFF, or .npy.")]
CameraFile = Annotated[Path | None, typer.Option(help="Calibration as ROS YAML, OpenCV YAML or Open3D JSON.")]
Server = Annotated[str | None, typer.Option(help="Plan on the server at this URL, not in this process.")]
Out = Annotated[Path | None, typer.Option(help="For the plan's picture. Default: keyplan-IMAGE.png, here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the plan as the HTTP API gives it.")]
Planner = Callable[[bytes, bytes | None], "tuple[PlanResult, list[bytes]]"]
"""From a picture and its depth to a result and its files: the preview, and then any hand."""


@app.command()
def plan(
    image: Annotated[Path, typer.Argument(help="A picture of the table.")],
    instruction: Annotated[str, typer.Argument(help='Such as "collect the coffee beans into the square".')],
    depth: DepthFile = None,
    setup: Annotated[Path | None, typer.Option(help="JSON: the camera or scale, workspace and tool.")] = None,
    camera: CameraFile = None,
    avoid: Annotated[list[str] | None, typer.Option(help='Not to be touched: "the blue cube". Repeatable.')] = None,
    seed: int = 0,
    server: Server = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Plan the pushes that carry out an instruction, and draw them on the picture."""
    from keyplan.clients.calibration_files import load_setup
    from keyplan.core.decode import decode_frame
    from keyplan.core.validation import validate
    from keyplan.core.wire import Task

    fields = {"instruction": instruction, "setup": load_setup(setup, camera), "seed": seed, "avoid": avoid or []}
    task = validate(Task, fields, "The request", "invalid_request")

    def here(picture: bytes, depths: bytes | None) -> "tuple[PlanResult, list[bytes]]":
        decode_frame(picture, depths, task.setup)  # Bad input is refused before the models take seconds to load.
        from keyplan.planners.pipeline import Pipeline

        outcome = Pipeline(default_data_dir()).plan(task, picture, depths)
        return outcome.result, [outcome.preview]

    out = picture_path(image, out)
    result = carry_out(task, image, depth, here, server, [out], as_json)
    if result and not as_json:
        typer.echo(f"{_summary(result)}\nPicture: {out}")


def picture_path(source: Path, out: Path | None) -> Path:
    return out or Path(f"keyplan-{source.stem}.png")


def carry_out(
    task: "Task", image: Path, depth: Path | None, here: Planner, server: str | None, outs: list[Path], as_json: bool
) -> "PlanResult | None":
    """Plans on the server or else `here`, and writes the plan's files to `outs`. A plan that fails raises its error."""
    from keyplan.clients.uploads import read_file

    sent = read_file(image), read_file(depth) if depth else None
    for out in outs:
        if not out.parent.is_dir() or out.is_dir() or any(p and out.resolve() == p.resolve() for p in (image, depth)):
            raise InputError("invalid_output", f"{out} is a folder, is in none, or is an input; give another --out.")
    made, files = _on_server(server, task, *sent) if server else _here(here, task, *sent)
    if as_json:
        typer.echo(made.model_dump_json(indent=2))
    if made.error:
        raise KeyplanError(made.error.code, made.error.detail)
    for out, content in zip(outs, files, strict=True):
        out.write_bytes(content)
    return made.result


def _on_server(url: str, task: "Task", image: bytes, depth: bytes | None) -> "tuple[Plan, list[bytes]]":
    from keyplan.clients.client import Client

    with Client(url) as client:
        made = client.wait_for_plan(client.submit_plan(task, image, depth).id)
        wanted = ((client.preview, made.result), (client.hand_mesh, made.hand))
        return made, [fetch(made.id) for fetch, exists in wanted if exists]


def _here(planner: Planner, task: "Task", image: bytes, depth: bytes | None) -> "tuple[Plan, list[bytes]]":
    from keyplan.core.wire import Failure, Plan

    made = Plan(id=uuid.uuid4().hex, status="failed", instruction=task.instruction, created_at=datetime.now(UTC))
    try:
        with uncollected():
            made.result, files = planner(image, depth)
    except PlanError as error:
        made.error = Failure(code=error.code, detail=error.detail)
        return made, []
    made.status = "succeeded"
    return made, files


def _summary(result: "PlanResult") -> str:
    lines = [f"Goal, by {result.interpreter}:", *(f"  {line}" for line in result.specification.splitlines())]
    if not result.pushes:
        return "\n".join([*lines, "It holds already: no push is needed."])
    lines.append(f"Pushes with a {result.tool.kind}, in {'metres' if result.pushes[0].start else 'pixels'}:")
    for number, push in enumerate(result.pushes, 1):
        ends = (push.start or push.start_pixel, push.end or push.end_pixel)
        digits = 3 if push.start else 0
        lines.append(f"  {number:2}. " + " to ".join(f"({x:.{digits}f}, {y:.{digits}f})" for x, y in ends))
    return "\n".join(lines)
