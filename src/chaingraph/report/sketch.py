"""Where every node, edge and label of a graph goes, in points: boxes, a ring or dots, by size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from chaingraph.report import geometry, lattice, stress, style
from chaingraph.report.network import Network

MOST_BOXES = 60
_MOST_LABELS = 300
_PAGE = 700.0


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    size: float
    align: Literal["left", "center", "right"] = "center"
    angle: float = 0.0
    bold: bool = False
    halo: bool = False

    @property
    def corners(self) -> np.ndarray:
        width, height = style.text_size(self.text, self.size) * (1.15 if self.bold else 1)
        left = {"left": 0.0, "center": -width / 2, "right": -width}[self.align]
        z = np.add.outer([left, left + width], [-0.5j * height, 0.5j * height]).ravel()
        z *= np.exp(1j * np.radians(self.angle))
        return np.c_[z.real + self.x, z.imag + self.y]


@dataclass(frozen=True, eq=False)
class Sketch:
    """Each curve runs from the border of an edge's source to that of its target.

    No curve meets a third box. Dots may lie on a curve, so they are painted beneath the edges.
    """

    points: np.ndarray
    halves: np.ndarray
    boxed: np.ndarray
    curves: list[np.ndarray]
    labels: list[Label]

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        marks = [self.points - self.halves, self.points + self.halves, *self.curves]
        everything = np.concatenate(marks + [label.corners for label in self.labels])
        return everything.min(axis=0) - 5, everything.max(axis=0) + 5


def sketch_graph(network: Network) -> Sketch:
    n, m = len(network.nodes), len(network.edges)
    if n <= MOST_BOXES:
        return (_boxes(network) if m <= min(3.5 * n, 130) else None) or _ring(network)
    return _dots(network)


def _boxes(network: Network) -> Sketch | None:
    texts = [style.wrapped(label) for label in network.nodes["label"]]
    halves = np.array([style.text_size(text, style.FONT_SIZE) for text in texts]) / 2 + [6, 3.5]
    points = lattice.place(halves, network.pairs, network.edges["arrow"].to_numpy(dtype=bool))
    for _ in range(4):
        touching = (np.abs(points[:, None] - points) < halves[:, None] + halves + 8).all(axis=2)
        apart = touching.sum() == len(points)
        curves = geometry.route(points, halves + 1, network.pairs) if apart else None
        if curves is not None:
            labels = [
                Label(t, x, y, style.FONT_SIZE) for t, (x, y) in zip(texts, points, strict=True)
            ]
            return Sketch(points, halves, np.ones(len(points), dtype=bool), list(curves), labels)
        points = points * 1.18
    return None


def _ring(network: Network) -> Sketch:
    """For dense graphs: edges bow inwards, so that none meets a node or a label."""
    n, pairs = len(network.nodes), network.pairs
    angles = np.pi / 2 - 2 * np.pi * (np.arange(n) + 0.5) / n
    outward = np.c_[np.cos(angles), np.sin(angles)]
    radius = max(100.0, 3.2 * n)
    a, b = (radius - 4) * outward[pairs.T]
    curves = geometry.bezier(a, 0.3 * (a + b), b, np.linspace(0, 1, geometry.CURVE_POINTS))
    labels = []
    for text, (x, y), angle in zip(network.nodes["label"], outward, angles, strict=True):
        turn = np.degrees(angle) + (0 if x > 0 else 180) if n > 16 else 0.0
        place = (radius + 8) * x, (radius + 8) * y
        side: Literal["left", "right"] = "left" if x > 0 else "right"
        labels.append(Label(style.shortened(text), *place, style.FONT_SIZE - 0.5, side, turn))
    return Sketch(
        radius * outward, np.full((n, 2), 3.2), np.zeros(n, dtype=bool), list(curves), labels
    )


def _dots(network: Network) -> Sketch:
    n = len(network.nodes)
    points = stress.place(stress.adjacency(n, network.pairs))
    points *= min(42.0, _PAGE / np.ptp(points, axis=0).max())
    halves, boxed = np.full((n, 2), dot_radius(n)), np.zeros(n, dtype=bool)
    curves = geometry.between_dots(
        points[network.pairs[:, 0]], points[network.pairs[:, 1]], dot_radius(n)
    )
    return Sketch(points, halves, boxed, list(curves), dot_labels(network, points, halves, boxed))


def dot_radius(count: int) -> float:
    return float(np.clip(50 / np.sqrt(count), 0.9, 3.0))


def dot_labels(
    network: Network, points: np.ndarray, halves: np.ndarray, boxed: np.ndarray
) -> list[Label]:
    """Label the best connected dots first, wherever the text covers no other node or text."""
    labels, size, taken, reach = [], style.SMALL_FONT_SIZE - 0.5, points, halves
    # Among thousands of dots no spot is free, so a few labels may cover dots.
    crowded = len(points) > 5 * _MOST_LABELS
    if crowded:
        taken, reach = points[boxed], halves[boxed]
    candidates = np.argsort(-network.strengths, kind="stable")
    for v in candidates[~boxed[candidates]][: 40 if crowded else _MOST_LABELS]:
        text = style.shortened(network.nodes["label"].iat[v])
        half = style.text_size(text, size) / 2 + [1.5, 0]
        leftmost = points[v, 0] == points[:, 0].min()
        for side in [(-1, 0)] if leftmost else [(1, 0), (-1, 0), (0, 1), (0, -1)]:
            x, y = centre = points[v] + (half + halves[v] + 1) * side
            if not (np.abs(taken - centre) < reach + half + 0.5).all(axis=1).any():
                labels.append(Label(text, x, y, size, halo=True))
                taken, reach = np.vstack([taken, centre]), np.vstack([reach, half])
                break
    return labels
