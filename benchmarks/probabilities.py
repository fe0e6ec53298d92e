"""Exact edge probabilities by the number of variables, and MC3 against them."""

import warnings

from threadpoolctl import threadpool_limits

import chaingraph as cg
from benchmarks.measure import print_table, timed
from benchmarks.workloads import dag_problem

CASES = [
    ("gaussian", 8, 100),
    ("gaussian", 15, 1000),
    ("discrete", 15, 1000),
    ("gaussian", 18, 1000),
    ("gaussian", 20, 1000),
]


def row(kind: str, variables: int, rows: int) -> list[object]:
    data = dag_problem(kind, variables, rows=rows)[0]
    cg.edge_probabilities(data[:, :6], method="exact")  # compile
    cg.edge_probabilities(data[:, :6], method="mc3", steps=100)
    exact, exact_seconds = timed(lambda: cg.edge_probabilities(data, method="exact"))
    sampled, seconds = timed(lambda: cg.edge_probabilities(data, method="mc3"))
    error = abs(sampled - exact).max(axis=None)
    figures = exact_seconds, seconds, error, sampled.attrs["standard_error"]
    return [f"{kind}, {variables} variables, {rows:,} rows", *(f"{x:.3f}" for x in figures)]


if __name__ == "__main__":
    warnings.simplefilter("ignore", cg.DataWarning)
    with threadpool_limits(1):
        header = ["problem", "exact, s", "MC3, s", "MC3's largest error", "its standard error"]
        print_table(header, (row(*case) for case in CASES))
