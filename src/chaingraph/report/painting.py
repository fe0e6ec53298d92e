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
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

from chaingraph.report import style
from chaingraph.report.network import Network
from chaingraph.report.sketch import Label, Sketch


class _ScaledText(Text):
    """Text sized in data units, so that it fits its box however the axes are resized."""

    def __init__(self, label: Label, ax: Axes, halo: bool) -> None:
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
            if halo
            else None,
            clip_on=False,
            in_layout=False,
            zorder=5,
            **style.VERBATIM,
        )
        self._size, self._home = label.size, ax

    def draw(self, renderer: RendererBase) -> None:
        pixels_per_unit = self._home.transData.get_affine().get_matrix()[0, 0]
        self.set_fontsize(self._size * pixels_per_unit * 72 / self._home.figure.dpi)
        super().draw(renderer)


def edge_styles(network: Network) -> pd.DataFrame:
    """How to paint each edge: ``head`` is 1 at the target, -1 at the source, 0 for none."""
    weights = network.edges["weight"].to_numpy(dtype=float)
    styles = pd.DataFrame({"head": network.edges["arrow"].astype(int), "dashed": False})
    if network.measure is None:
        return styles.assign(colour=style.INK if len(weights) < 200 else style.MUTED, width=1.0)
    share = np.abs(weights) / max(np.abs(weights).max(initial=0), 1e-12)
    if network.measure == "weight":
        colours = np.where(weights > 0, style.VERMILION, style.BLUE)
        return styles.assign(colour=colours, width=0.45 + 1.9 * share)
    return styles.assign(colour=style.INK, width=0.3 + 1.7 * weights, dashed=weights < 0.5)


def paint(ax: Axes, network: Network, sketch: Sketch, styles: pd.DataFrame) -> None:
    """Paint the nodes, the labels, and the edges that ``styles`` has in its index."""
    _paint_nodes(ax, network, sketch)
    _paint_edges(ax, sketch, styles)
    for label in sketch.labels:
        ax.add_artist(_ScaledText(label, ax, halo=not sketch.boxed))
    low, high = sketch.bounds
    # A small graph in large axes keeps near its natural size.
    room = ax.get_window_extent().size * 72 / ax.figure.dpi
    centre, half = (low + high) / 2, np.maximum(high - low, room / 1.05) / 2
    ax.set_xlim(centre[0] - half[0], centre[0] + half[0])
    ax.set_ylim(centre[1] - half[1], centre[1] + half[1])
    ax.set_aspect("equal")
    ax.set_axis_off()


def _paint_nodes(ax: Axes, network: Network, sketch: Sketch) -> None:
    fills, outlines = zip(*map(style.layer_colours, network.nodes["layer"]), strict=True)
    if sketch.boxed:
        boxes = [
            FancyBboxPatch(point - half, *(2 * half), boxstyle="round,pad=0,rounding_size=3")
            for point, half in zip(sketch.points, sketch.halves, strict=True)
        ]
        ax.add_collection(
            PatchCollection(boxes, facecolors=fills, edgecolors=outlines, linewidths=0.6, zorder=1)
        )
    else:
        sizes = 2 * sketch.halves[:, 0]
        dots = EllipseCollection(
            sizes, sizes, 0, units="xy", offsets=sketch.points, offset_transform=ax.transData
        )
        dots.set(facecolor=outlines, linewidth=0, zorder=1)
        ax.add_collection(dots)


def _paint_edges(ax: Axes, sketch: Sketch, styles: pd.DataFrame) -> None:
    styles = styles.sort_values("width", kind="stable")
    heads, colours = styles["head"].to_numpy(), styles["colour"].to_numpy()
    curves = sketch.curves[styles.index]
    curves[heads < 0] = curves[heads < 0, ::-1]
    scale = 1.0 if sketch.boxed else float(np.clip(sketch.halves[0, 0] / 4, 0.3, 0.75))
    widths = scale * styles["width"].to_numpy()
    alpha = 1.0 if sketch.boxed or len(styles) < 60 else 0.75 if len(styles) < 3000 else 0.4

    arrows = heads != 0
    shafts, triangles = _arrowheads(curves[arrows], 4.8 * scale + 1.5 * widths[arrows])
    curves[arrows] = shafts
    dashes = [(0, (2.5, 2.5)) if dashed else "solid" for dashed in styles["dashed"]]
    lines = LineCollection(list(curves), colors=list(colours), linewidths=widths, zorder=2)
    lines.set(alpha=alpha, linestyle=dashes if styles["dashed"].any() else "solid")
    ax.add_collection(lines)
    ax.add_collection(
        PolyCollection(
            triangles, facecolors=list(colours[arrows]), linewidths=0, alpha=alpha, zorder=3
        )
    )


def _arrowheads(curves: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The curves cut short of their ends, and the triangles that finish them."""
    tips = curves[:, -1]
    covered = np.linalg.norm(curves - tips[:, None], axis=2) < lengths[:, None]
    last_clear = np.maximum(covered.argmax(axis=1) - 1, 0)
    back = curves[np.arange(len(curves)), last_clear] - tips
    back *= (lengths / (np.linalg.norm(back, axis=1) + 1e-9))[:, None]
    side = 0.36 * back[:, ::-1] * [1, -1]
    shafts = np.where(covered[..., None], (tips + 0.9 * back)[:, None], curves)
    return shafts, np.stack([tips, tips + back + side, tips + back - side], axis=1)
