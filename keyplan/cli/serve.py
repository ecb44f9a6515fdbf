"""`keyplan serve` and `keyplan prune`."""

import re
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from keyplan.core.loading import uncollected

app = typer.Typer()
DataDir = Annotated[
    Path | None, typer.Option(help="Where plans and episodes are kept.", show_default="KEYPLAN_DATA_DIR or ~/.keyplan")
]
_UNIT_SECONDS = {"s": 1, "h": 3600, "d": 86400, "w": 7 * 86400}


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Beyond loopback, KEYPLAN_API_KEY must be set.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Run the planning service and its web console."""
    with uncollected():
        from keyplan.service import server
        from keyplan.service.settings import load_settings

    server.serve(load_settings(data_dir), host, port)


def _seconds(age: str) -> float:
    """There is no "m", which some would mean as months and others as minutes."""
    if not (parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|seconds?|h|hours?|d|days?|w|weeks?)", age.strip().lower())):
        raise typer.BadParameter("give a number with s, h, d or w, such as 30d")
    return float(parts[1]) * _UNIT_SECONDS[parts[2][0]]


@app.command()
def prune(
    older_than: Annotated[float, typer.Option(parser=_seconds, metavar="AGE", help="Such as 12h, 30d or 8w.")],
    data_dir: DataDir = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
) -> None:
    """Delete the plans and episodes that ended longer ago than AGE. The server may stay up."""
    from keyplan.service.settings import load_settings
    from keyplan.service.store.database import Database
    from keyplan.service.store.records import Records

    records = Records(Database(load_settings(data_dir), create=False))
    old = records.ended_before(time.time() - older_than)
    for kind, task_id in () if dry_run else old:
        records.delete(kind, task_id)
    counts = Counter(kind for kind, _ in old)
    print(f"{'Would delete' if dry_run else 'Deleted'} plans: {counts['plan']}, episodes: {counts['episode']}.")
