"""The t test of each edge, in the regression of its target on the other sources.

A source that adds next to nothing must not be conditioned on: a marker would hide its linked
neighbour, and chance sources shrink the residual. So the weakest are dropped, one at a time, until
a *core* is left. Every edge is tested given the core. One that was dropped is also credited with no
more than it added at that moment, so that of a locus's markers only one can pass.

An undirected edge has three regressions: of each end on the other, given its own core, and of one
on the other given both cores. The first two each see, beyond the third, the variation that the
other end gets from its own sources. So the efficient score is the first two less the third, and so
is its variance.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr
from scipy.stats import rankdata

from chaingraph.gaussian.regression.fits import Columns, gram, t_of
from chaingraph.gaussian.regression.panel import Panel, Sources, no_sources
from chaingraph.gaussian.regression.scan import grown
from chaingraph.parallel import checkpoint

_MOST_SOURCES = 1 / 2  # of the degrees of freedom
_SPIKY = 8.0  # the kurtosis of a marker that about one sample in ten carries

Unseen = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""For pairs of targets and sources, the number of samples in which either was filled in."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """One entry for each edge. An undirected one has its smaller end as the source.

    ``errors`` are standard errors of the edges' weights.
    """

    targets: np.ndarray
    sources: np.ndarray
    errors: np.ndarray
    p_values: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Evidence"]) -> "Evidence":
        empty = cls(*np.empty((2, 0), np.int64), *np.empty((2, 0)))
        columns = zip(*(vars(part).values() for part in (empty, *parts)), strict=True)
        return cls(*map(np.concatenate, columns))


class Regressions:
    """The targets of one panel, each on its sources, which come with the strongest first."""

    def __init__(self, panel: Panel, sources: Sources, unseen: Unseen) -> None:
        self._panel, self._sources, self._unseen = panel, sources, unseen
        self._wanted = np.zeros(panel.n_sources, bool)
        self._wanted[panel.n_outputs + panel.candidates] = True
        tested = [j for j in panel.targets if self._wanted[sources[j]].any()]
        used = np.arange(panel.n_outputs) if panel.links else np.array(tested, np.int64)
        self._columns = Columns(panel, [used, *(sources[j] for j in used)])
        self._eliminations: dict[int, _Elimination] = {}

    def core(self, target: int) -> np.ndarray:
        return self._eliminated(target).core

    def directed(self) -> Evidence:
        """The edges from the panel's candidates."""
        chosen = [(j, self._wanted[self._sources[j]]) for j in self._panel.targets.tolist()]
        chosen = [(j, wanted) for j, wanted in chosen if wanted.any()]
        if not chosen:
            return Evidence.joined([])
        targets = np.concatenate([np.full(wanted.sum(), j) for j, wanted in chosen])
        sources = np.concatenate([self._sources[j][wanted] for j, wanted in chosen])
        added, spread = np.hstack([self._eliminated(j).figures[:, w] for j, w in chosen])
        sets = [_set(self.core(j), i, j) for j, i in zip(targets, sources, strict=True)]
        correlations, _, dof = self._correlations(sets, targets, sources)
        samples = slice(self._panel.inputs.n_samples)
        used, places = np.unique(sources, return_inverse=True)
        for k in np.flatnonzero(spiky(self._columns[used][:, samples])[places]):
            added[k] = min(added[k], by_ranks(self._columns[sets[k]][:, samples]))
        variances = spread * (1 + correlations**2 / (2 - 2 * correlations**2))
        p_values = _p_values(t_of(np.minimum(abs(correlations), added), dof), dof)
        return Evidence(targets, sources, np.sqrt(variances / dof), p_values)

    def undirected(self) -> Evidence:
        """The edges from each target to the earlier outputs."""
        ends = self._panel.targets.tolist() if self._panel.links else []
        pairs = [(j, i) for j in ends for i in self._sources[j].tolist() if i < j]
        cores = self._completed_cores(np.unique(np.array(pairs, np.int64)))
        targets, sources = np.array(pairs, np.int64).reshape(-1, 2).T
        sets = [_set(np.union1d(cores[i], cores[j]), i, j) for j, i in pairs]
        correlations, lengths, dof = self._correlations(sets, targets, sources)
        score, information = -t_of(correlations, dof), -np.ones(len(pairs))
        for ends, length in zip((pairs, [pair[::-1] for pair in pairs]), lengths, strict=True):
            own = [_set(cores[j], i, j) for j, i in ends]
            partial, own_lengths, own_dof = self._correlations(own, targets, sources)
            gain = own_lengths[0] / length
            score += gain * t_of(partial, own_dof)
            information += gain**2
        errors = (1 - correlations**2) / np.sqrt(dof * information)
        return Evidence(targets, sources, errors, _p_values(score / np.sqrt(information), dof))

    def _completed_cores(self, outputs: np.ndarray) -> Sources:
        """Their cores, each with any convincing input that the fit gave only to other outputs.

        Outputs that share a parent look joined if the fit has missed its edges to them.
        """
        panel, cores = self._panel, no_sources(self._panel.n_outputs)
        if not len(outputs):
            return cores
        for j in outputs.tolist():
            cores[j] = self.core(j)
        used = np.unique(np.concatenate(self._sources)) - panel.n_outputs
        panel = replace(panel, targets=outputs, candidates=used[used >= 0])
        return grown([panel], cores, panel.convincing)

    def _eliminated(self, target: int) -> "_Elimination":
        if target not in self._eliminations:
            self._eliminations[target] = _Elimination(
                self._panel, self._columns, target, self._sources[target]
            )
        return self._eliminations[target]

    def _correlations(
        self, sets: list[np.ndarray], targets: np.ndarray, sources: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``partial_correlations``, and their degrees of freedom: filled-in cells add none."""
        used = np.array([len(members) - 1 for members in sets], int)
        dof = self._panel.dof - used - self._unseen(targets, sources)
        correlations, lengths = self._columns.partial_correlations(sets)
        return np.where(dof > 0, correlations, 0), lengths, np.maximum(dof, 1)


class _Elimination:
    """Backward elimination for one target, until each source beats the best of its kind by chance.

    ``figures`` has two rows, with a column for each source: the size of its partial correlation
    when it was dropped (one in the core), and the variance of its weight in one sample.
    """

    def __init__(self, panel: Panel, columns: Columns, target: int, sources: np.ndarray) -> None:
        checkpoint()
        self.figures = np.ones((2, len(sources)))
        size = min(len(sources), int(_MOST_SOURCES * panel.dof))
        products = gram(columns[np.append(sources[:size], target)])
        inverse = np.linalg.inv(products[:-1, :-1])
        self.figures[1, :size] = inverse.diagonal() * panel.inputs.n_samples
        rivals = np.where(sources[:size] < panel.n_outputs, panel.n_outputs, panel.inputs.n_columns)
        bars, kept = 2 * np.log(np.maximum(rivals, 3)), np.ones(size, bool)
        slopes = inverse @ products[:-1, -1]
        left = max(products[-1, -1] - slopes @ products[:-1, -1], 1e-300)
        for count in range(size, 0, -1):
            gains = np.where(kept, slopes**2 / np.maximum(inverse.diagonal(), 1e-300), np.inf)
            k = int((gains / bars).argmin())
            if gains[k] * (panel.dof - count) > bars[k] * left:
                break
            left += gains[k]
            kept[k], self.figures[0, k] = False, (gains[k] / left) ** 0.5
            pivot = inverse[k] / inverse[k, k]
            slopes -= pivot * slopes[k]
            inverse -= np.outer(pivot, inverse[k])
        self.core = sources[:size][kept]


def spiky(rows: np.ndarray) -> np.ndarray:
    """Marks the centred rows that a few samples dominate, as carriers do a rare marker."""
    squares = rows * rows
    return np.vecdot(squares, squares) * rows.shape[1] > _SPIKY * squares.sum(axis=1) ** 2


def by_ranks(rows: np.ndarray) -> float:
    """The size of the last two rows' partial correlation, with the last's residuals as ranks.

    With few carriers no average tames a heavy tail, and the t distribution fails far out.
    """
    given = rows[:-2]
    left = rows[-1] - np.linalg.solve(gram(given), given @ rows[-1]) @ given
    scores = ndtri(rankdata(left) / (len(left) + 1))
    last = np.linalg.cholesky(gram(np.vstack([rows[:-1], scores])))[-1, -2:]
    return float(abs(last[0]) / np.hypot(*last))


def _set(given: np.ndarray, source: int, target: int) -> np.ndarray:
    return np.concatenate([given[(given != source) & (given != target)], [source, target]])


def _p_values(t: np.ndarray, dof: np.ndarray) -> np.ndarray:
    return 2 * stdtr(dof, -abs(t))
