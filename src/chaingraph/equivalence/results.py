"""What a search over equivalence classes returns."""

from dataclasses import dataclass, field

import pandas as pd

from chaingraph.graph import Graph


@dataclass(frozen=True)
class Model:
    """One equivalence class.

    ``graph`` is its essential graph and ``n_dags`` the number of DAGs in it, which
    ``graph.dags()`` lists. ``oriented`` adds the arrows that the knowledge forces.
    """

    graph: Graph
    oriented: Graph
    score: float
    n_dags: int

    def __repr__(self) -> str:
        return f"Model({str(self.oriented)!r}, score={self.score:.3f}, n_dags={self.n_dags})"


@dataclass(frozen=True, eq=False)
class Round:
    """One round of DECS: the classes with ``edges`` edges that it scored.

    ``A`` and ``R`` are the paper's sums of adjacency matrices, over one DAG of each accepted and
    each rejected class.
    """

    edges: int
    accepted: int
    rejected: int
    threshold: float
    accepted_scores: tuple[float, ...] = field(repr=False)
    rejected_scores: tuple[float, ...] = field(repr=False)
    A: pd.DataFrame = field(repr=False)
    R: pd.DataFrame = field(repr=False)


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The best classes found, best first. ``optimal`` is true only when the first is proved best.

    ``lead`` is the first class's score minus the runner-up's, ``None`` where no other was met.
    ``stopped`` is ``"time limit"`` or ``"interrupted"`` where the search was cut short.
    ``score_losses`` follows ``graph.directed + graph.undirected``; ``edges()`` labels it.
    """

    models: tuple[Model, ...]
    optimal: bool
    method: str
    lead: float | None
    stopped: str | None
    rounds: tuple[Round, ...]
    n_samples: int
    column_types: dict[str, str]
    settings: dict[str, object]
    notices: tuple[str, ...]
    score_losses: tuple[float, ...]
    edge_probabilities: pd.DataFrame | None = None

    @property
    def graph(self) -> Graph:
        return self.models[0].graph

    @property
    def score(self) -> float:
        return self.models[0].score
