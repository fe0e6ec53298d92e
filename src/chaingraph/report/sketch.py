"""Where every node, edge and label of a graph goes, in points: boxes, a ring or dots, by size."""

from dataclasses import dataclass

import numpy as np

from chaingraph.report import geometry, lattice, stress, style
from chaingraph.report.network import Network

MOST_BOXES = 60
_MOST_LABELS = 300


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    size: float
    align: str = "center"
    angle: float = 0.0
    bold: bool = False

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
    curves: np.ndarray
    labels: tuple[Label, ...]
    boxed: bool

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        marks = [self.points - self.halves, self.points + self.halves, self.curves.reshape(-1, 2)]
        everything = np.concatenate(marks + [label.corners for label in self.labels])
        return everything.min(axis=0) - 5, everything.max(axis=0) + 5


def sketch_graph(network: Network) -> Sketch:
    n, m = len(network.nodes), len(network.edges)
    if n <= MOST_BOXES:
        return (_boxes(network) if m <= min(3.5 * n, 130) else None) or _ring(network)
    points = stress.place(stress.adjacency(n, network.pairs))
    return sketch_dots(network, points * unit_for(points))


def _boxes(network: Network) -> Sketch | None:
    texts = [style.wrapped(label) for label in network.nodes["label"]]
    halves = np.array([style.text_size(text, style.FONT_SIZE) for text in texts]) / 2 + [6, 3.5]
    points = lattice.place(halves, network.pairs, network.edges["arrow"].to_numpy(dtype=bool))
    for _ in range(4):
        touching = (np.abs(points[:, None] - points) < halves[:, None] + halves + 8).all(axis=2)
        apart = touching.sum() == len(points)
        curves = geometry.route(points, halves + 1, network.pairs) if apart else None
        if curves is not None:
            labels = (Label(t, *p, style.FONT_SIZE) for t, p in zip(texts, points, strict=True))
            return Sketch(points, halves, curves, tuple(labels), boxed=True)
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
        side = "left" if x > 0 else "right"
        labels.append(Label(style.shortened(text), *place, style.FONT_SIZE - 0.5, side, turn))
    return Sketch(radius * outward, np.full((n, 2), 3.2), curves, tuple(labels), boxed=False)


def unit_for(points: np.ndarray, width: float = 700.0) -> float:
    """Points to one unit of a stress layout: roomy, but never past a page."""
    return min(42.0, width / max(float(np.ptp(points, axis=0).max()), 1.0))


def sketch_dots(network: Network, points: np.ndarray, titles: tuple[Label, ...] = ()) -> Sketch:
    radius = float(np.clip(45 / np.sqrt(len(points)), 0.7, 3.0))
    a, b = points[network.pairs.T]
    inset = (b - a) * radius / np.maximum(np.linalg.norm(b - a, axis=1, keepdims=True), 2 * radius)
    curves = np.stack([a + inset, b - inset], axis=1)
    labels = titles + _fitting_labels(network, points, radius, titles)
    return Sketch(points, np.full((len(points), 2), radius), curves, labels, boxed=False)


def _fitting_labels(
    network: Network, points: np.ndarray, radius: float, titles: tuple[Label, ...]
) -> tuple[Label, ...]:
    """Label the best connected dots first, wherever the text covers no other dot or text."""
    centres, halves = list(points), [np.full(2, radius)] * len(points)
    centres += [title.corners.mean(axis=0) for title in titles]
    halves += [np.ptp(title.corners, axis=0) / 2 for title in titles]
    taken, reach = np.array(centres), np.array(halves)
    labels, size = [], style.SMALL_FONT_SIZE - 0.5
    most = _MOST_LABELS if len(points) <= _MOST_LABELS else 80
    for v in np.argsort(-network.strengths, kind="stable")[:_MOST_LABELS]:
        text = style.shortened(network.nodes["label"].iat[v])
        half = style.text_size(text, size) / 2
        for side in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            centre = points[v] + (half + radius + 1.2) * side
            if not (np.abs(taken - centre) < reach + half + 0.5).all(axis=1).any():
                labels.append(Label(text, *centre, size))
                taken, reach = np.vstack([taken, centre]), np.vstack([reach, half + [2, 0]])
                break
        if len(labels) == most:
            break
    return tuple(labels)
