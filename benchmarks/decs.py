"""DECS and the EH procedure on the first columns of the Sachs data, beside exact search.

python -m benchmarks.decs [--variables 8 11] [--data FOLDER]
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import chaingraph as cg
from benchmarks.measure import print_table, timed


def decs_rows(tables: dict[str, pd.DataFrame], sizes: list[int]) -> Iterator[list[object]]:
    for name, table in tables.items():
        cg.search(table.iloc[:, :4], method="decs")  # compile
        for size in sizes:
            part = table.iloc[:, :size]
            result, seconds = timed(partial(cg.search, part, method="decs"))
            rounds = "; ".join(f"{r.edges}, {r.accepted}, {r.rejected}" for r in result.rounds)
            short = max(cg.search(part, method="exact").score - result.score, 0)
            yield [name, size, f"{seconds:.2f}", rounds, f"{short:.1f}"]


def eh_rows(tables: dict[str, pd.DataFrame], sizes: list[int]) -> Iterator[list[object]]:
    for name, table in tables.items():
        for size in sizes:
            try:
                result, seconds = timed(partial(cg.eh_search, table.iloc[:, :size]))
            except cg.InputError as refusal:
                yield [name, size, "", refusal, ""]
            else:
                yield [name, size, f"{seconds:.2f}", result.n_tested, len(result.models)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, nargs="+", default=[8, 11])
    parser.add_argument("--eh-variables", type=int, nargs="*", default=[6, 8])
    parser.add_argument("--data", type=Path, default=Path("../shared/data/tables"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cg.DataWarning)
    files = [arguments.data / f"sachs_{kind}.csv" for kind in ("discrete", "continuous")]
    tables = {file.stem: cg.read_table(file) for file in files}
    print_table(
        ["DECS", "variables", "seconds", "rounds: edges, accepted, rejected", "BIC below the best"],
        decs_rows(tables, arguments.variables),
    )
    print_table(
        ["EH", "variables", "seconds", "models tested", "minimal models"],
        eh_rows(tables, arguments.eh_variables),
    )


if __name__ == "__main__":
    main()
