"""A newcomer's waits on the command line, in wall time: python -m benchmarks.startup"""

import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import chaingraph as cg
from benchmarks.measure import print_table, run_measured

PROGRAM = Path(sys.executable).with_name("chaingraph")


def row(title: str, arguments: list, repeats: int) -> list[str]:
    seconds = median(run_measured([PROGRAM, *arguments])[1] for _ in range(repeats))
    return [title, f"{seconds:.2f}"]


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        # Empty caches of compiled kernels and of fonts, as after installing.
        os.environ.update(NUMBA_CACHE_DIR=str(folder / "numba"), MPLCONFIGDIR=str(folder / "fonts"))
        cg.datasets.icu().to_csv(folder / "icu.csv", index=False)
        demo = ["demo", "--out", folder / "demo", "--force"]
        rows = [
            row("the first demo, with both reports", demo, 1),
            row("a later demo", demo, 3),
            row("--help", ["--help"], 5),
            row("the ICU search", ["search", folder / "icu.csv", "--counts", "count"], 5),
        ]
    print_table(["command", "median seconds"], rows)


if __name__ == "__main__":
    main()
