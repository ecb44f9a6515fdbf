"""`keyplan examples`: the prompt library of a data folder, or of a running server."""

from typing import TYPE_CHECKING, Annotated

import typer

from keyplan.cli.serve import DataDir

if TYPE_CHECKING:
    from pathlib import Path

    from keyplan.prompt_library.library import Library

app = typer.Typer(no_args_is_help=True)
Server = Annotated[str | None, typer.Option(metavar="URL", help="Ask this server, in place of a data folder.")]


def _library(data_dir: "Path | None") -> "Library":
    from keyplan.core.paths import default_data_dir
    from keyplan.prompt_library.library import Library

    return Library(data_dir or default_data_dir())


@app.command("list")
def list_examples(server: Server = None, data_dir: DataDir = None) -> None:
    """Show each example's name, whether it ships with keyplan, and its instruction."""
    from keyplan import Client

    for example in Client(server).examples() if server else _library(data_dir).examples():
        instruction = "".join(letter if letter.isprintable() else " " for letter in example.instruction)
        print(f"{example.name:<36} {'shipped' if example.shipped else 'added':<8} {instruction}")


@app.command()
def add(
    plan_id: Annotated[str, typer.Argument(help="A plan that succeeded.")],
    name: Annotated[str | None, typer.Option(help="Made from the instruction unless given.")] = None,
    server: Annotated[str | None, typer.Option(metavar="URL", show_default="http://127.0.0.1:8000")] = None,
) -> None:
    """Keep a plan's picture, instruction and goal as an example, on the server that holds the plan."""
    from keyplan.clients.client import DEFAULT_URL, Client

    print(f"Added {Client(server or DEFAULT_URL).add_example(plan_id, name).name}.")


@app.command()
def remove(name: str, server: Server = None, data_dir: DataDir = None) -> None:
    """Delete an example that was added."""
    from keyplan import Client

    if server:
        Client(server).remove_example(name)
    else:
        _library(data_dir).remove(name)
    print(f"Removed {name}.")
