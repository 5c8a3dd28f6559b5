"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Budget = Annotated[int | None, typer.Option(help="The most tokens in a request.")]
ModelName = Annotated[str | None, typer.Option(help="A Claude model, or openai:NAME.")]
Folders = Annotated[
    list[Path] | None,
    typer.Option("--folder", exists=True, file_okay=False, help="Allow the file tools here. Can be repeated."),
]
