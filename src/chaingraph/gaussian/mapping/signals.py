"""Find the independent signals of each target, and the markers that may be the cause of each.

Lead markers are added one at a time. Each signal is then mapped given the others' leads: with one
cause among the markers linked to its lead, a marker's probability is in proportion to its
likelihood ratio (Maller et al. 2012).

A target is seen in two ways. *Given its neighbours* it has less noise if they share a hidden cause,
and only direct effects remain. *Alone*, less what the fit passes along to it, it is the efficient
test if its neighbours follow it, since they then take a part of the signal with the noise. Which
holds is not known, so the two likelihood ratios are averaged. That a signal far from the gene is
direct is judged given the neighbours only, because that does not rest on the fit's other edges.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.special import chdtrc, chdtri

from chaingraph.gaussian.mapping.genome import Genome
from chaingraph.gaussian.mapping.totals import by_chromosome, passing, peaks
from chaingraph.gaussian.model.locus_map import MOST_COVERAGE
from chaingraph.gaussian.model.positions import Positions
from chaingraph.gaussian.regression.fits import orthogonalised, residuals
from chaingraph.gaussian.regression.panel import Panel, Sources
from chaingraph.gaussian.regression.scan import SCREENED, is_large

_CHANCE_SIGNALS = 0.1  # for a target, near it and again elsewhere, among those that are kept
_MOST_LEADS = 10
_SWEEPS = 3
_VISIBLE = 1.96  # the z that a distant signal needs in the target by itself
_COLLINEAR = 1e-3
_BATCH_CELLS = 2**23
_LEAST_SHARE = 16  # of a batch, in columns: a target has its sources as well as its window


@dataclass(frozen=True, eq=False)
class Signal:
    """``columns`` of the genome, likeliest first, and the probability that each is the cause.

    ``p_value`` is that of a single test. It was the best of ``tests`` near the target, or if that
    is zero, the best of the genome. A ``local`` signal lies near its target either way.
    """

    target: int
    columns: np.ndarray
    probabilities: np.ndarray
    correlation: float
    p_value: float
    tests: float
    local: bool


@dataclass(frozen=True, eq=False)
class View:
    """Targets, and the sources that each is regressed on whatever its leads."""

    panel: Panel
    given: Sources


@dataclass(frozen=True, eq=False)
class Targets:
    """What is known of each target before the search, with markers as columns of the genome.

    ``near`` has those within the window, which amount to ``tests`` independent tests. ``edges``
    are tried first, and ``barred`` never.
    """

    positions: Positions
    near: Sources
    tests: np.ndarray
    edges: Sources
    barred: Sources


class SignalSearch:
    """The search in one panel. The first view is that given the neighbours."""

    def __init__(self, views: Sequence[View], genome: Genome, targets: Targets) -> None:
        self._views, self._genome, self._targets = views, genome, targets
        self._panel = views[0].panel
        self._allowed = np.zeros(len(genome.copies), bool)
        self._allowed[self._panel.candidates] = True
        self._leads: dict[int, list[int]] = {j: [] for j in self._panel.targets.tolist()}
        self._near = {j: self._open_to(j, targets.near[j]) for j in self._leads}
        self._proposals = {j: self._open_to(j, targets.edges[j]) for j in self._leads}
        self._far_bar = genome.threshold(_CHANCE_SIGNALS)
        self._near_bars = chdtri(1, _CHANCE_SIGNALS / targets.tests)
        self._linked: dict[int, np.ndarray] = {}

    def run(self, totals: np.ndarray | None) -> list[Signal]:
        """``totals`` are the cells of a scan of each target by itself, if one was made.

        Where a pass over the genome takes long, their peaks stand in for the scans of residuals.
        """
        unscanned = list(self._leads)
        if totals is not None and is_large(self._panel):
            self._proposed(peaks(totals, by_chromosome(totals, self._genome)))
            unscanned = []
        self._grow(list(self._leads))
        while unscanned:
            unscanned = self._grow(self._propose(unscanned))
        found: dict[int, list[Signal]] = {}
        unsettled = [j for j, leads in self._leads.items() if leads]
        for _ in range(_SWEEPS):
            before = {j: list(self._leads[j]) for j in unsettled}
            found |= self._map(unsettled)
            unsettled = [j for j in unsettled if self._leads[j] not in (before[j], [])]
        return [signal for signals in found.values() for signal in signals]

    def _open_to(self, target: int, columns: np.ndarray) -> np.ndarray:
        columns, barred = columns[self._allowed[columns]], self._targets.barred[target]
        return columns[~np.isin(columns, barred)] if len(barred) else columns

    def _first_near(self, target: int) -> bool:
        """Only one signal has the low bar of the window: a strong cause that lies between two
        markers leaves a weak signal beside it."""
        genes, places = self._targets.positions, self._genome.places
        return not any(
            places.chromosome[lead] == genes.chromosome[target]
            and abs(places.position[lead] - genes.position[target]) <= 3 * self._genome.window
            for lead in self._leads[target]
        )

    def _grow(self, targets: list[int]) -> list[int]:
        """Add the best proposal or nearby marker while one passes. Returns those that gained."""
        gained: dict[int, None] = {}
        while targets:
            near = {j: self._near[j][: None if self._first_near(j) else 0] for j in targets}
            for j in targets:
                kept = [column for column in self._proposals[j] if column not in self._leads[j]]
                self._proposals[j] = np.array(kept, np.int64)
            windows = {j: np.concatenate([near[j], self._proposals[j]]) for j in targets}
            windows = {j: w for j, w in windows.items() if len(w) and self._has_room(j)}
            targets = []
            for j, _, ratios in self._tests(windows, self._leads):
                margins, size = ratios[0] - self._far_bar, len(near[j])
                margins[:size] = _averaged(ratios[:, :size]) - self._near_bars[j]
                if margins[best := margins.argmax()] > 0:
                    self._leads[j].append(int(windows[j][best]))
                    targets.append(j)
            gained |= dict.fromkeys(targets)
        return list(gained)

    def _has_room(self, target: int) -> bool:
        used = len(self._leads[target])
        return (
            used < _MOST_LEADS and 2 * (used + len(self._views[0].given[target])) < self._panel.dof
        )

    def _propose(self, targets: list[int]) -> list[int]:
        """One pass over the genome, for the marker that best fits each target's residuals."""
        panel = replace(self._panel, targets=np.array(targets))
        left = residuals(panel, self._with_leads(self._views[0], self._leads, targets))
        cells = passing(panel, left, SCREENED * self._far_bar)
        return self._proposed(peaks(cells, cells[0]))

    def _proposed(self, pairs: Iterable[tuple[int, int]]) -> list[int]:
        targets = {}
        for j, column in pairs:
            targets[j] = np.append(self._proposals[j], self._open_to(j, np.array([column])))
            self._proposals[j] = targets[j]
        return list(targets)

    def _map(self, targets: list[int]) -> dict[int, list[Signal]]:
        """Map each signal in turn, the last found first. Its lead moves, or goes if it fails."""
        found: dict[int, list[Signal]] = {j: [] for j in targets}
        new = {lead for j in targets for lead in self._leads[j]} - self._linked.keys()
        self._linked |= self._genome.linked(np.array(list(new), np.int64))
        for slot in reversed(range(max((len(self._leads[j]) for j in targets), default=0))):
            taken = {j: self._leads[j].pop(slot) for j in targets if slot < len(self._leads[j])}
            windows = {j: self._open_to(j, self._linked[lead]) for j, lead in taken.items()}
            for j, correlations, ratios in self._tests(windows, self._leads):
                if signal := self._signal(j, windows[j], correlations, ratios):
                    self._leads[j].insert(slot, int(signal.columns[0]))
                    found[j].append(signal)
        return found

    def _signal(
        self, target: int, window: np.ndarray, correlations: np.ndarray, ratios: np.ndarray
    ) -> Signal | None:
        genome, averaged = self._genome, _averaged(ratios)
        order = np.argsort(-averaged, kind="stable")
        weights = np.exp((averaged[order] - averaged.max()) / 2) * genome.copies[window[order]]
        weights /= weights.sum()
        usual, size = np.searchsorted(weights.cumsum(), [0.95, MOST_COVERAGE]) + 1
        near = _among(window, self._near[target])
        local = bool(near.any()) and self._reaches(target, window[order[:usual]])
        statistic, bar, tests = ratios[0].max(), self._far_bar, 0.0
        if local and self._first_near(target):
            statistic, bar = averaged[near].max(), self._near_bars[target]
            tests = self._targets.tests[target]
        lead = order[0]
        sign = float(correlations[ratios[:, lead].argmax(), lead])
        if statistic <= bar or not (local or self._visible(target, window[lead], sign)):
            return None
        p_value = chdtrc(1, statistic)
        return Signal(target, window[order[:size]], weights[:size], sign, p_value, tests, local)

    def _reaches(self, target: int, columns: np.ndarray) -> bool:
        """Whether the stretch that these columns span comes within the window of the target."""
        along = self._genome.places.position[columns]
        near = self._genome.places.position[self._near[target]]
        return bool(np.fmin.reduce(along) <= near.max() and near.min() <= np.fmax.reduce(along))

    def _visible(self, target: int, column: int, sign: float) -> bool:
        """Given a neighbour that shares a hidden cause, that one's own locus shows reversed."""
        marker, own = (
            self._panel.inputs.columns(np.array([column]))[:, 0],
            self._panel.outputs[:, target],
        )
        correlation = marker @ own / np.sqrt((marker @ marker) * (own @ own))
        return bool(np.sign(sign) * correlation * self._panel.dof**0.5 > _VISIBLE)

    def _with_leads(self, view: View, leads: dict[int, list[int]], targets: list[int]) -> Sources:
        given, offset = list(view.given), view.panel.n_outputs
        for j in targets:
            if leads[j]:
                given[j] = np.concatenate([given[j], np.add(leads[j], offset)])
        return given

    def _tests(
        self, windows: dict[int, np.ndarray], leads: dict[int, list[int]]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each target, views x window: partial correlations, and chi-squared statistics."""
        sizes = np.array([len(window) for window in windows.values()], int)
        batches = np.cumsum(sizes + _LEAST_SHARE) * self._panel.inputs.n_rows // _BATCH_CELLS
        for batch in np.unique(batches):
            targets = [*compress(windows, batches == batch)]
            bases = [self._bases(view, leads, targets) for view in self._views]
            columns = self._panel.inputs.columns(np.concatenate([windows[j] for j in targets]))
            parts = np.hsplit(columns, sizes[batches == batch].cumsum()[:-1])
            for k, (j, rows) in enumerate(zip(targets, parts, strict=True)):
                lengths = np.vecdot(rows.T, rows.T)
                correlations = np.array([_partial(own[k] @ rows, lengths) for own in bases])
                dof = np.array([[self._panel.dof - len(own[k]) - 0.5] for own in bases])
                yield j, correlations, -dof * np.log1p(1e-12 - correlations**2)

    def _bases(
        self, view: View, leads: dict[int, list[int]], targets: list[int]
    ) -> dict[int, np.ndarray]:
        panel = replace(view.panel, targets=np.array(targets))
        found: dict[int, np.ndarray] = {}
        for places, bases in orthogonalised(panel, self._with_leads(view, leads, targets)):
            bases[:, -1] /= np.maximum(np.linalg.norm(bases[:, -1], axis=1, keepdims=True), 1e-30)
            found |= zip(places.tolist(), bases, strict=True)
        return found


def _among(values: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """``np.isin`` for a short sorted array, in a tenth of its time."""
    return np.searchsorted(ordered, values) < np.searchsorted(ordered, values, "right")


def _partial(products: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """From the products of markers with a basis, whose last row is the target's residual."""
    left = lengths - np.einsum("ij,ij->j", products[:-1], products[:-1])
    return products[-1] / np.sqrt(np.where(left > _COLLINEAR * lengths, left, np.inf))


def _averaged(ratios: np.ndarray) -> np.ndarray:
    """Twice the logarithm of the mean likelihood ratio over the views."""
    return 2 * (np.logaddexp.reduce(ratios / 2, axis=0) - np.log(len(ratios)))
