"""Other solvers, each in a process of its own on one thread, timed without its start-up or files.

The graphical lassos are handed the covariance matrix, so their times leave out that product too.
"""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.workloads import GaussianProblem


class AbsentError(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Answer:
    precision: np.ndarray
    effects: np.ndarray  # T, inputs x outputs
    seconds: float


def fast_scggm(problem: GaussianProblem, folder: Path, limit: float) -> Answer:
    program = shutil.which(os.environ.get("FAST_SCGGM", "fast_scggm"))
    if program is None:
        raise AbsentError
    np.savetxt(folder / "Y", problem.Y)
    np.savetxt(folder / "X", problem.X)
    # Its default tolerance stops at a KKT violation of about 0.1.
    options = ["-q", 1e-5, "-i", 1000, "-v", 0]
    penalties = ["-y", problem.alpha_undirected, "-x", 2 * problem.alpha_directed]
    files = [folder / name for name in ("Y", "X", "L", "T", "stats")]
    _run([program, *options, *penalties, *problem.Y.shape, *problem.X.shape, *files], limit)
    stats = dict(line.split(maxsplit=1) for line in (folder / "stats").read_text().splitlines())
    seconds = float(stats["time"].split()[-1])
    return Answer(_read_triplets(folder / "L"), _read_triplets(folder / "T"), seconds)


def glasso_fast(problem: GaussianProblem, folder: Path, limit: float) -> Answer:
    return _in_r("glassoFast", "glassoFast(S, rho)", problem, folder, limit)


def r_glasso(problem: GaussianProblem, folder: Path, limit: float) -> Answer:
    return _in_r("glasso", "glasso(S, alpha, penalize.diagonal = FALSE)", problem, folder, limit)


def scikit_learn(problem: GaussianProblem, folder: Path, limit: float) -> Answer:
    # With the default enet_tol it does not converge on these problems.
    script = """
import sys, time, numpy as np
from sklearn.covariance import graphical_lasso
q, alpha, source, target = sys.argv[1:]
S = np.fromfile(source).reshape(int(q), -1)
start = time.perf_counter()
precision = graphical_lasso(S, float(alpha), enet_tol=1e-8)[1]
print(time.perf_counter() - start)
precision.tofile(target)
"""
    return _graphical_lasso([sys.executable, "-c", script], problem, folder, limit)


def _in_r(package: str, call: str, problem: GaussianProblem, folder: Path, limit: float) -> Answer:
    program = shutil.which(os.environ.get(f"{package.upper()}_RSCRIPT", "Rscript"))
    if program is None:
        raise AbsentError
    if subprocess.run([program, "-e", f"library({package})"], capture_output=True).returncode:
        raise AbsentError
    script = folder / "peer.R"
    script.write_text(f"""
library({package})
given <- commandArgs(TRUE); q <- as.integer(given[1]); alpha <- as.numeric(given[2])
S <- matrix(readBin(given[3], "double", q * q), q)
rho <- alpha * (1 - diag(q))
seconds <- c()
while (length(seconds) < 3 && sum(seconds) < 2) {{
    seconds <- c(seconds, system.time(fit <- {call})[["elapsed"]])
}}
cat(min(seconds))
writeBin(as.vector(fit$wi), given[4])
""")
    return _graphical_lasso([program, script], problem, folder, limit)


def _graphical_lasso(command: list, problem: GaussianProblem, folder: Path, limit: float) -> Answer:
    n, q = problem.Y.shape
    (problem.Y.T @ problem.Y / n).tofile(folder / "S")
    seconds = float(
        _run([*command, q, problem.alpha_undirected, folder / "S", folder / "L"], limit)
    )
    precision = np.fromfile(folder / "L").reshape(q, q)
    return Answer((precision + precision.T) / 2, np.empty((0, q)), seconds)


def _run(command: list, limit: float) -> str:
    return subprocess.run(
        list(map(str, command)),
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
        timeout=limit,
    ).stdout


def _read_triplets(path: Path) -> np.ndarray:
    size, entries = np.split(np.loadtxt(path, ndmin=2), [1])
    matrix = np.zeros(size[0, :2].astype(int))
    matrix[tuple(entries[:, :2].T.astype(int) - 1)] = entries[:, 2]
    return matrix
