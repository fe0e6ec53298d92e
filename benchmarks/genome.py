"""Time and memory at scale: `large`, growth with each dimension, and whole studies from files.

    python -m benchmarks.genome [--cases large growth ...] [--markers P] [--genes Q] [--keep FOLDER]

Every fit has a process of its own, so that its peak memory is its own. `large` and `growth` use
CGGM on one thread, and give processor time. The other cases go through `chaingraph fit`, from files
to the report, on every core. `cluster` fits a fifth of the genome's markers and genes, on this
machine and then on two Dask workers, and compares the edges.
"""

import argparse
import json
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import workloads
from benchmarks.measure import print_table, run_measured

*_, SEED, LINKAGE, RIDGE, ALPHA_UNDIRECTED, ALPHA_DIRECTED = workloads.GAUSSIAN["large"]
BASE = 400, 20_000, 1_000
GROWTH = [BASE, (400, 200_000, 1_000), (4_000, 20_000, 1_000), (400, 20_000, 4_000)]
TRANSCRIPTOME = 500, 50_000, 20_000
FIXED = [f"--alpha-directed={ALPHA_DIRECTED}", f"--alpha-undirected={ALPHA_UNDIRECTED}"]
CHROMOSOMES, BASES_APART = 22, 6_000
YEAST = Path(__file__).resolve().parents[2] / "shared" / "data" / "yeast"


def draw(rows: int, markers: int, genes: int) -> tuple[np.ndarray, np.ndarray]:
    """int8 genotypes and expression by the recipe of `large`, with nothing markers x genes."""
    from scipy import linalg, sparse
    from threadpoolctl import threadpool_limits

    rng = np.random.default_rng(SEED)
    precision = workloads._community_laplacian(rng, genes)
    precision.flat[:: genes + 1] += RIDGE
    with threadpool_limits(1):  # OpenBLAS's threads have crashed on 20,000 genes
        factor = linalg.cholesky(precision.T, lower=True, overwrite_a=True, check_finite=False)
    X = np.empty((rows, markers), np.int8, order="F")
    for first in range(0, markers, 10_000):
        block = X[:, first : first + 10_000]
        block[:] = workloads._genotypes(rng, rows, block.shape[1], LINKAGE)
    sources, targets = rng.integers(markers, size=2 * genes), rng.integers(genes, size=2 * genes)
    effects = sparse.csr_array(
        (rng.uniform(-1.2, -0.8, 2 * genes), (targets, np.arange(2 * genes))), (genes, 2 * genes)
    )
    noise = factor @ rng.standard_normal((genes, rows))
    return X, linalg.cho_solve((factor, True), noise - effects @ X[:, sources].T).T


def write_arrays(folder: Path, shape: tuple[int, int, int] | None) -> None:
    if shape is None:
        problem = workloads.gaussian_problem("large")
        X, Y = problem.X, problem.Y
    else:
        X, Y = draw(*shape)
    np.savez(folder / "data.npz", X=X, Y=Y)


