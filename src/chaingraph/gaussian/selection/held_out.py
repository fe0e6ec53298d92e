"""Choose penalties on held-out samples: by likelihood over folds, or squared error on one split.

Penalties lie on a geometric lattice. A window of three by three moves until its centre is best, so
the dense fits far from the optimum, which cost the most, are never made.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from chaingraph.gaussian.conditioning import condition
from chaingraph.gaussian.fitting import subsamples
from chaingraph.gaussian.fitting.data import KINDS, ChainData
from chaingraph.gaussian.fitting.em import Estimate, estimate, with_fits
from chaingraph.gaussian.fitting.layer import LayerFit, count_edges
from chaingraph.gaussian.fitting.pool import over_resamples
from chaingraph.gaussian.network import Equation
from chaingraph.gaussian.selection import common
from chaingraph.gaussian.solver.problem import Penalty, Solution

VALIDATION_SHARE = 4  # one sample in four, as in McCarter and Kim (2014)

_RATIOS = 2**0.5, 2.0
_STEPS = range(-10, 11), range(-5, 8)  # around the light penalties
_MOST_ROUNDS = 3
_MUCH_MISSING = 0.1

Point = tuple[int, int]


def select_by_held_out(
    data: ChainData, rule: str, folds: int, rng: np.random.Generator
) -> common.Selection:
    names = common.open_layers(data)
    subsamples.check_enough(data, names, f"select={rule!r}", folds if rule == "cv" else 0)
    order = subsamples.shuffled(data, rng)
    held = [order[k::folds] for k in range(folds)] if rule == "cv" else [order[::VALIDATION_SHARE]]
    splits = [
        _Split(np.setdiff1d(order, rows), np.sort(rows), rule == "validation") for rows in held
    ]
    penalties = common.light_penalties(data)
    windows = {name: _Window(data, name, penalties[name]) for name in names}
    tried = [dict(penalties)]
    while True:
        splits = _settle(data, splits, windows, penalties)
        penalties |= {name: window.penalty(window.centre) for name, window in windows.items()}
        if penalties in tried or len(tried) == _MOST_ROUNDS or not _much_missing(data):
            break
        # The E-step behind these errors was that of the old penalties.
        tried.append(dict(penalties))
        splits = [replace(split, stale=True) for split in splits]
        for name in windows.keys() & data.uncertain:
            windows[name].outcomes.clear()
    final = estimate(data, penalties, tol=data.tol)
    return common.Selection(
        final,
        penalties,
        final.solutions,
        {
            name: common.path_table(w.rows(), list(w.outcomes).index(w.centre))
            for name, w in windows.items()
        },
        notices=tuple(t for n, w in windows.items() for t in w.notices(rule, final.solutions[n])),
    )


@dataclass(frozen=True, eq=False)
class _Split:
    """``anchor`` is the fit of the training rows that their E-step uses."""

    training: np.ndarray
    held: np.ndarray
    squared: bool
    anchor: Estimate | None = None
    stale: bool = True


@dataclass(frozen=True, eq=False)
class _Outcome:
    """One fit of one split, with its held-out loss summed over ``count`` cells or samples."""

    solution: Solution
    loss: float
    count: int


@dataclass(frozen=True, eq=False)
class _Job:
    split: _Split
    penalties: dict[str, Penalty]
    paths: dict[str, list[Penalty]]
    starts: dict[str, Solution]


class _Window:
    """One layer's place on its lattice, and each split's outcome at the points tried."""

    def __init__(self, data: ChainData, name: str, light: Penalty) -> None:
        self._name, self._plan, self._light = name, data.plans[name], light
        self._steps = [
            steps if kind in self._plan.open_kinds else range(1)
            for steps, kind in zip(_STEPS, KINDS, strict=True)
        ]
        self.centre: Point = (0, 0)
        self.outcomes: dict[Point, list[_Outcome]] = {}

    def penalty(self, point: Point) -> Penalty:
        directed, undirected = (ratio**step for ratio, step in zip(_RATIOS, point, strict=True))
        light = self._light
        return replace(
            light, directed=light.directed * directed, undirected=light.undirected * undirected
        )

    def wanted(self) -> list[Point]:
        """The window's untried points, from sparse to dense, each next to the one before."""
        d, u = self.centre
        snake = [(d + i, u + j * (-1) ** (i + 1)) for i, j in product((1, 0, -1), repeat=2)]
        return [
            point
            for point in snake
            if point not in self.outcomes
            and all(s in r for s, r in zip(point, self._steps, strict=True))
        ]

    def move(self) -> None:
        """Go to the best point. Among equals go denser, to find where the first edges enter."""
        self.centre = min(self.outcomes, key=lambda p: (round(self._criterion(p), 9), sum(p)))

    def rows(self) -> list[dict[str, float]]:
        return [
            {
                **{f"alpha_{kind}": getattr(self.penalty(point), kind) for kind in KINDS},
                **{
                    f"n_{kind}": round(np.mean([count_edges(o.solution, kind) for o in outcomes]))
                    for kind in KINDS
                },
                "criterion": self._criterion(point),
            }
            for point, outcomes in self.outcomes.items()
        ]

    def notices(self, rule: str, solution: Solution) -> list[str]:
        found = []
        for step, steps, kind in zip(self.centre, self._steps, KINDS, strict=True):
            if kind not in self._plan.open_kinds:
                continue
            if not count_edges(solution, kind):
                found.append(common.at_sparse_edge(rule, self._name, kind))
            elif step == steps[0]:
                alpha = getattr(self.penalty(self.centre), kind)
                found.append(common.at_dense_edge(rule, self._name, kind, alpha))
        return found

    def _criterion(self, point: Point) -> float:
        outcomes = self.outcomes[point]
        return sum(o.loss for o in outcomes) / sum(o.count for o in outcomes)


