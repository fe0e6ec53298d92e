"""CGGM and GraphicalLasso beside their peers, on one thread and judged by one referee.

    python -m benchmarks.solver [--problems paper mouse] [--peers glassoFast] [--limit SECONDS]

Each peer runs first. Then we fit from the raw table to its KKT violation, or to 0.001
if that is tighter, so our time includes checks, set-up and the certificate. FAST_SCGGM
names that executable; GLASSOFAST_RSCRIPT and GLASSO_RSCRIPT name an Rscript with each package.
"""

import argparse
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import chaingraph as cg
from benchmarks import solver_peers
from benchmarks.measure import print_table, timed
from benchmarks.workloads import GAUSSIAN, GaussianProblem, gaussian_problem, objective_and_kkt

CONDITIONAL = {"Fast-sCGGM": solver_peers.fast_scggm}
MARGINAL = {
    "glassoFast": solver_peers.glasso_fast,
    "glasso": solver_peers.r_glasso,
    "scikit-learn": solver_peers.scikit_learn,
}
MICE = Path(__file__).resolve().parents[2] / "shared" / "data" / "btbr"
TOL = 1e-4


def mouse_problem(folder: Path) -> GaussianProblem:
    """Genotypes to expression in the mice that have all three layers, gaps filled with means."""
    files = "genotypes.csv.gz", "islet_expression.csv", "clinical.csv"
    markers, genes, traits = (pd.read_csv(folder / file, index_col=0) for file in files)
    mice = markers.index.intersection(genes.index).intersection(traits.index).sort_values()
    X, Y = ((table.loc[mice] - table.loc[mice].mean()).fillna(0) for table in (markers, genes))
    return GaussianProblem((X / X.std(ddof=0)).to_numpy(), (Y / Y.std(ddof=0)).to_numpy(), 0.1, 0.1)


def fit(problem: GaussianProblem, tol: float = TOL) -> cg.CGGM | cg.GraphicalLasso:
    if not problem.X.size:
        return cg.GraphicalLasso(alpha=problem.alpha_undirected, tol=tol).fit(problem.Y)
    penalties = {kind: getattr(problem, kind) for kind in ("alpha_directed", "alpha_undirected")}
    return cg.CGGM(**penalties, tol=tol).fit(problem.X, problem.Y)


def judged(problem: GaussianProblem, model: cg.CGGM | cg.GraphicalLasso) -> tuple[float, float]:
    return objective_and_kkt(problem, model.precision_, -model.direct_.T.toarray())


def run_peer(peer, problem: GaussianProblem, limit: float) -> tuple[float, float] | str:
    """The peer's seconds and KKT violation, or why there are none."""
    try:
        with TemporaryDirectory() as folder:
            answer = peer(problem, Path(folder), limit)
        return answer.seconds, objective_and_kkt(problem, answer.precision, answer.effects)[1]
    except solver_peers.AbsentError:
        return "absent"
    except subprocess.TimeoutExpired:
        return f"over {limit:g}"
    except subprocess.CalledProcessError:
        return "failed"
    except np.linalg.LinAlgError:
        return "not positive definite"


def compare(name: str, options: argparse.Namespace, ratios: dict) -> Iterator[list]:
    if name == "mouse" and not options.mice.is_dir():
        yield [name, "data absent", *[""] * 6]
        return
    problem = mouse_problem(options.mice) if name == "mouse" else gaussian_problem(name)
    peers = CONDITIONAL if problem.X.size else MARGINAL
    for peer in [peer for peer in peers if peer in options.peers] or ["none"]:
        theirs = run_peer(peers[peer], problem, options.limit) if peer in peers else ""
        tol = TOL if isinstance(theirs, str) else min(theirs[1], 1e-3)
        model, seconds = timed(lambda tol=tol: fit(problem, tol), repeats=3)
        objective, kkt = judged(problem, model)
        if kkt > tol:
            raise RuntimeError(f"On {name} the referee finds {kkt:.1e}, above {tol:.1e}.")
        ours = [f"{seconds:.3f}", f"{kkt:.0e}", f"{objective:.7f}"]
        if isinstance(theirs, str):
            yield [name, peer, theirs, "", *ours, ""]
        else:
            ratio = theirs[0] / seconds
            ratios.setdefault(peer, []).append(ratio)
            yield [name, peer, f"{theirs[0]:.3f}", f"{theirs[1]:.0e}", *ours, f"{ratio:.1f}"]


def main() -> None:
    problems, peers = [*GAUSSIAN, "mouse"], [*CONDITIONAL, *MARGINAL]
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [name for name in problems if name != "large"]  # Fast-sCGGM needs many minutes for it
    parser.add_argument("--problems", nargs="+", choices=problems, default=usual)
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--limit", type=float, default=120, help="seconds for one peer run")
    parser.add_argument("--mice", type=Path, default=MICE, help="the folder of the mouse cross")
    options = parser.parse_args()
    ratios: dict[str, list[float]] = {}
    header = ["problem", "peer", "peer s", "peer KKT", "our s", "our KKT", "objective", "ratio"]
    fit(gaussian_problem("glasso500"))  # compile, and load our BLAS before limiting it
    with threadpool_limits(1):
        print_table(
            header, (r for name in options.problems for r in compare(name, options, ratios))
        )
    rows = ([peer, len(found), f"{geometric_mean(found):.1f}"] for peer, found in ratios.items())
    print_table(["peer", "problems finished", "geometric mean ratio"], rows)


if __name__ == "__main__":
    main()