def write_genome(folder: Path, shape: tuple[int, int, int]) -> None:
    import pandas as pd
    from bed_reader import to_bed

    X, Y = draw(*shape)
    ids = [f"s{i}" for i in range(len(X))]
    chromosome, place = np.divmod(np.arange(X.shape[1]), -(-X.shape[1] // CHROMOSOMES))
    markers = {
        "sid": [f"rs{j}" for j in range(X.shape[1])],
        "chromosome": (chromosome + 1).astype(str),
        "bp_position": (place + 1) * BASES_APART,
    }
    folder.mkdir(parents=True, exist_ok=True)
    to_bed(folder / "snps.bed", X, {"iid": ids, **markers})
    genes = pd.DataFrame(Y, pd.Index(ids, name="id")).add_prefix("gene")
    genes.to_csv(folder / "genes.csv", float_format="%.5f")


def fit_arrays(folder: Path) -> list[str]:
    """Fit, while a timer finds the longest that a signal such as Ctrl-C would have to wait."""
    from threadpoolctl import threadpool_limits

    import chaingraph as cg

    model = cg.CGGM(alpha_directed=ALPHA_DIRECTED, alpha_undirected=ALPHA_UNDIRECTED)
    model.fit(*draw(400, 100, 600))  # compile
    data = np.load(folder / "data.npz")
    X, Y = data["X"], data["Y"]
    ticks = [time.process_time()]
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.process_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    with threadpool_limits(1):
        model.fit(X, Y)
    signal.setitimer(signal.ITIMER_REAL, 0)
    seconds, wait = time.process_time() - ticks[0], np.diff(ticks).max()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )
    problem = workloads.GaussianProblem(X, Y, ALPHA_UNDIRECTED, ALPHA_DIRECTED)
    kkt = model.kkt_
    if X.dtype.kind == "f":  # standardised, and small enough for the dense referee
        kkt = workloads.objective_and_kkt(problem, model.precision_, -model.direct_.T.toarray())[1]
    edges = (np.count_nonzero(model.precision_) - Y.shape[1]) // 2
    sizes = [f"{count:,}" for count in (*X.shape, Y.shape[1], model.direct_.nnz, edges)]
    return [*sizes, f"{seconds:.1f}", f"{peak:.2f}", f"{kkt:.0e}", f"{wait:.2f}"]


def apart(function: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def simulated(folder: Path, shape: tuple[int, int, int]) -> list[Path]:
    folder /= "x".join(map(str, shape))
    if not (folder / "genes.csv").exists():
        apart(write_genome, folder, shape)
    return [folder / "snps.bed", folder / "genes.csv"]


def from_files(out: Path, arguments: list) -> list[str]:
    program = Path(sys.executable).with_name("chaingraph")
    output, seconds, peak = run_measured(
        [program, "fit", *arguments, "--out", out, "--force", "--json"]
    )
    markers, genes = json.loads(output)["layers"]
    sizes = genes["n_samples"], markers["n_variables"], genes["n_variables"]
    counts = [f"{count:,}" for count in (*sizes, genes["n_directed"], genes["n_undirected"])]
    return [*counts, f"{seconds:.1f}", f"{peak:.2f}", f"{genes['kkt']:.0e}", ""]


def on_two_workers(folder: Path, arguments: list) -> Iterator[list[str]]:
    import pandas as pd
    from distributed import LocalCluster

    yield ["no cluster", *from_files(folder / "local", arguments)]
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        arguments = [*arguments, "--scheduler", cluster.scheduler_address]
        yield ["two workers", *from_files(folder / "spread", arguments)]
    for name in "edges.csv", "loci.csv":
        local, spread = (pd.read_csv(folder / run / name) for run in ("local", "spread"))
        pd.testing.assert_frame_equal(local, spread, rtol=1e-9, atol=0)


def rows(options: argparse.Namespace, folder: Path) -> Iterator[list[str]]:
    for case, shapes in ("large", [None]), ("growth", GROWTH):
        for shape in shapes if case in options.cases else []:
            apart(write_arrays, folder, shape)
            yield [case, *apart(fit_arrays, folder)]
    if "yeast" in options.cases and options.yeast.is_dir():
        files = [options.yeast / f"{name}.csv.gz" for name in ("genotypes", "expression")]
        files += [f"--annotations={options.yeast / name}" for name in ("markers.csv", "genes.csv")]
        yield ["yeast", *from_files(folder / "out", files)]
    n, p, q = genome = options.samples, options.markers, options.genes
    studies = {
        "genome": (genome, FIXED),
        "selected": (genome, []),
        "transcriptome": (TRANSCRIPTOME, FIXED),
    }
    for case, (shape, flags) in studies.items():
        if case in options.cases:
            yield [case, *from_files(folder / "out", [*simulated(folder, shape), *flags])]
    if "cluster" in options.cases:
        yield from on_two_workers(folder, [*simulated(folder, (n, p // 5, q // 5)), *FIXED])


def main() -> None:
    cases = ["large", "growth", "yeast", "genome", "selected", "transcriptome", "cluster"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--markers", type=int, default=500_000)
    parser.add_argument("--genes", type=int, default=10_000)
    parser.add_argument("--yeast", type=Path, default=YEAST, help="the folder of the yeast cross")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the simulated files")
    options = parser.parse_args()
    sizes = ["rows", "inputs", "outputs", "directed edges", "undirected edges"]
    with TemporaryDirectory() as folder:
        header = ["case", *sizes, "seconds", "peak GB", "KKT", "longest wait for Ctrl-C, s"]
        print_table(header, rows(options, options.keep or Path(folder)))


if __name__ == "__main__":
    main()
