"""Edge probabilities on all cores: the samplers against the exact sums, and against themselves.

    python -m benchmarks.probabilities [CASE ...] [--methods sample,mc3] [--tables N]

The environment variable SUMU names a Python that has sumu 0.1.2, which needs Python 3.8. It has its
own score and prior and takes no knowledge, so it is compared only with itself, on simulated data.
"""

import argparse
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import chaingraph as cg
from benchmarks.measure import print_table, timed
from benchmarks.workloads import dag_problem

CASES = ("exact20", "gaussian60", "mouse", "sumu")
SUMU_STEPS = 2000
SUMU = """
import sys, numpy as np, sumu
data, steps = np.load("data.npy"), int(sys.argv[2])
np.random.seed(int(sys.argv[1]))
dags, _ = sumu.Gadget(
    data=sumu.Data(data, discrete=False), scoref="bge", ess=10, max_id=-1, K=12, d=2,
    cp_algo="greedy-lite", mc3_chains=8, burn_in=steps // 4, iterations=steps, thinning=10,
    tolerance=2 ** -32,
).sample()
found = np.zeros((data.shape[1],) * 2)
for child, *parents in (family for dag in dags for family in dag):
    found[list(*parents), child] += 1 / len(dags)
np.save("found.npy", found)
"""


def differences(first, second) -> list[str]:
    """The largest for an edge in either direction and for an arrow, and the pairs past 0.05."""
    arrows = np.asarray(first) - np.asarray(second)
    edges = abs(arrows + arrows.T)
    return [f"{edges.max():.3f}", f"{abs(arrows).max():.3f}", str((edges > 0.05).sum() // 2)]


def twenty_variables(tables: int, folder: Path) -> Iterator[tuple[str, object]]:
    """Simulated tables, and real ones: a random gene with the 19 most correlated with it."""
    for kind, seed in product(("gaussian", "discrete"), range(20, 20 + tables)):
        yield f"{kind}, seed {seed}", dag_problem(kind, 20, seed=seed)[0]
    if folder.is_dir():
        genes = pd.read_csv(folder / "islet_expression.csv", index_col=0).dropna()
        for gene in np.random.default_rng(0).permutation(genes.columns)[:tables]:
            yield f"mouse genes around {gene}", genes[genes.corr()[gene].abs().nlargest(20).index]


def against_exact(methods: list[str], tables: int, folder: Path) -> Iterator[list]:
    for name, table in twenty_variables(tables, folder):
        run = partial(cg.edge_probabilities, table)
        exact, seconds = timed(partial(run, method="exact"))
        yield [name, "exact", f"{seconds:.1f}", "", "", "", ""]
        for method in methods:
            found, seconds = timed(partial(run, method=method))
            error = f"{found.attrs['standard_error']:.3f}"
            yield ["", method, f"{seconds:.1f}", *differences(found, exact), error]


def two_seeds(table: str, method: str, run: Callable, first: int = 0) -> list:
    seeds = first, first + 1
    runs, seconds = zip(*(timed(partial(run, random_state=seed)) for seed in seeds), strict=True)
    error = max(found.attrs["standard_error"] for found in runs)
    return [table, method, f"{max(seconds):.1f}", *differences(*runs), f"{error:.3f}"]


def gaussian60(methods: list[str], tables: int) -> Iterator[list]:
    for seed, method in product(range(60, 60 + tables), methods):
        data = dag_problem("gaussian", 60, seed=seed)[0]
        run = partial(cg.edge_probabilities, data, method=method)
        yield two_seeds(f"60 Gaussian, seed {seed}", method, run)


def mouse(folder: Path, pairs: int) -> Iterator[list]:
    """The largest module of genes, with its markers, through ``orient``."""
    if not folder.is_dir():
        yield ["mouse module", "absent", "", "", "", "", ""]
        return
    files = {"snps": "genotypes.csv.gz", "genes": "islet_expression.csv"}
    layers = {name: cg.read_table(folder / file) for name, file in files.items()}
    model = cg.GaussianChainGraph().fit(layers)
    genes = (model.modules("genes")["module"] == 1).sum()

    def run(random_state: int):
        return cg.orient(model, layers, module=1, random_state=random_state).edge_probabilities

    for first in range(0, 2 * pairs, 2):
        yield two_seeds(f"mouse module of {genes} genes, from seed {first}", "orient", run, first)


def sumu_run(seed: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "data.npy"), dag_problem("gaussian", 60)[0])
        command = [os.environ["SUMU"], "-c", SUMU, str(seed), str(SUMU_STEPS)]
        subprocess.run(command, cwd=folder, check=True)
        return np.load(Path(folder, "found.npy"))


def sumu() -> list:
    """It uses one core, so its two seeds run side by side."""
    if "SUMU" not in os.environ:
        return ["60 Gaussian, seed 60", "sumu", "absent", "", "", "", ""]
    with ThreadPoolExecutor(2) as pool:
        runs, seconds = timed(lambda: list(pool.map(sumu_run, (0, 1))))
    return ["60 Gaussian, seed 60", "sumu", f"{seconds:.1f}", *differences(*runs), ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--methods", default="sample,mc3")
    parser.add_argument("--tables", type=int, default=2, help="of each kind, or pairs of seeds")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/btbr"))
    options = parser.parse_args()
    cases, methods = options.cases or CASES, options.methods.split(",")
    if unknown := set(cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", cg.DataWarning)
    for kind in "gaussian", "discrete":  # compile
        few = dag_problem(kind, 6)[0]
        cg.edge_probabilities(few)
        cg.search(few, method="ges")
        for method in methods:
            cg.edge_probabilities(few, method=method, steps=100)
    header = ["method", "seconds", "edge", "arrow", "pairs past 0.05", "stated standard error"]
    if "exact20" in cases:
        compared = against_exact(methods, options.tables, options.data)
        print_table(["against the exact sums", *header], compared)

    def rows() -> Iterator[list]:
        yield from gaussian60(methods, options.tables if "gaussian60" in cases else 0)
        yield from (sumu() for case in cases if case == "sumu")
        yield from mouse(options.data, options.tables) if "mouse" in cases else ()

    print_table(["between two seeds", *header], rows())


if __name__ == "__main__":
    main()
