"""Tables that describe variables, such as gene symbols and positions, matched to their layers."""

from collections.abc import Mapping, Sequence

import pandas as pd

from chaingraph.errors import InputError, Notices, listing
from chaingraph.gaussian.model.variables import Annotations, Columns, check_layers
from chaingraph.tables.frames import as_frame, keys_of


def match_annotations(
    annotations: object, columns: Columns, notices: Notices, of_files: Annotations
) -> dict[str, pd.DataFrame]:
    """The user's tables by layer, and after their columns any others that its file had."""
    matched = _given(annotations, columns, notices)
    for name, table in of_files.items():
        if len(rows := table[table.index.astype(object).isin(columns[name])]):
            own = matched.get(name, rows[[]])
            others = rows.drop(columns=own.columns, errors="ignore")
            matched[name] = pd.concat([own, others], axis=1)
    return matched


def _given(annotations: object, columns: Columns, notices: Notices) -> dict[str, pd.DataFrame]:
    """Index each table by variable name. Unless a dict names its layer, it serves all it fits."""
    if annotations is None:
        return {}
    if isinstance(annotations, Mapping):
        check_layers(annotations, columns)
        tables = [(table, [name]) for name, table in annotations.items()]
    else:
        several = annotations if isinstance(annotations, list | tuple) else [annotations]
        tables = [(table, list(columns)) for table in several]
    matched: dict[str, pd.DataFrame] = {}
    for table, layers in tables:
        frame = as_frame(table)
        notices.keep(frame.attrs.get("notices", ()))
        parts = {name: _by_variable(name, frame, columns[name], notices) for name in layers}
        if not any(len(part) for part in parts.values()):
            raise InputError(
                f"No column of the annotation table with {listing(frame.columns, 4)} holds the "
                f"names of variables, such as {listing(columns[layers[0]][:2])}."
            )
        for name, part in parts.items():
            if len(part):
                matched[name] = matched[name].combine_first(part) if name in matched else part
    return matched


def _by_variable(
    layer: str, frame: pd.DataFrame, variables: Sequence[str], notices: Notices
) -> pd.DataFrame:
    """The rows for one layer, by the index or else the column that holds most of its names."""
    sources = {None: frame.index} if not isinstance(frame.index, pd.RangeIndex) else {}
    sources |= {label: pd.Index(column) for label, column in frame.items()}
    names = {label: pd.Index(keys_of(source)) for label, source in sources.items()}
    wanted = set(variables)
    key = max(names, key=lambda label: len(wanted.intersection(names[label].tolist())))
    rows = frame.drop(columns=[] if key is None else [key]).set_axis(names[key].rename("variable"))
    rows = rows[rows.index.astype(object).isin(wanted)]
    rows.attrs = {}
    if (repeats := rows.index.duplicated()).any():
        notices.add(
            f"The annotation of layer {layer!r} repeats {listing(rows.index[repeats].unique())}. "
            "The first row of each is used."
        )
    rows = rows[~repeats]
    if 0 < len(rows) < len(variables):
        notices.add(
            f"The annotation of layer {layer!r} covers {len(rows):,} of its "
            f"{len(variables):,} variables."
        )
    return rows
