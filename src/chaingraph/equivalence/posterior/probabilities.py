"""How probable each edge is, over all the DAGs that the knowledge allows."""

import time
from collections.abc import Mapping, Sequence
from math import exp

import numpy as np
import pandas as pd

from chaingraph.equivalence.certainty import too_few_rows
from chaingraph.equivalence.options import Options
from chaingraph.equivalence.posterior.prior import prior_of
from chaingraph.equivalence.posterior.spread import CHAINS, Sample
from chaingraph.equivalence.problem import Problem
from chaingraph.errors import InputError, Notices, Option, check_choice, check_whole, counted
from chaingraph.graph.knowledge import Knowledge
from chaingraph.tables.prepare.options import TableOptions

MAX_VARIABLES = {"exact": 20, "sample": 200, "mc3": 200}
_CHEAP_VARIABLES = 16
_CHEAP_WORK, _BEARABLE_WORK, _MOST_WORK = 1e9, 2e10, 2e12  # steps to score every set
_LARGEST_STANDARD_ERROR = 0.02
_LEAST_LISTED_ERROR = 0.0005
_RESTARTS = {"mc3": 30, "sample": 5}  # of the order search that starts a chain
_SAMPLE = Option("method", "sample")


def edge_probabilities(
    table: object,
    *,
    method: str = "auto",
    steps: int | None = None,
    time_limit: float | None = None,
    prior: str = "auto",
    score: str = "bic",
    bic_multiplier: float = 1.0,
    prior_size: float = 1.0,
    columns: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    bins: Mapping[str, int | Sequence[float]] | None = None,
    column_types: str | Mapping[str, str] = "auto",
    counts: str | None = None,
    missing: str = "auto",
    knowledge: Knowledge | None = None,
    max_parents: int | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Return P(row -> column), over the DAGs that the knowledge allows.

    Each DAG weighs exp(score) times its prior.

    Parameters
    ----------
    table
        A table with one row a sample, or a ``Covariance``.
    method
        ``"exact"`` sums over all DAGs, of up to 20 variables. ``"sample"`` draws DAGs of up to 200
        variables by four chains, until they agree. ``"auto"`` chooses between those two.
        ``"mc3"`` is the classic sampler, which changes one edge at a time.
    steps, time_limit
        The most steps in each chain, and the most seconds of ``"sample"``. With neither, it stops
        after a fixed amount of work, which takes up to a minute on two cores.
    prior
        ``"uniform"`` makes all DAGs equally likely beforehand, and so expects half of all pairs to
        be joined. ``"sparse"`` divides a DAG's weight by N - 1 for each edge, with N variables,
        and expects about two neighbours to a variable. ``"auto"`` is uniform up to six variables.
    score, bic_multiplier, prior_size, knowledge, max_parents, random_state
        As in ``chaingraph.search``.
    columns, exclude, bins, column_types, counts, missing
        As in ``chaingraph.search``.

    Returns
    -------
    pandas.DataFrame
        Its ``attrs`` hold ``method``, ``prior``, its ``edge_weight``, ``notices``, ``converged``
        and ``standard_error``, the largest over the edges. When they are sampled,
        ``pandas.DataFrame(attrs["standard_errors"])`` gives the error of each edge.

    Examples
    --------
    >>> p = cg.edge_probabilities(cg.datasets.icu(), counts="count")
    >>> print(round(p.loc["sta", "type"] + p.loc["type", "sta"], 2))
    0.99
    """
    check_choice("method", method, ("auto", *MAX_VARIABLES))
    if steps is not None:
        check_whole("steps", steps, 100)
        if method == "exact":
            raise InputError(Option("steps"), " is an option of ", _SAMPLE, ".")
    if time_limit is not None and method in ("exact", "mc3"):
        raise InputError(Option("time_limit"), " is an option of ", _SAMPLE, ".")
    options = Options.among(locals() | {"method": "auto"})
    notices = Notices()
    given = TableOptions.among(locals()).prepare(table, notices)
    dataset = given.by_name()
    problem = options.problem(dataset)
    found = probability_table(problem, options, notices, method=method, steps=steps)
    either = found.to_numpy() + found.to_numpy().T
    likely = np.argwhere(np.triu(either > 0.5)).tolist()
    problem.score.warn(dataset, ((a, [b]) for a, b in likely), notices)
    if few := too_few_rows(dataset.n_samples, len(dataset.names), bic_multiplier):
        notices.add(few)
    found.attrs["notices"] = tuple(notices)
    return in_order(found, given.names)


def probability_table(
    problem: Problem,
    options: Options,
    notices: Notices,
    *,
    method: str = "auto",
    steps: int | None = None,
) -> pd.DataFrame:
    if method == "auto":
        exact = _within(problem, MAX_VARIABLES["exact"], _BEARABLE_WORK)
        method = "exact" if exact else "sample"
    check_size(problem, method)
    prior = prior_of(options.prior, len(problem.names))
    errors: dict[str, object] = {}
    if method == "exact":
        from chaingraph.equivalence.posterior.averaging import exact_probabilities

        values, error = exact_probabilities(problem, prior.cost), 0.0
    else:
        drawn = _sampled(problem, method, prior.cost, steps, options)
        values, error = drawn.probabilities, drawn.standard_error
        errors["standard_errors"] = _listed_errors(drawn, problem.names)
    converged = error <= _LARGEST_STANDARD_ERROR
    if not converged:
        unsure = np.maximum(drawn.arrow_errors, drawn.edge_errors) > _LARGEST_STANDARD_ERROR
        pairs = counted(int(np.triu(unsure | unsure.T).sum()), "pair")
        notices.add(
            f"The sampler's chains disagree on {pairs} of variables, with standard errors up to "
            f"{error:.2f}. Use fewer variables, or sample for longer with ",
            Option("steps" if steps or method == "mc3" else "time_limit"), ".",
        )  # fmt: skip
    table = pd.DataFrame(values, index=list(problem.names), columns=list(problem.names))
    table.attrs = {
        "method": method, "prior": prior.name, "edge_weight": exp(-prior.cost),
        "standard_error": error, "converged": converged, "notices": tuple(notices), **errors,
    }  # fmt: skip
    return table


def _listed_errors(drawn: Sample, names: Sequence[str]) -> dict[str, tuple[object, ...]]:
    """The columns of a table, as tuples: pandas compares ``attrs``, and writes them as JSON."""
    arrows, edges = drawn.arrow_errors, drawn.edge_errors
    tails, heads = np.nonzero(np.maximum.reduce([arrows, arrows.T, edges]) >= _LEAST_LISTED_ERROR)
    return {
        "source": tuple(names[v] for v in tails.tolist()),
        "target": tuple(names[v] for v in heads.tolist()),
        "arrow": tuple(arrows[tails, heads].tolist()),
        "edge": tuple(edges[tails, heads].tolist()),
    }


def in_order(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return table.loc[list(names), list(names)]


def are_cheap(problem: Problem) -> bool:
    return _within(problem, _CHEAP_VARIABLES, _CHEAP_WORK)


def check_size(problem: Problem, method: str) -> None:
    n_variables = len(problem.names)
    if n_variables > MAX_VARIABLES[method]:
        instead = _SAMPLE if method == "exact" else "chaingraph.stability"
        raise InputError(
            f"Edge probabilities by {method!r} take at most {MAX_VARIABLES[method]} variables, "
            f"and there are {n_variables:,}. Choose fewer columns, or use ", instead, "."
        )  # fmt: skip
    if method == "exact" and not _within(problem, n_variables, _MOST_WORK):
        raise InputError(
            f"Exact edge probabilities score every set of these {n_variables} variables, and they "
            "have too many levels or rows for that. Choose fewer columns, or use ", _SAMPLE, "."
        )  # fmt: skip


def _within(problem: Problem, variables: int, work: float) -> bool:
    n = len(problem.names)
    return n <= variables and problem.score.work_per_set() * 2**n <= work


def _sampled(
    problem: Problem, method: str, edge_cost: float, steps: int | None, options: Options
) -> Sample:
    """Chains start from separate climbs: at good DAGs, yet free to disagree about the mode."""
    from chaingraph.equivalence.heuristic.order.search import order_search

    n, seed = len(problem.names), options.random_state
    deadline = options.time_limit and time.monotonic() + options.time_limit
    starts, restarts = [], _RESTARTS[method]
    for own in np.random.default_rng(seed).integers(2**31, size=CHAINS).tolist():
        found = order_search(
            problem, top=1, window=None, restarts=restarts, deadline=deadline, random_state=own
        )
        if found.stopped == "interrupted":
            raise KeyboardInterrupt
        starts.append(found.dags[0])
    if method == "mc3":
        from chaingraph.equivalence.posterior import mc3

        steps = steps or mc3.default_steps(n)
        return mc3.sample(
            problem, steps=steps, random_state=seed, starts=starts, edge_cost=edge_cost
        )
    from chaingraph.equivalence.posterior.sampler.agreement import sample

    return sample(
        problem, starts=starts, edge_cost=edge_cost, steps=steps, deadline=deadline,
        random_state=seed,
    )  # fmt: skip
