"""Where a result goes: a summary or JSON on standard output, and files under ``--out``."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chaingraph.cli import terminal
from chaingraph.errors import InputError, listing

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

Force = Annotated[bool, typer.Option("--force", help="Replace what --out already holds.")]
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
    force: Force = False

    def check(self, inputs: Iterable[Path] = (), files: Iterable[str] = _FILES) -> None:
        """Fail before the work is done, not after."""
        if self.out is None:
            return
        nearest = next(path for path in (self.out, *self.out.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"--out needs a folder, and {str(nearest)!r} is a file.")
        present = [self.out / name for name in files if (self.out / name).exists()]
        for path in inputs:
            if path.resolve() in map(Path.resolve, present):
                raise InputError(f"--out would replace the input {str(path)!r}. Use a new folder.")
        if present and not self.force:
            raise InputError(
                f"{str(self.out)!r} already holds {listing(path.name for path in present)}. "
                "Use a new folder, or --force to replace them."
            )

    def show(self, summary: Callable[[], None], document: Callable[[], object]) -> None:
        if self.json:
            typer.echo(json.dumps(document(), indent=2, allow_nan=False))
        else:
            summary()

    def write_tables(self, tables: Mapping[str, "pd.DataFrame"]) -> None:
        if self.out is not None:
            with self._staged(self.out, stale=()) as folder:
                _write_tables(folder, tables)

    def write(
        self,
        result: Any,
        graph: "Graph | None",
        tables: Mapping[str, "pd.DataFrame"],
        label: Any = None,
    ) -> None:
        from chaingraph import progress, save, write_report

        assert self.out is not None
        # Files of an earlier result that this one does not write would pass for its own.
        stale = _FILES if self.force and (self.out / SAVED_NAME).exists() else ()
        with progress.step("Writing the files"), self._staged(self.out, stale) as folder:
            save(result, folder / SAVED_NAME)
            _write_tables(folder, tables)
            if graph is not None:
                _export(folder, graph)
            write_report(result, folder / "report.html", label=label)
        terminal.tell(f"Wrote {self.out / 'report.html'}, with edges.csv and the rest beside it.")

    @contextmanager
    def _staged(self, out: Path, stale: Iterable[str]) -> Iterator[Path]:
        """Yield a folder whose files move into ``out`` only once all of them are written."""
        out.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(prefix="unfinished-", dir=out))
        try:
            yield folder
            names = {file.name for file in folder.iterdir()}
            self.check(files=names)  # another run may have finished meanwhile
            for name in names:
                (folder / name).replace(out / name)
            for name in set(stale) - names:
                (out / name).unlink(missing_ok=True)
        finally:
            if (folder / SAVED_NAME).exists():
                terminal.tell(f"Stopped while writing. The new result is kept in {folder}.")
            else:
                shutil.rmtree(folder)


def _write_tables(folder: Path, tables: Mapping[str, "pd.DataFrame"]) -> None:
    from chaingraph.tables.writing import write_csv

    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv", index=table.index.name is not None)


def _export(folder: Path, graph: "Graph") -> None:
    for format_name, file in _EXPORTS.items():
        with suppress(InputError):  # not every format can hold every graph and name
            (folder / file).write_text(graph.to_text(format_name), encoding="utf-8")
    if len(graph.nodes) <= _MOST_ADJACENCY_NODES:
        _write_tables(folder, {"adjacency": graph.to_adjacency().rename_axis("source")})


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
