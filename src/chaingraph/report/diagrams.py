"""Pictures of graphs, with their titles and keys."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from chaingraph.errors import counted
from chaingraph.graph import Graph
from chaingraph.report import style
from chaingraph.report.canvas import Canvas
from chaingraph.report.layered import sketch_network
from chaingraph.report.network import Network, from_graph
from chaingraph.report.painting import edge_styles, full_weight, paint
from chaingraph.report.sketch import Sketch, sketch_graph

_MOST_EDGES, _MOST_LAYERED_EDGES = 20_000, 1_200
_MOST_LONE_NODES = 200
_LINE_HEIGHT = 19.0
_REMOVED = "#98a1ab"


def draw_network(canvas: Canvas, network: Network, title: str = "") -> None:
    shown, lone = network, (network.strengths == 0).sum()
    if len(network.layers) > 1:
        shown = network.strongest(_MOST_LAYERED_EDGES)
    elif lone > _MOST_LONE_NODES or len(network.edges) > _MOST_EDGES:
        shown = network.strongest(_MOST_EDGES)
    if shown.nodes.empty:
        ax = canvas.axes(200, 60)[0]
        ax.text(0.5, 0.5, "No edges", ha="center", va="center", color=style.MUTED)
        ax.set_axis_off()
        return
    omitted, left = [], "with no edge"
    if len(shown.edges) < len(network.edges):
        left = "left without one"
        which = "weaker edge" if network.measure else "further edge"
        omitted.append(counted(len(network.edges) - len(shown.edges), which))
    if len(shown.nodes) < len(network.nodes):
        omitted.append(f"{counted(len(network.nodes) - len(shown.nodes), 'variable')} {left}")
    note = f"Not drawn: {', and '.join(omitted)}" if omitted else ""
    sketch, key = sketch_network(shown), _measure_key(shown)
    ax = _panels(canvas, sketch, [title], key_lines=bool(key or note) + bool(note), wide=bool(key))[
        0
    ]
    paint(ax, shown, sketch, edge_styles(shown))
    if key or note:
        _add_key(ax, key, note)


def _panels(
    canvas: Canvas, sketch: Sketch, titles: Sequence[str], key_lines: int, wide: bool = False
) -> list[Axes]:
    width, height = np.ptp(sketch.bounds, axis=0)
    heading = np.max([style.text_size(title, style.FONT_SIZE) for title in titles], axis=0)
    width = max(width, heading[0] + 10, 270.0 * wide) + (48 if len(titles) > 1 else 8)
    height += 8 + (heading[1] + 8) * any(titles) + _LINE_HEIGHT * key_lines
    panels = canvas.axes(width, height, len(titles), columns=int(np.clip(760 // width, 2, 3)))
    for ax, title in zip(panels, titles, strict=True):
        if title:
            ax.set_title(title, color=style.INK, **style.VERBATIM)
    return panels


def _measure_key(network: Network) -> list[Line2D]:
    if network.measure not in ("weight", "strength") or network.edges.empty:
        return []
    if network.measure == "weight":
        full = full_weight(network)
        widest = f"|weight| {full:.2g}" if full < 1 else "|weight| 1 or more"
        return [
            Line2D([], [], color=style.VERMILION, linewidth=1.2, label="positive"),
            Line2D([], [], color=style.BLUE, linewidth=1.2, label="negative"),
            Line2D([], [], color=style.MUTED, linewidth=2.35, label=widest),
        ]
    key = [
        Line2D([], [], color=style.INK, linewidth=1.8, label="strength 1"),
        Line2D([], [], color=style.INK, linewidth=0.8, label=f"{network.least:g}"),
        Line2D([], [], color=style.INK, linewidth=0.6, dashes=(2.5, 2.5), label="weaker"),
    ]
    return key if network.edges["weight"].min() < network.least else key[:2]


def _add_key(ax: Axes, key: list[Line2D], note: str = "") -> None:
    legend = ax.legend(
        handles=key or [Line2D([], [], linewidth=0, label=" ")],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=3,
        borderaxespad=0.3,
        handlelength=1.6,
        columnspacing=1.2,
        title=note or None,
        title_fontsize=style.SMALL_FONT_SIZE,
    )
    legend.get_title().set_color(style.MUTED)


class Comparison:
    """Graphs on the same nodes, each node always in the same place.

    The first graph is drawn plainly, and the others show how they differ from it.
    """

    def __init__(self, nodes: pd.DataFrame, graphs: Sequence[Graph]) -> None:
        networks = [from_graph(graph) for graph in graphs]
        edges = pd.concat([network.edges for network in networks], ignore_index=True)
        ends = pd.DataFrame(np.sort(edges[["source", "target"]].to_numpy(), axis=1))
        self._union = Network(nodes, edges[~ends.duplicated()].reset_index(drop=True))
        self._sketch = sketch_graph(self._union)
        self._heads = [self._heads_of(network) for network in networks]

    @property
    def width(self) -> float:
        return float(np.ptp(self._sketch.bounds, axis=0)[0])

    def draw(self, canvas: Canvas, titles: Sequence[str]) -> None:
        panels = _panels(canvas, self._sketch, titles, key_lines=1)
        for which, ax in enumerate(panels):
            self._paint(ax, which)
        key = [
            Line2D([], [], color=style.VERMILION, linewidth=1.7, label="differs"),
            Line2D([], [], color=_REMOVED, linewidth=0.8, dashes=(2.5, 2.5), label="removed"),
        ]
        _add_key(panels[-1], key)

    def draw_one(self, canvas: Canvas, which: int) -> None:
        self._paint(_panels(canvas, self._sketch, [""], key_lines=0)[0], which)

    def _heads_of(self, network: Network) -> pd.Series:
        """Each edge of the union in one graph: 1 as in the union, -1 reversed, 0, or absent."""
        heads = {}
        for (a, b), arrow in zip(network.pairs.tolist(), network.edges["arrow"], strict=True):
            heads[a, b], heads[b, a] = int(arrow), -int(arrow)
        return pd.Series([heads.get((a, b)) for a, b in self._union.pairs.tolist()], dtype=float)

    def _paint(self, ax: Axes, which: int) -> None:
        first, heads = self._heads[0], self._heads[which]
        styles = edge_styles(self._union).assign(head=heads.fillna(0))
        styles.loc[heads != first, ["colour", "width"]] = style.VERMILION, 1.7
        styles.loc[heads.isna(), ["colour", "width", "dashed"]] = _REMOVED, 0.8, True
        paint(ax, self._union, self._sketch, styles[heads.notna() | first.notna()])
