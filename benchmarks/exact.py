"""Exact search through ``chaingraph.search``, on one thread and once compiled.

Each case runs in a process of its own, whose peak memory includes Python and the table.

    python -m benchmarks.exact [CASE ...] [--data FOLDER]
"""

import argparse
import json
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measure import print_table, run_measured, timed


@dataclass(frozen=True)
class Case:
    """``source`` is a kind of ``dag_problem`` or a file in the data folder."""

    source: str
    variables: int
    rows: int = 1000
    options: dict = field(default_factory=dict)
    optimum: float | None = None
    repeats: int = 3


CASES = {
    "gaussian12": Case("gaussian", 12, optimum=-14098.36, repeats=50),
    "gaussian20-top1": Case("gaussian", 20, options={"top": 1}, optimum=-25030.15),
    "gaussian20-top100": Case("gaussian", 20, options={"top": 100}, optimum=-25030.15),
    "gaussian22": Case("gaussian", 22, optimum=-26505.79),
    "gaussian25": Case("gaussian", 25, repeats=1),
    "discrete20-top1": Case("discrete", 20, options={"top": 1}, optimum=-11872.58),
    "discrete20-top100": Case("discrete", 20, options={"top": 100}, optimum=-11872.58),
    "discrete20-bdeu": Case("discrete", 20, options={"score": "bdeu"}, repeats=1),
    "discrete22": Case("discrete", 22, optimum=-15162.52),
    "discrete15-million": Case("discrete", 15, rows=1_000_000, repeats=1),
    "insurance": Case("insurance.csv.gz", 27, 20_000, {"max_parents": 3}, -264708.86, repeats=1),
}
PEER_METHODS = {"causal-learn": "astar", "causal-learn-dp": "dp"}
PEER_CASE = "gaussian12"


def run_case(case: Case, folder: Path) -> dict:
    import chaingraph as cg
    from benchmarks.workloads import dag_problem

    warnings.simplefilter("ignore", cg.DataWarning)
    if case.source in ("gaussian", "discrete"):
        table = dag_problem(case.source, case.variables, case.rows)[0]
        cg.search(table[:200, :5])
    else:
        table = cg.read_table(folder / case.source)
        cg.search(table.iloc[:200, :5])
    result, seconds = timed(lambda: cg.search(table, method="exact", **case.options), case.repeats)
    return {"seconds": seconds, "score": result.score}


def run_peer(method: str) -> dict:
    from causallearn.search.ScoreBased.ExactSearch import bic_exact_search

    from benchmarks.workloads import bic, dag_problem

    table = dag_problem(CASES[PEER_CASE].source, CASES[PEER_CASE].variables)[0]
    (adjacency, _), seconds = timed(lambda: bic_exact_search(table, search_method=method))
    return {"seconds": seconds, "score": bic(table, adjacency != 0)}


def rows(names: list[str], folder: Path) -> Iterator[list[object]]:
    seconds = {}
    for name in names:
        case = CASES[PEER_CASE if name in PEER_METHODS else name]
        head = [name, case.variables, f"{case.rows:,}"]
        if (name in PEER_METHODS and not find_spec("causallearn")) or (
            case.source.endswith(".gz") and not (folder / case.source).exists()
        ):
            yield [*head, "absent", "", "", "", ""]
            continue
        command = [sys.executable, "-m", "benchmarks.exact", name, "--data", folder, "--inside"]
        output, _, peak = run_measured(command)
        found = json.loads(output)
        seconds[name] = found["seconds"]
        verdict = ""
        if case.optimum is not None:
            verdict = "yes" if abs(found["score"] - case.optimum) < 0.006 else "NO"
        compared = name in PEER_METHODS and PEER_CASE in seconds
        ratio = f"{seconds[name] / seconds[PEER_CASE]:,.0f}" if compared else ""
        yield [
            *head,
            f"{seconds[name]:.3g}",
            f"{peak:.2f}",
            f"{found['score']:.2f}",
            verdict,
            ratio,
        ]


def main() -> None:
    known = [PEER_CASE, *PEER_METHODS, *(name for name in CASES if name != PEER_CASE)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/tables"))
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(known):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    if arguments.inside:
        (name,) = arguments.cases
        found = (
            run_case(CASES[name], arguments.data) if name in CASES else run_peer(PEER_METHODS[name])
        )
        print(json.dumps(found))
        return
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    header = [
        "case",
        "variables",
        "rows",
        "seconds",
        "peak GB",
        "score",
        "known optimum",
        "times ours",
    ]
    print_table(header, rows(arguments.cases or known, arguments.data))


if __name__ == "__main__":
    main()
