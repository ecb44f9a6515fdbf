"""`keyplan train`."""

from pathlib import Path
from typing import Annotated

import typer

from keyplan.core.paths import default_data_dir

app = typer.Typer()


@app.command()
def train(
    material: Annotated[str, typer.Argument(help="rope, cube, granular or t_block; or grasp, or hand.")],
    pushes: Annotated[int | None, typer.Option(min=1, help="Default: as many as for the shipped weights.")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 12,
    held_out: Annotated[int, typer.Option(min=1, help="Pushes to evaluate on.")] = 1000,
    work: Annotated[Path | None, typer.Option(help="For pushes and checkpoints. Default: DATA_DIR/training.")] = None,
    name: Annotated[str, typer.Option(help="Episodes select the result by this name.")] = "trained",
    out: Annotated[Path | None, typer.Option(help="Write the weights to this folder instead.")] = None,
    scenes: Annotated[int | None, typer.Option(min=1, help="For grasp. Default: as for the shipped weights.")] = None,
    triplets: Annotated[Path | None, typer.Option(help="For grasp: a folder of pictures with triplets.csv.")] = None,
    share: Annotated[float, typer.Option(min=1e-4, help="For hand: of the shipped weights' tools and steps.")] = 1.0,
) -> None:
    """Make simulated data, and train a material's model or a grasp model on it. Run it again to resume."""
    work = work or default_data_dir() / "training"
    if material == "grasp":
        from keyplan.grasping.recipe import train_grasp

        return train_grasp(scenes, triplets, work / "grasp", out, typer.echo)
    if material == "hand":
        from keyplan.grasping.hand.models import own_folder
        from keyplan.grasping.hand.recipe import train_hand

        return train_hand(work / "hand", out or own_folder(default_data_dir()), share, typer.echo)
    from keyplan.dynamics.materials import material_named
    from keyplan.dynamics.recipe import train_material
    from keyplan.dynamics.shelf import Shelf

    chosen = material_named(material)
    folder = work / chosen.kind
    model, errors = train_material(chosen, pushes or chosen.pushes, held_out, epochs, folder, typer.echo)
    typer.echo(
        f"held-out error: no motion {errors.no_motion * 1000:.1f} mm, sweep {errors.sweep * 1000:.1f} mm, "
        f"model {errors.model * 1000:.1f} mm"
    )
    typer.echo(f"wrote {model.save(out) if out else Shelf(default_data_dir()).add(name, [model])}")
