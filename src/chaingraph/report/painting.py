"""Paint a sketch on matplotlib axes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import (
    EllipseCollection,
    LineCollection,
    PatchCollection,
    PolyCollection,
)
from matplotlib.colors import to_rgba_array
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

from chaingraph.report import style
from chaingraph.report.network import Network
from chaingraph.report.sketch import Label, Sketch


def _zoom(ax: Axes) -> float:
    """Points to one data unit."""
    return float(ax.transData.get_affine().get_matrix()[0, 0] * 72 / ax.figure.dpi)


class _ScaledText(Text):
    """Text sized in data units, so that it fits its box however the axes are resized."""

    def __init__(self, label: Label, ax: Axes) -> None:
        super().__init__(
            label.x,
            label.y,
            label.text,
            color=style.INK,
            fontsize=label.size,
            fontweight="bold" if label.bold else "normal",
            horizontalalignment=label.align,
            verticalalignment="center" if "\n" in label.text else "center_baseline",
            rotation=label.angle,
            rotation_mode="anchor",
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.4}
            if label.halo
            else None,
            clip_on=False,
            in_layout=False,
            zorder=5,
            **style.VERBATIM,
        )
        self._size, self._home = label.size, ax

    def draw(self, renderer: RendererBase) -> None:
        self.set_fontsize(self._size * _zoom(self._home))
        super().draw(renderer)


class _ScaledLines(LineCollection):
    """Lines as wide in data units, so that they keep in proportion to their arrowheads."""

    def __init__(self, curves: list[np.ndarray], widths: np.ndarray, ax: Axes) -> None:
        super().__init__(curves, linewidths=widths, zorder=2)
        self._widths, self._home = widths, ax

    def draw(self, renderer: RendererBase) -> None:
        self.set_linewidth(list(self._widths * _zoom(self._home)))
        super().draw(renderer)


def full_weight(network: Network) -> float:
    """The weight drawn widest. A few direct effects far above 1 must not make all others thin."""
    return float(np.clip(np.abs(network.edges["weight"].to_numpy()).max(initial=0), 1e-12, 1))


def edge_styles(network: Network) -> pd.DataFrame:
    """How to paint each edge: ``head`` is 1 at the target, -1 at the source, 0 for none."""
    weights = network.edges["weight"].to_numpy(dtype=float)
    styles = pd.DataFrame({"head": network.edges["arrow"].astype(int), "dashed": False})
    if network.measure is None:
        return styles.assign(colour=style.INK if len(weights) < 200 else style.MUTED, width=1.0)
    share = np.minimum(np.abs(weights) / full_weight(network), 1)
    if network.measure == "summed weight":
        return styles.assign(
            colour=style.MUTED, width=0.4 + 2 * np.sqrt(weights / weights.max(initial=0))
        )
    if network.measure == "weight":
        colours = np.where(weights > 0, style.VERMILION, style.BLUE)
        return styles.assign(colour=colours, width=0.45 + 1.9 * share)
    return styles.assign(
        colour=style.INK, width=0.2 + 1.6 * weights**2, dashed=weights < network.least
    )


def paint(ax: Axes, network: Network, sketch: Sketch, styles: pd.DataFrame) -> None:
    """Paint the nodes, the labels, and the edges that ``styles`` has in its index."""
    _paint_nodes(ax, network, sketch)
    _paint_edges(ax, sketch, styles)
    for label in sketch.labels:
        ax.add_artist(_ScaledText(label, ax))
    low, high = sketch.bounds
    # A small graph in large axes keeps near its natural size.
    room = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    centre, half = (low + high) / 2, np.maximum(high - low, room / 1.05) / 2
    ax.set_xlim(centre[0] - half[0], centre[0] + half[0])
    ax.set_ylim(centre[1] - half[1], centre[1] + half[1])
    ax.set_aspect("equal")
    ax.set_axis_off()


def _paint_nodes(ax: Axes, network: Network, sketch: Sketch) -> None:
    fills, outlines = np.array([style.layer_colours(k) for k in network.nodes["tint"]]).T
    boxed = sketch.boxed
    boxes = [
        FancyBboxPatch(
            point - half, 2 * half[0], 2 * half[1], boxstyle="round,pad=0,rounding_size=3"
        )
        for point, half in zip(sketch.points[boxed], sketch.halves[boxed], strict=True)
    ]
    ax.add_collection(
        PatchCollection(boxes, facecolors=fills[boxed], edgecolors=outlines[boxed], linewidths=0.6)
    )
    if not boxed.all():
        sizes, centres = 2 * sketch.halves[~boxed, 0], sketch.points[~boxed]
        dots = EllipseCollection(
            sizes, sizes, 0, units="xy", offsets=centres, offset_transform=ax.transData
        )
        ax.add_collection(dots)
        dots.set(facecolor=outlines[~boxed], linewidth=0)


def _paint_edges(ax: Axes, sketch: Sketch, styles: pd.DataFrame) -> None:
    """In a crowd all edges are finer, and the light ones fade, so that the heavy ones show."""
    if styles.empty:
        return
    styles = styles.sort_values("width", kind="stable")
    room = float(np.clip(13 / np.sqrt(len(styles)), 0.1, 1))
    scale = max(room**0.4 * (1.0 if sketch.boxed.all() else 0.8), 0.4)
    share = (styles["width"] - styles["width"].min()) / max(np.ptp(styles["width"]), 0.1)
    faded = 0.6 * room + 0.05 if share.any() else 0.5 * room + 0.4
    alphas = 1.0 if room == 1 else np.minimum(faded + 0.9 * share, 1.0).to_numpy()
    colours, widths = (
        to_rgba_array(list(styles["colour"]), alphas),
        scale * styles["width"].to_numpy(),
    )

    shafts, triangles = [], []
    for edge, head, width in zip(styles.index, styles["head"], widths, strict=True):
        curve = sketch.curves[edge][:: -1 if head < 0 else 1]
        if head:
            curve, triangle = _arrow(curve, 4.8 * scale + 1.5 * width)
            triangles.append(triangle)
        shafts.append(curve)
    lines = _ScaledLines(shafts, widths, ax)
    lines.set(color=colours)
    if styles["dashed"].any():
        lines.set(linestyle=[(0, (2.5, 2.5)) if dashed else "solid" for dashed in styles["dashed"]])
    ax.add_collection(lines)
    ax.add_collection(
        PolyCollection(triangles, facecolors=colours[styles["head"] != 0], linewidths=0, zorder=3)
    )


def _arrow(curve: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
    """The curve cut short of its end, and the triangle that finishes it."""
    tip = curve[-1]
    shaft = curve[: max(int((np.hypot(*(curve - tip).T) < length).argmax()), 1)]
    back = (shaft[-1] - tip) * length / (np.hypot(*(shaft[-1] - tip)) + 1e-9)
    side = 0.36 * back[::-1] * [1, -1]
    return np.vstack([shaft, tip + 0.9 * back]), np.array(
        [tip, tip + back + side, tip + back - side]
    )
