"""`keyplan grasp`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from keyplan.cli.plan import AsJson, CameraFile, DepthFile, Out, Server, carry_out
from keyplan.core.paths import default_data_dir

if TYPE_CHECKING:
    from keyplan.core.wire import GraspResult, PlanResult

app = typer.Typer()
SHOWN = 3


@app.command()
def grasp(
    image: Annotated[Path, typer.Argument(help="A picture of the tools on a table.")],
    instruction: Annotated[str, typer.Argument(help='Such as "knock in the nail" or "hand me the knife".')],
    depth: DepthFile = None,
    setup: Annotated[Path | None, typer.Option(help="JSON: the camera or scale, and the workspace.")] = None,
    camera: CameraFile = None,
    avoid: Annotated[list[str] | None, typer.Option(help='Not to be touched: "the blade". Repeatable.')] = None,
    opening: Annotated[float | None, typer.Option(help="The gripper's widest, in metres. Default: 0.085.")] = None,
    server: Server = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Choose the tool for a task and where to grasp it, and draw that on the picture."""
    from keyplan.clients.calibration_files import load_setup
    from keyplan.core.validation import validate
    from keyplan.core.wire import GraspResult, GraspTask

    gripper = {} if opening is None else {"opening": opening}
    fields = {"instruction": instruction, "setup": load_setup(setup, camera), "avoid": avoid or [], "gripper": gripper}
    task = validate(GraspTask, fields, "The request", "invalid_request")

    def here(picture: bytes, depths: bytes | None) -> "tuple[PlanResult, bytes]":
        from keyplan.grasping.planner import plan_grasp

        outcome = plan_grasp(default_data_dir(), task, picture, depths)
        return outcome.result, outcome.preview

    result, written = carry_out(task, image, depth, here, server, out, as_json)
    if isinstance(result, GraspResult) and not as_json:
        typer.echo(f"{_summary(result)}\nPicture: {written}")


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
