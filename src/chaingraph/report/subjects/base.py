"""What the figure, the report and the notebook display need to know of any result."""

from abc import ABC, abstractmethod
from functools import cached_property
from importlib import import_module
from typing import Any

import pandas as pd

from chaingraph.errors import InputError
from chaingraph.report.canvas import Canvas, Chart, svg
from chaingraph.report.content import Overview, Picture, Section, tabulate
from chaingraph.report.diagrams import draw_network
from chaingraph.report.explorer import explorer_section
from chaingraph.report.network import Network
from chaingraph.report.sketch import MOST_BOXES

# By class name, so that drawing a search does not import the Gaussian engine.
_SUBJECTS = {
    "Graph": "graphs.GraphSubject",
    "Model": "graphs.ModelSubject",
    "SearchResult": "search.SearchSubject",
    "EHResult": "eh.EHSubject",
    "EHModel": "eh.EHModelSubject",
    "GraphicalLasso": "estimators.EstimatorSubject",
    "CGGM": "estimators.EstimatorSubject",
    "MRCE": "estimators.EstimatorSubject",
    "GaussianChainGraph": "chain.ChainSubject",
}


class Subject(ABC):
    """``label`` names the annotation column to show in place of names, where there is one."""

    def __init__(self, result: Any, label: str | None = None) -> None:
        self.result, self.label = result, label

    @abstractmethod
    def overview(self) -> Overview: ...

    @abstractmethod
    def build_network(self) -> Network: ...

    @cached_property
    def network(self) -> Network:
        return self.build_network()

    def charts(self) -> dict[str, Chart]:
        """The kinds of plot that this result has, the default first."""
        return {"graph": self.draw_graph}

    def draw_graph(self, canvas: Canvas) -> None:
        draw_network(canvas, self.network)

    def draw_preview(self, canvas: Canvas) -> None:
        """A picture that is quick to draw and fits a notebook."""
        self.draw_graph(canvas)

    def edges(self) -> pd.DataFrame:
        return self.result.edges()

    def sections(self) -> list[Section]:
        """A small graph is a picture and a table. Any other is explored."""
        if self.is_small or self.network.edges.empty:
            return [
                Section("Graph", pictures=(Picture(svg(self.draw_graph)),)),
                *self.edge_sections(),
            ]
        return [explorer_section(self.network)]

    def edge_sections(self, text: str = "") -> list[Section]:
        edges = self.edges()
        return [] if edges.empty else [Section("Edges", text, table=tabulate(edges))]

    @property
    def is_small(self) -> bool:
        return len(self.network.layers) == 1 and len(self.network.nodes) <= MOST_BOXES


def subject_of(result: Any, label: str | None = None) -> Subject:
    for kind in type(result).__mro__:
        if kind.__module__.startswith("chaingraph.") and kind.__name__ in _SUBJECTS:
            module, name = _SUBJECTS[kind.__name__].split(".")
            return getattr(import_module(f"{__package__}.{module}"), name)(result, label)
    raise InputError(
        f"Cannot show a {type(result).__name__}. Give a Graph, the result of a search, "
        "or a fitted model."
    )
