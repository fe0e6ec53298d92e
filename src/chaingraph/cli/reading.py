"""The files that a subcommand is given, and the flags that override how they are read."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from chaingraph.cli import values
from chaingraph.cli.flags import Texts, flag
from chaingraph.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

_PANEL = "Reading (all guessed; with layers, LAYER:VALUE applies to one file)"
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")


@dataclass(frozen=True)
class ReadingFlags:
    delimiter: Annotated[Texts, flag(_PANEL, "A character, tab or space.", "C")] = None
    decimal: Annotated[Texts, flag(_PANEL, "The decimal mark.", "C")] = None
    encoding: Annotated[Texts, flag(_PANEL, "Such as utf-8 or cp1252.", "NAME")] = None
    header_row: Annotated[Texts, flag(_PANEL, "The row of names; 0 for none.", "N")] = None
    sheet: Annotated[Texts, flag(_PANEL, "The sheet of a workbook.", "NAME")] = None
    id_column: Annotated[
        Texts, flag(_PANEL, "The column of sample ids; '' for none.", "COLUMN")
    ] = None
    missing_codes: Annotated[
        Texts, flag(_PANEL, "Values that mean a gap: 99,-9 or COLUMN=99,-9.", "CODES")
    ] = None
    not_missing: Annotated[Texts, flag(_PANEL, "Values such as NA that are real.", "A,B")] = None
    transpose: Annotated[bool | None, flag(_PANEL, "Whether variables are in rows.")] = None
    merge_case: Annotated[bool | None, flag(_PANEL, "Whether Yes and yes are one level.")] = None

    def read(self, path: Path, layer: str = "", layers: Collection[str] = ()) -> "pd.DataFrame":
        from chaingraph import read_table

        options: dict[str, Any] = {"transpose": self.transpose, "merge_case": self.merge_case}
        for option, given in vars(self).items():
            if option not in options and (texts := _for_layer(given or (), layer, layers)):
                options[option] = _convert(option, texts)
        return read_table(path, **options)

    def read_layers(self, files: dict[str, Path]) -> dict[str, "pd.DataFrame"]:
        return {layer: self.read(path, layer, files) for layer, path in files.items()}


def _for_layer(texts: Collection[str], layer: str, layers: Collection[str]) -> list[str]:
    general = [text for text in texts if not text.startswith(tuple(f"{n}:" for n in layers))]
    own = [text.removeprefix(f"{layer}:") for text in texts if text.startswith(f"{layer}:")]
    return general + own if layers else general


def _convert(option: str, texts: list[str]) -> object:
    if option == "not_missing":
        return values.names(texts)
    if option == "missing_codes":
        if not any("=" in text for text in texts):
            return values.names(texts)
        codes: dict[str, list[str]] = {}
        for column, listed in (values.assignment(text, "--missing-codes") for text in texts):
            codes.setdefault(column, []).extend(values.names([listed]))
        return codes
    if option == "header_row":
        return values.number(texts[-1], "--header-row")
    return False if (option, texts[-1]) == ("id_column", "") else texts[-1]


def layer_files(arguments: list[str], known: Collection[str] = ()) -> dict[str, Path]:
    """Name each layer after its file, unless it is given as ``name=FILE``."""
    files: dict[str, Path] = {}
    for argument in arguments:
        name, equals, file = argument.partition("=")
        path = Path(file).expanduser()
        if not equals or Path(argument).exists():
            path = Path(argument)
            name = Path(path.stem).stem if path.suffix.lower() in _COMPRESSIONS else path.stem
        if name in files:
            raise InputError(f"Two layers would be named {name!r}. Name them as NAME=FILE.")
        if known and name not in known:
            raise InputError(f"Say which layer {path} is, as NAME=FILE: one of {listing(known)}.")
        files[name] = path
    return files


def read_covariates(argument: str | None) -> "pd.DataFrame | None":
    """``FILE`` or ``FILE:A,B``."""
    from chaingraph import read_table
    from chaingraph.tables.covariates import select_covariates

    if argument is None:
        return None
    file, colon, chosen = argument.rpartition(":")
    if not colon or Path(argument).exists():
        return read_table(Path(argument))
    return select_covariates(read_table(Path(file)), values.names([chosen]))