def _settle(
    data: ChainData,
    splits: list[_Split],
    windows: dict[str, _Window],
    penalties: dict[str, Penalty],
) -> list[_Split]:
    while wanted := {name: points for name, w in windows.items() if (points := w.wanted())}:
        paths = {
            name: [windows[name].penalty(p) for p in points] for name, points in wanted.items()
        }
        known = {name: w.outcomes[w.centre] for name, w in windows.items() if w.outcomes}
        jobs = [
            _Job(
                split, penalties, paths, {name: found[k].solution for name, found in known.items()}
            )
            for k, split in enumerate(splits)
        ]
        results = over_resamples(_run, data, jobs, "Trying penalties on held-out samples")
        splits = [split for split, _ in results]
        for name, points in wanted.items():
            for k, point in enumerate(points):
                windows[name].outcomes[point] = [outcomes[name][k] for _, outcomes in results]
            windows[name].move()
    return splits


def _run(data: ChainData, job: _Job) -> tuple[_Split, dict[str, list[_Outcome]]]:
    split, part = job.split, data.take(job.split.training)
    if split.stale:
        split = replace(
            split, anchor=subsamples.anchor(part, job.penalties, split.anchor), stale=False
        )
    assert split.anchor is not None
    fits = subsamples.along_paths(
        part, split.anchor, job.paths, split.anchor.solutions | job.starts
    )
    outcomes = {}
    for name, path in fits.items():
        held = data.take(split.held[data.with_parents(name)[split.held]])
        outcomes[name] = [_outcome(held, name, fit, split.squared) for fit in path]
    return split, outcomes


def _outcome(held: ChainData, name: str, fit: LayerFit, squared: bool) -> _Outcome:
    """Gaps in the parents stand for their means; gaps in the layer itself are left out."""
    network = with_fits(Estimate({}, held.baseline), {name: fit}).network.modelling([name])
    values = {member: layer.values for member, layer in held.layers.items()}
    # Without parents every penalty predicts alike, and only the likelihood can choose.
    if squared and fit.component.parents:
        means = Equation(network, fit.component).mean(values, held.covariates)
        errors = ((values[name] - means) / fit.component.scales) ** 2
        return _Outcome(fit.solution, float(np.nansum(errors)), int(np.isfinite(errors).sum()))
    density = condition(network, values, held.covariates).log_likelihood.sum()
    units = np.isfinite(values[name]).sum(axis=0) @ np.log(fit.component.scales)
    return _Outcome(fit.solution, -float(density + units), len(held.covariates))


def _much_missing(data: ChainData) -> bool:
    return any(
        np.isnan(data.layers[name].values[data.serves[name]]).mean() > _MUCH_MISSING
        for name in data.uncertain
    )
