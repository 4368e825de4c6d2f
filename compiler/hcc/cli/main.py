"""The `hcc` command."""

import importlib
import sys

import typer

from hcc.cli.console import err
from hcc.errors import HccError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def hcc() -> None:
    """Train a hierarchy of linear classifiers, and compile it to standalone C that fits a flash budget."""


for name in ("train", "compile", "inspect", "verify", "predict", "flash", "targets"):
    try:
        app.command(name)(importlib.import_module(f"hcc.cli.{name}").command)
    except ModuleNotFoundError:
        continue


def main() -> None:
    try:
        app()
    except HccError as error:
        err.print(f"error: {error}", style="red", soft_wrap=True)
        sys.exit(error.exit_status)
