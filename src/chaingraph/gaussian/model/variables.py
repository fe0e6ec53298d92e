"""From the names that a user gives to columns of layers, and back to annotated names."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from chaingraph.errors import InputError, listing, unknown
from chaingraph.graph.formats.edge_tables import nodes_at

_SYMBOL_COLUMNS = ("symbol", "genesymbol", "hgncsymbol", "mgisymbol", "genename", "gene", "label")

Names = str | Iterable[str]
Columns = Mapping[str, Sequence[str]]
Groups = Mapping[str, Sequence[str]]
"""Identical columns, under the name of the one that a fit keeps."""
Aliases = Mapping[str, Groups]
Annotations = Mapping[str, pd.DataFrame]
_NONE: Annotations = {}


def locate(
    columns: Columns, names: Iterable[object], annotations: Annotations = _NONE
) -> list[tuple[str, int]]:
    """The layer and column number of each ``layer:name``, or unambiguous name or symbol."""
    numbers = {layer: {name: j for j, name in enumerate(own)} for layer, own in columns.items()}
    symbols = {layer: symbols_in(table) for layer, table in annotations.items()}
    places = []
    for name in map(str, names):
        found = [
            (layer, own[name[len(layer) + 1 :]])
            for layer, own in numbers.items()
            if name.startswith(f"{layer}:") and name[len(layer) + 1 :] in own
        ] or [(layer, own[name]) for layer, own in numbers.items() if name in own]
        found = found or [
            (layer, own[variable])
            for layer, own in numbers.items()
            for variable, symbol in symbols.get(layer, {}).items()
            if name in (symbol, f"{layer}:{symbol}")
        ]
        if not found:
            layer, _, rest = name.partition(":")
            if layer in columns and rest:
                raise unknown(f"variable in layer {layer!r} called", rest, columns[layer])
            raise unknown("variable", name, [name for own in columns.values() for name in own])
        if len(found) > 1:
            spellings = listing(f"{layer}:{columns[layer][j]}" for layer, j in found)
            raise InputError(f"Several variables go by {name!r}. Write one of {spellings}.")
        places += found
    return places


def twins(columns: Sequence[str], kept: Sequence[str], groups: Groups) -> np.ndarray:
    """For each of the user's columns, the place among those ``kept`` of itself or of its copy."""
    first = _first_of(groups)
    wanted = pd.Index([first.get(name, name) for name in columns], object)
    return pd.Index(kept, object).get_indexer(wanted)


def _first_of(groups: Groups) -> dict[str, str]:
    return {copy: first for first, group in groups.items() for copy in group}


def locate_kept(
    columns: Columns, names: Iterable[object], aliases: Aliases, annotations: Annotations = _NONE
) -> list[tuple[str, int]]:
    """As ``locate``, but a copy of a marker stands for the one that carries its edges."""
    kept = {layer: _first_of(aliases.get(layer, {})) for layer in columns}
    known = {layer: list(dict.fromkeys([*own, *kept[layer]])) for layer, own in columns.items()}
    found = [(layer, known[layer][j]) for layer, j in locate(known, names, annotations)]
    return locate(columns, [f"{layer}:{kept[layer].get(name, name)}" for layer, name in found])


def annotate(
    table: pd.DataFrame, annotations: Annotations, aliases: Aliases, end: str | None = None
) -> pd.DataFrame:
    """Add what is known of the ``variable`` in each row, or of one ``end`` of a pair.

    ``aliases`` becomes a column of all the names of identical markers, if there are any.
    """
    name, prefix = end or "variable", f"{end}_" if end else ""
    layer = f"{prefix}layer"
    layers = [str(own) for own in table[layer].unique()]
    known = {own: annotations[own] for own in layers if own in annotations}
    keys = pd.MultiIndex.from_frame(table[[layer, name]])
    added: dict[str, object] = {}
    if any(aliases.get(own) for own in layers):
        added["aliases"] = [", ".join(aliases.get(own, {}).get(v, ())) for own, v in keys]
    if known:
        # Nullable types, so that a whole number stays one beside the gaps of other layers.
        details = pd.concat({own: frame.convert_dtypes() for own, frame in known.items()})
        added |= {str(label): c.array for label, c in details.reindex(keys).items()}
    labels = [f"{prefix}{label}" for label in added]
    labels = [f"{label}_annotation" if label in table else label for label in labels]
    return table.join(pd.DataFrame(dict(zip(labels, added.values(), strict=True)), table.index))


def symbols_in(annotation: pd.DataFrame) -> dict[str, str]:
    """Gene symbols by variable, from the column whose name says that it holds them."""
    plain = {"".join(filter(str.isalpha, str(name).lower())): name for name in annotation}
    column = next((plain[key] for key in _SYMBOL_COLUMNS if key in plain), None)
    return {} if column is None else annotation[column].dropna().map(str).to_dict()


def annotate_pairs(table: pd.DataFrame, annotations: Annotations, aliases: Aliases) -> pd.DataFrame:
    return annotate(annotate(table, annotations, aliases, "source"), annotations, aliases, "target")


def symbols_of_pairs(table: pd.DataFrame) -> dict[str, str]:
    """Gene symbols by ``layer:name``, read back from what ``annotate_pairs`` added."""
    symbols: dict[str, str] = {}
    for end in ("source", "target") if "source_layer" in table else ():
        details = table.filter(regex=f"^{end}_").set_axis(nodes_at(table, end))
        symbols |= symbols_in(details.rename(columns=lambda name: name.partition("_")[2]))
    return symbols


def check_layers(given: Iterable[object], names: Collection[str]) -> None:
    for name in given:
        if name not in names:
            raise unknown("layer", name, names)


def as_list(names: object) -> list[object]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return list(names) if several else [names]  # type: ignore[call-overload]
