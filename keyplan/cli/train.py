"""`keyplan train`."""

from pathlib import Path
from typing import Annotated

import typer

from keyplan.core.paths import default_data_dir

app = typer.Typer()


@app.command()
def train(
    material: Annotated[str, typer.Argument(help="rope, cube, granular or t_block.")],
    pushes: Annotated[int | None, typer.Option(min=1, help="Default: as many as for the shipped weights.")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 12,
    held_out: Annotated[int, typer.Option(min=1, help="Pushes to evaluate on.")] = 1000,
    work: Annotated[Path | None, typer.Option(help="For pushes and checkpoints. Default: DATA_DIR/training.")] = None,
    name: Annotated[str, typer.Option(help="Episodes select the result by this name.")] = "trained",
    out: Annotated[Path | None, typer.Option(help="Write the weights to this folder instead.")] = None,
) -> None:
    """Collect simulated pushes, train a material's model and evaluate it. Run it again to resume."""
    from keyplan.dynamics.materials import material_named
    from keyplan.dynamics.recipe import train_material
    from keyplan.dynamics.shelf import Shelf

    chosen = material_named(material)
    folder = (work or default_data_dir() / "training") / chosen.kind
    model, errors = train_material(chosen, pushes or chosen.pushes, held_out, epochs, folder, typer.echo)
    typer.echo(
        f"held-out error: no motion {errors.no_motion * 1000:.1f} mm, sweep {errors.sweep * 1000:.1f} mm, "
        f"model {errors.model * 1000:.1f} mm"
    )
    typer.echo(f"wrote {model.save(out) if out else Shelf(default_data_dir()).add(name, [model])}")
