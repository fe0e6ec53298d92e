"""Where a result goes: a summary or JSON on standard output, and files under ``--out``."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chaingraph.cli import terminal
from chaingraph.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from chaingraph.graph import Graph

SAVED_NAME = "result.chaingraph"

_EXPORTS = {
    "graphml": "graph.graphml",
    "dot": "graph.dot",
    "dagitty": "graph.dagitty.txt",
    "bnlearn": "graph.bnlearn.txt",
}
_TABLES = ("edges", "models", "parameters", "edge_probabilities", "modules", "path", "adjacency")
_FILES = (SAVED_NAME, "report.html", *_EXPORTS.values(), *(f"{name}.csv" for name in _TABLES))
_MOST_ADJACENCY_NODES = 1000

Model = Annotated[
    Path, typer.Argument(help="The --out folder of a fit, or its saved result.", metavar="MODEL")
]


@dataclass(frozen=True)
class OutputFlags:
    out: Annotated[
        Path | None,
        typer.Option(help="Write edges.csv, the report and the rest here.", metavar="DIR"),
    ] = None
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a summary.")] = False

    def check(self, inputs: Iterable[Path], files: Iterable[str] = _FILES) -> None:
        """Fail before the work is done, not after."""
        if self.out is None:
            return
        nearest = next(path for path in (self.out, *self.out.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"--out needs a folder, and {str(nearest)!r} is a file.")
        written = {(self.out / name).resolve() for name in files}
        for path in inputs:
            if path.resolve() in written:
                raise InputError(
                    f"--out would overwrite the input {str(path)!r}. Use a new folder."
                )

    def show(self, summary: Callable[[], None], document: Callable[[], object]) -> None:
        if self.json:
            typer.echo(json.dumps(document(), indent=2, allow_nan=False))
        else:
            summary()

    def write_tables(self, tables: Mapping[str, "pd.DataFrame"]) -> None:
        from chaingraph.tables.writing import write_csv

        if self.out is not None:
            self.out.mkdir(parents=True, exist_ok=True)
            for name, table in tables.items():
                write_csv(table, self.out / f"{name}.csv", index=table.index.name is not None)

    def write(
        self,
        result: Any,
        graph: "Graph | None",
        tables: Mapping[str, "pd.DataFrame"],
        label: Any = None,
    ) -> None:
        """Save the result first, so that nothing is lost if a later file fails."""
        from chaingraph import progress, save, write_report

        assert self.out is not None
        self.out.mkdir(parents=True, exist_ok=True)
        with progress.step("Writing the files and the report"):
            save(result, self.out / SAVED_NAME)
            self.write_tables(tables)
            if graph is not None:
                self._export(self.out, graph)
            write_report(result, self.out / "report.html", label=label)
        terminal.tell(f"Wrote {self.out / 'report.html'}, with edges.csv and the rest beside it.")

    def _export(self, out: Path, graph: "Graph") -> None:
        for format_name, file in _EXPORTS.items():
            (out / file).unlink(missing_ok=True)
            with suppress(InputError):  # not every format can hold every graph and name
                (out / file).write_text(graph.to_text(format_name), encoding="utf-8")
        if len(graph.nodes) <= _MOST_ADJACENCY_NODES:
            self.write_tables({"adjacency": graph.to_adjacency().rename_axis("source")})


def records(table: "pd.DataFrame") -> list[dict[str, object]]:
    """A table for JSON, with null for a gap."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def load_model(path: Path) -> tuple[Any, Path]:
    """The chain graph in a saved file or in the ``--out`` folder of a fit, and that file."""
    from chaingraph import GaussianChainGraph, load

    file = path / SAVED_NAME if path.is_dir() else path
    model = load(file)
    if not isinstance(model, GaussianChainGraph):
        raise InputError(f"{str(file)!r} holds a {type(model).__name__}, not a fitted chain graph.")
    return model, file
