"""The heuristics through ``chaingraph.search``, on one thread and once compiled.

    python -m benchmarks.heuristics [CASE ...] [--seeds N] [--draws N] [--data FOLDER]

The environment variable XGES names the executable built from the C++ of ANazaret/XGES. Times are
CPU seconds from the table to the answer; XGES's include reading and writing its files.
"""

import argparse
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import chaingraph as cg
from benchmarks.measure import print_table
from benchmarks.workloads import bic, dag_problem
from chaingraph.graph.dags import to_parents

CASES = ("optima", "published", "gaussian50", "gaussian200", "gaussian1000")
ROWS = {50: 2000, 200: 2000, 1000: 5000}
PUBLISHED = {"icu": -1691.551, "alarm": -218632.316, "insurance": -264708.860}
MOST_FOR_FLOP = 200  # it takes over a minute a seed on 1,000 variables; --flop runs those too


def cpu_timed(call: Callable):
    """The result and the CPU seconds, those of child processes included."""
    start = sum(os.times()[:4])
    result = call()
    return result, sum(os.times()[:4]) - start


def frame(data: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(data, columns=[str(i) for i in range(data.shape[1])])


def graph_of(marks: np.ndarray) -> cg.Graph:
    """``marks[i, j]`` is true for i -> j, and both ways for i -- j."""

    def pairs(matrix: np.ndarray) -> list[tuple[str, str]]:
        return [(str(i), str(j)) for i, j in np.argwhere(matrix)]

    nodes = [str(i) for i in range(len(marks))]
    return cg.Graph(nodes, pairs(marks & ~marks.T), pairs(np.triu(marks & marks.T)))


def ours(data: np.ndarray, **options) -> cg.Graph:
    return cg.search(frame(data), bic_multiplier=2, **options).graph


def xges(data: np.ndarray, *flags: str) -> cg.Graph:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "data.npy"), data)
        command = [Path(os.environ["XGES"]).resolve(), "--input", "data.npy", "--output", "out.csv"]
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run(
            [*command, "--alpha", "2", "-v0", *flags],
            cwd=folder,
            env=os.environ | threads,
            check=True,
        )
        return graph_of(np.loadtxt(Path(folder, "out.csv"), np.int8, delimiter=",", skiprows=1) > 0)


def flop(data: np.ndarray) -> cg.Graph:
    import flopsearch

    return graph_of(flopsearch.flop(data, 2.0, restarts=0) > 0)


def doubled_bic(data: np.ndarray, graph: cg.Graph) -> float:
    """By the referee in workloads, but for a constant."""
    adjacency = np.zeros((data.shape[1],) * 2, bool)
    for child, parents in enumerate(to_parents(graph)):
        adjacency[list(parents), child] = True
    return bic(data, adjacency) - adjacency.sum() * np.log(len(data)) / 2


def beside_peers(n: int, seeds: int, with_flop: bool) -> Iterator[list]:
    peer = "XGES" if n < 1000 else "XGES-0"
    solvers = {
        peer: xges if n < 1000 else lambda data: xges(data, "-0"),
        "auto": ours,
        "FLOP, no restarts": flop,
    }
    for name, present in (
        (peer, "XGES" in os.environ),
        ("FLOP, no restarts", find_spec("flopsearch")),
    ):
        if not present:
            del solvers[name]
            yield [n, "", name, "absent", "", "", "", ""]
    if n > MOST_FOR_FLOP and not with_flop and solvers.pop("FLOP, no restarts", None):
        yield [n, "", "FLOP, no restarts", "not run", "", "", "", ""]
    for seed in range(seeds):
        data, adjacency = dag_problem("gaussian", n, rows=ROWS[n], degree=4, seed=seed)
        truth = graph_of(adjacency).essential()
        true_score, runs = doubled_bic(data, truth), {}
        for name, solver in solvers.items():
            graph, seconds = cpu_timed(partial(solver, data))
            score = doubled_bic(data, graph) - true_score
            runs[name] = seconds, score
            versus = ["", ""]
            if peer in runs:
                versus = [f"{seconds / runs[peer][0]:.2f}", f"{score - runs[peer][1]:+.2f}"]
            yield [n, seed, name, f"{seconds:.2f}", f"{score:+.2f}", graph.distance(truth), *versus]


def optima(draws: int) -> Iterator[list]:
    for kind in "gaussian", "discrete":
        runs = {"order": [], "ges": []}
        for seed in range(1000, 1000 + draws):
            search = partial(
                cg.search, frame(dag_problem(kind, 15 + seed % 6, seed=seed)[0]), top=1
            )
            best = search(method="exact").score
            for method, found in runs.items():
                result, seconds = cpu_timed(partial(search, method=method))
                found.append((best - result.score, seconds))
        for method, found in runs.items():
            gaps, seconds = np.transpose(found)
            reached = f"{(gaps < 1e-6).sum()} of {draws}"
            yield [kind, method, reached, f"{gaps.max():.2f}", f"{seconds.mean():.2f}"]


def published(folder: Path) -> Iterator[list]:
    for name, optimum in PUBLISHED.items():
        path = next(folder.glob(f"{name}.csv*"), None)
        if path is None:
            yield [name, "absent", "", "", ""]
            continue
        table, options = cg.read_table(path), {"max_parents": 3}
        if name == "icu":
            measured = table[["age", "sys", "hra"]]
            table = table.drop(columns="id").assign(**(measured > measured.median()))
            options = {"method": "order"}
        result, seconds = cpu_timed(partial(cg.search, table, column_types="discrete", **options))
        gap = optimum - result.score
        yield [name, result.method, f"{result.score:.3f}", f"{gap:.3f}", f"{seconds:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--flop", action="store_true", help="run FLOP on 1,000 variables too")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/tables"))
    options = parser.parse_args()
    cases = options.cases or CASES
    if unknown := set(cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", cg.DataWarning)
    threadpool_limits(1)
    for kind in "gaussian", "discrete":
        for method in "ges", "order":
            cg.search(frame(dag_problem(kind, 5)[0]), method=method)
    if "optima" in cases:
        header = ["15 to 20 variables", "method", "optimum reached", "largest gap", "mean seconds"]
        print_table(header, optima(options.draws))
    if "published" in cases:
        header = ["table", "method", "score", "below the optimum", "seconds"]
        print_table(header, published(options.data))
    header = ["variables", "seed", "solver", "seconds", "score above the truth's", "distance"]
    for n in ROWS:
        if f"gaussian{n}" in cases:
            rows = beside_peers(n, options.seeds, options.flop)
            print_table([*header, "time / XGES's", "score - XGES's"], rows)


if __name__ == "__main__":
    main()
