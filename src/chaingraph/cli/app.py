"""The ``chaingraph`` command and its subcommands."""

import gc
import os
import sys
from typing import Annotated

import typer

from chaingraph.cli import (
    demo,
    effect,
    fit,
    mediators,
    orient,
    predict,
    query,
    search,
    simulate,
    stability,
)
from chaingraph.cli.command import command
from chaingraph.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"chaingraph {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn from data which variables depend directly on which. Start with: chaingraph demo"""
    gc.set_threshold(100_000)  # or it walks through all the names of a genome, again and again
    if sys.argv[1:2] == ["demo"]:
        # Its tables are so small that the kernels run sooner as plain Python than they compile.
        # The setting lasts for the process, which must therefore be this one command.
        os.environ.setdefault("NUMBA_DISABLE_JIT", "1")


for function in (
    search.search,
    query.query,
    effect.effect,
    fit.fit,
    predict.predict,
    stability.stability,
    mediators.mediators,
    orient.orient,
    simulate.simulate,
    demo.demo,
):
    app.command()(command(function))
