"""`keyplan train`."""

from pathlib import Path
from typing import Annotated

import typer

from keyplan.core.paths import default_data_dir

app = typer.Typer()


@app.command()
def train(
    material: Annotated[str, typer.Argument(help="rope, cube, granular or t_block; or grasp.")],
    pushes: Annotated[int | None, typer.Option(min=1, help="Default: as many as for the shipped weights.")] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 12,
    held_out: Annotated[int, typer.Option(min=1, help="Pushes to evaluate on.")] = 1000,
    work: Annotated[Path | None, typer.Option(help="For pushes and checkpoints. Default: DATA_DIR/training.")] = None,
    name: Annotated[str, typer.Option(help="Episodes select the result by this name.")] = "trained",
    out: Annotated[Path | None, typer.Option(help="Write the weights to this folder instead.")] = None,
    scenes: Annotated[int | None, typer.Option(min=1, help="For grasp. Default: as for the shipped weights.")] = None,
    triplets: Annotated[Path | None, typer.Option(help="For grasp: a folder of pictures with triplets.csv.")] = None,
) -> None:
    """Collect simulated pushes, train a material's model and evaluate it. Run it again to resume."""
    work = work or default_data_dir() / "training"
    if material == "grasp":
        return _train_grasp(scenes, triplets, work / "grasp", out)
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


def _train_grasp(scenes: int | None, triplets: Path | None, work: Path, out: Path | None) -> None:
    from keyplan.grasping.corpus import SCENES, collect
    from keyplan.grasping.knowledge import shipped_knowledge
    from keyplan.grasping.network import SHIPPED, own_weights
    from keyplan.grasping.own_triplets import read_triplets, with_own
    from keyplan.grasping.training import train

    knowledge, own = read_triplets(triplets, shipped_knowledge()) if triplets else (shipped_knowledge(), None)
    corpus = collect(scenes or SCENES, work, typer.echo)
    model = train(knowledge, with_own(corpus, own) if own else corpus, report=typer.echo)
    typer.echo(f"wrote {model.save(out / SHIPPED.name if out else own_weights(default_data_dir()))}")
