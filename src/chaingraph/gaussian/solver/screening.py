"""Choosing the working set, and proving that the edges outside it are zero."""

from collections.abc import Callable
from functools import partial

import numpy as np

from chaingraph import progress
from chaingraph.gaussian.solver.columns.products import FLOAT32, Blocks, Products, blocks_of, norms
from chaingraph.gaussian.solver.kernels.heaps import keep_largest
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution
from chaingraph.gaussian.solver.working_set import (
    distinct,
    edges_of,
    ends_of,
    keyed,
    look_up,
    mirrored,
    row_blocks,
)
from chaingraph.parallel import checkpoint

_FIRST_QUOTA = 16
_FREE_SCREENS = 5  # after these the set only grows, so that it cannot cycle
_SCREEN_SHARE = 0.25  # of the time that a fit has left, if the screen is of all sources

Heaps = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The places of some outputs, their sources, and the sizes of their slopes."""


class Screen:
    """Chooses each output's candidates, and bounds the slopes of all the edges left out."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem, self._penalty = problem, penalty
        self._weighted, self._weights = keyed(
            problem, penalty.undirected_weights, penalty.directed_weights
        )
        outputs = range(problem.n_outputs)
        self._undirected = _Shortlist(problem, outputs, penalty.undirected, self._weighted)
        self._inputs = Watch(problem, "directed", penalty.directed, self._weighted)
        self._kept = self._candidates = np.empty(0, np.int64)
        self._screens = 0

    def look(
        self, support: np.ndarray, sigma: np.ndarray, fitted: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Screen at a point with the keys ``support``. Return the keys that may have the largest
        violation, and how far the slopes of all but the candidates can pass the penalty."""
        problem, alpha, width = self._problem, self._penalty.undirected, self._problem.n_sources
        slopes = partial(_whole, _output_slopes(problem, sigma, fitted))
        rounding, outputs = _output_rounding(problem, fitted, alpha), np.arange(problem.n_outputs)
        keys, sizes, ceilings = self._undirected.draw(outputs, support, slopes, 0.9, rounding)
        outside = ceilings.max() - alpha
        excess, errors = sizes - np.float64(alpha), rounding[keys // width]
        if problem.n_inputs:
            inputs = self._inputs
            outside = max(outside, 2 * inputs.update(support, problem.vectors - fitted))
            keys = np.concatenate([keys, inputs.candidates])
            excess = np.concatenate([excess, 2 * inputs.excess])
            errors = np.concatenate([errors, 2 * inputs.errors[inputs.candidates // width]])
        self._candidates, self._excess, self._most = keys, excess, excess + errors
        suspects = keys.compress(self._most >= (excess - errors).max(initial=0))
        allowed = self._weighted[self._weights < np.inf]
        return np.concatenate([suspects, allowed]), float(outside)

    def left_out(self, keys: np.ndarray) -> tuple[float, float]:
        """How far the latest candidates not among these pass the penalty: about, and at most."""
        absent = np.flatnonzero(look_up(self._candidates, keys, keys, -1) < 0)
        return self._excess[absent].max(initial=-np.inf), self._most[absent].max(initial=-np.inf)

    def around(self, support: np.ndarray) -> np.ndarray:
        """The keys of a working set: these and the latest candidates, from both ends."""
        found = np.concatenate([support, self._candidates])
        keys = distinct(found, mirrored(self._problem, found), self._weighted, self._kept)
        keys = keys[look_up(keys, self._weighted, self._weights, 1.0) < np.inf]
        self._screens += 1
        if self._screens > _FREE_SCREENS:
            self._kept = keys
        return keys

    def penalties(self, keys: np.ndarray) -> np.ndarray:
        problem, penalty = self._problem, self._penalty
        links = ends_of(problem, keys)[1] < problem.n_outputs
        weights = look_up(keys, self._weighted, self._weights, 1.0)
        usual = np.where(links, penalty.undirected, penalty.directed)
        return np.multiply(weights, usual, out=weights, where=weights < np.inf)


class Watch:
    """The sources of one kind whose products with each output's residuals are largest.

    For inputs this is X'R, the one product that costs n p q. It is taken roughly, a block at a
    time, and only the largest few of each output are kept. The next largest, plus rounding, is a
    *ceiling* on the rest. By Cauchy-Schwarz a ceiling rises by no more than the residuals move, so
    an output is screened again only when that could matter. Each candidate has the ``excess`` of
    its slope over the penalty, which is right to within its output's ``errors``.
    """

    def __init__(self, problem: Problem, kind: str, alpha: float, weighted: np.ndarray) -> None:
        q, self._alpha, self._width = problem.n_outputs, alpha, problem.n_sources
        if kind == "directed":
            self._sources, self._inputs, self._unit = (
                range(q, self._width),
                problem.inputs,
                problem.n**-0.5,
            )
            self._reach = problem.inputs.largest_norm * self._unit
        else:
            self._sources, self._rows = range(q), problem.vectors.astype(np.float32).__getitem__
            self._reach = norms(problem.vectors).max()
        self._shortlist = _Shortlist(problem, self._sources, alpha, weighted)
        self._ceilings, self._rounding, self.errors = np.full((3, q), np.inf)
        self._residuals = np.zeros((q, len(problem.outputs)))
        self.candidates, self.excess = np.empty(0, np.int64), np.empty(0)

    def update(self, support: np.ndarray, residuals: np.ndarray) -> float:
        """Bring the candidates up to date; return how far another slope can pass the penalty."""
        rises = self._reach * norms(residuals - self._residuals)
        stale = self._ceilings + rises > self._alpha
        if stale.any():
            residuals = residuals[stale]
            share = _SCREEN_SHARE * stale.mean() * len(self._sources) / self._width
            with progress.step("screening", share=share):
                slopes, rounding = self._slopes(residuals)
                found, sizes, self._ceilings[stale] = self._shortlist.draw(
                    np.flatnonzero(stale), support, slopes, 0.7, rounding
                )
            self._residuals[stale], self._rounding[stale], rises[stale] = residuals, rounding, 0
            valid = ~stale[self.candidates // self._width]
            self.candidates = np.concatenate([self.candidates[valid], found])
            self.excess = np.concatenate([self.excess[valid], sizes - np.float64(self._alpha)])
        self.errors = self._rounding + rises
        return (self._ceilings + rises).max() - self._alpha

    def _slopes(self, residuals: np.ndarray) -> tuple[Callable[..., list[Heaps]], np.ndarray]:
        """What reduces the products of the sources with these rows, and bounds on their errors."""
        if self._sources.start:
            products = Products(self._inputs, residuals * self._unit, self._alpha)
            return products.reduced, products.errors
        blocks = blocks_of(self._rows, len(self._sources), residuals.astype(np.float32))
        rounding = (residuals.shape[1] + 3) * FLOAT32 * self._reach * norms(residuals)
        return partial(_whole, blocks), rounding


class Support:
    """In place of a Screen: the edges of a solution, unpenalised, and no others."""

    def __init__(self, problem: Problem, solution: Solution) -> None:
        self._keys = edges_of(problem, solution)[0]

    def look(
        self, support: np.ndarray, sigma: np.ndarray, fitted: np.ndarray
    ) -> tuple[np.ndarray, float]:
        return self._keys, -np.inf

    def left_out(self, keys: np.ndarray) -> tuple[float, float]:
        return -np.inf, -np.inf

    def around(self, support: np.ndarray) -> np.ndarray:
        return self._keys

    def penalties(self, keys: np.ndarray) -> np.ndarray:
        return look_up(keys, self._keys, np.zeros(len(self._keys)), np.inf)


class _Shortlist:
    """Edges of one kind with the largest slopes: as many as an output has, and its quota more."""

    def __init__(
        self, problem: Problem, sources: range, alpha: float, weighted: np.ndarray
    ) -> None:
        self._problem, self._sources, self._alpha = problem, sources, alpha
        self._quotas = np.full(problem.n_outputs, _FIRST_QUOTA)
        self._weighted = self._own(weighted)

    def draw(
        self,
        outputs: np.ndarray,
        support: np.ndarray,
        slopes: Callable[..., list[Heaps]],
        share: float,
        rounding: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Keys into ``outputs`` with slopes over a ``share`` of the penalty, the sizes of those
        slopes, and the ceilings."""
        wanted = self._quotas + np.bincount(self._own(support)[0], minlength=len(self._quotas))
        room = np.minimum(wanted[outputs], len(self._sources) + 1)
        floors = (share * self._alpha - rounding).astype(np.float32)
        ends, sources = self._weighted
        hidden = look_up(ends, outputs, np.arange(len(outputs)), -1), sources
        places, found, sizes = _merged(slopes(_largest, (room, floors, hidden)), room)
        ends = np.bincount(places, minlength=len(room))
        if len(full := np.flatnonzero(ends == room)):  # the least that is kept bounds the rest
            floors[full] = sizes[ends.cumsum()[full] - room[full]]
        ceilings = floors + rounding
        crowded = ceilings > 0.99 * self._alpha
        self._quotas[outputs[crowded]] = np.minimum(2 * self._quotas[outputs], room * 2)[crowded]
        keys = outputs[places] * self._problem.n_sources + self._sources.start + found
        return keys, sizes, ceilings

    def _own(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outputs of the keys of this kind, and their sources counted within the kind."""
        outputs, sources = ends_of(self._problem, keys)
        own = np.flatnonzero((self._sources.start <= sources) & (sources < self._sources.stop))
        return outputs[own], sources[own] - self._sources.start


def _largest(blocks: Blocks, wanted: tuple) -> Heaps:
    """Each output's largest slopes over its floor, up to its room. If full, the least is first."""
    room, floors, (columns, sources) = wanted
    starts, floors = np.concatenate([[0], np.cumsum(room)]), floors.copy()
    sizes, found = np.repeat(floors, room), np.full(starts[-1], -1)
    for first, left, block in blocks:
        if len(columns):  # edges with a penalty of their own are always in the set, or never
            inside = (left <= columns) & (columns < left + block.shape[1])
            inside &= (first <= sources) & (sources < first + len(block))
            block[sources[inside] - first, columns[inside] - left] = np.nan
        keep_largest(block, first, floors[None, left:], starts[left:], (sizes, found))
    kept = np.flatnonzero(found >= 0)
    return np.repeat(np.arange(len(room)), room)[kept], found[kept], sizes[kept]


def _merged(parts: list[Heaps], room: np.ndarray) -> Heaps:
    """The largest of several shards' largest."""
    if len(parts) == 1:
        return parts[0]
    places, found, sizes = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(places << 32 | sizes.view(np.int32), kind="stable")
    ends = np.bincount(places, minlength=len(room)).cumsum()
    order = order[np.arange(len(order)) >= (ends - room)[places[order]]]
    return places[order], found[order], sizes[order]


def _whole(blocks: Blocks, task: Callable[..., Heaps], argument: object) -> list[Heaps]:
    return [task(blocks, argument)]


def _output_slopes(problem: Problem, sigma: np.ndarray, fitted: np.ndarray) -> Blocks:
    """Blocks that cover the lower triangle of S - W: an edge need be seen from only one end."""
    q, covariance = len(fitted), problem.covariance
    left = right = fitted.astype(np.float32) if fitted.any() else np.empty((q, 0), np.float32)
    if covariance is None:
        right = np.hstack([left, problem.vectors], dtype=np.float32)
        left = np.hstack([left, -problem.vectors], dtype=np.float32)
    for rows in row_blocks(q, q, max(2**16, 128 * q if left.size else 0)):
        checkpoint()
        cells = slice(rows.start, end := min(rows.stop, q)), slice(end)
        slopes = np.empty(sigma[cells].shape, np.float32)
        np.subtract(0 if covariance is None else covariance[cells], sigma[cells], out=slopes)
        if left.size:
            slopes -= left[rows] @ right[:end].T
        np.fill_diagonal(slopes[:, rows], np.nan)  # which passes no floor
        yield rows.start, 0, slopes


def _output_rounding(problem: Problem, fitted: np.ndarray, alpha: float) -> np.ndarray:
    """For each output, a bound on the rounding in its ``_output_slopes`` near ``alpha``."""
    squares, terms = norms(fitted).astype(float) ** 2, fitted.shape[1]
    if problem.covariance is None or problem.covariance.dtype == np.float32:
        squares, terms = squares + problem.variances, terms + len(problem.outputs)
    return FLOAT32 * (2 * alpha + (terms + 5) * np.sqrt(squares * squares.max()))
