"""`keyplan adapt`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from keyplan.cli.serve import DataDir
from keyplan.core.errors import KeyplanError

if TYPE_CHECKING:
    from keyplan.service.store.records import Records

app = typer.Typer()


@app.command()
def adapt(
    name: Annotated[str, typer.Argument(help='Episodes select the result with "model": NAME.')],
    episode: Annotated[list[str] | None, typer.Option(help="An episode's id; repeatable. Default: all.")] = None,
    robot: Annotated[str | None, typer.Option(help="Only the episodes posted for this robot.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Fine-tune the dynamics on stored episodes, and keep the result if held-out error falls."""
    from keyplan.dynamics import adaptation
    from keyplan.dynamics.shelf import Shelf
    from keyplan.service.settings import load_settings
    from keyplan.service.store.database import Database
    from keyplan.service.store.records import Records

    settings = load_settings(data_dir)
    records, shelf = Records(Database(settings, create=False)), Shelf(settings.data_dir)
    models, pushes, better = shelf.get(name if shelf.versions(name) else None), defaultdict(list), []
    for episode_id in episode or reversed(list(_episode_ids(records, robot))):
        for kind, push in adaptation.observed_pushes(records.episode(episode_id).steps, models):
            pushes[kind].append(push)
    for kind, seen in pushes.items():
        if len(seen) < adaptation.FEWEST:
            typer.echo(f"{kind}: {len(seen)} pushes are too few; it takes {adaptation.FEWEST}")
            continue
        result = adaptation.adapt(models[kind], seen)
        change = f"{result.before * 1000:.1f} to {result.after * 1000:.1f} mm, {'kept' if result.model else 'not kept'}"
        typer.echo(f"{kind}: {len(seen)} pushes, held-out error {change}")
        better += [result.model] if result.model else []
    if not better:
        raise KeyplanError("not_adapted", "No model was stored. `keyplan robot explore` collects more pushes.")
    typer.echo(f"Stored {shelf.add(name, better)}.")


def _episode_ids(records: "Records", robot: str | None) -> Iterator[str]:
    cursor = None
    while True:
        page = records.episodes(100, cursor)
        yield from (episode.id for episode in page.items if robot in (None, episode.request.robot))
        if not (cursor := page.next):
            return
