"""Layers from left to right: columns of labelled boxes while they fit, else bands of dots."""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from chaingraph.report import geometry, stress, style
from chaingraph.report.network import Network
from chaingraph.report.sketch import Label, Sketch, sketch_dots, sketch_graph

MOST_ROWS = 45
_PITCH, _HALF_HEIGHT, _GUTTER = 16.5, 6.0, 105.0
_BAND_HEIGHT = 520.0


def sketch_network(network: Network) -> Sketch:
    sizes = network.nodes["layer"].value_counts()
    if len(sizes) == 1:
        return sketch_graph(network)
    return _columns(network) if sizes.max() <= MOST_ROWS else _bands(network)


def _members(network: Network) -> dict[int, np.ndarray]:
    return dict(sorted(network.nodes.groupby("layer").indices.items()))


def _title(network: Network, layer: int, x: float, y: float) -> Label:
    return Label(style.shortened(network.layers[layer]), x, y, style.FONT_SIZE, bold=True)


def _heights(network: Network) -> np.ndarray:
    """Heights that keep edges short: each node goes to the mean of its neighbours, in turn."""
    n, members = len(network.nodes), _members(network).values()
    links = stress.adjacency(n, network.pairs)
    tallest = max(map(len, members))
    heights = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True)).astype(float)
    for sweep in range(40):
        for group in members:
            pull = (
                (links @ heights + 0.3 * heights) / (links.sum(axis=1) + 0.3) if sweep else heights
            )
            rank = np.argsort(np.argsort(pull[group], kind="stable"))
            pitch = _PITCH * min(tallest / len(group), 2.5)
            heights[group] = (rank - (len(group) - 1) / 2) * pitch
    return heights


def _columns(network: Network) -> Sketch:
    texts = [style.shortened(label) for label in network.nodes["label"]]
    size, members = style.SMALL_FONT_SIZE, _members(network)
    widths = np.array([style.text_size(text, size)[0] for text in texts]) / 2 + 5
    points, halves = np.zeros((len(texts), 2)), np.full((len(texts), 2), _HALF_HEIGHT)
    points[:, 1] = _heights(network)
    labels, left = [], 0.0
    for layer, group in members.items():
        halves[group, 0] = half = widths[group].max()
        points[group, 0] = left + half
        labels.append(_title(network, layer, left + half, points[:, 1].max() + 20))
        left += 2 * half + _GUTTER
    labels += [Label(text, *point, size) for text, point in zip(texts, points, strict=True)]
    curves = [_column_curve(points, halves, a, b) for a, b in network.pairs]
    shape = (len(curves), 2 * geometry.CURVE_POINTS, 2)
    return Sketch(points, halves, np.reshape(curves, shape), tuple(labels), boxed=True)


def _column_curve(points: np.ndarray, halves: np.ndarray, a: int, b: int) -> np.ndarray:
    """An arc beside a column, or a line that crosses other columns only between two boxes."""
    count, xs = 2 * geometry.CURVE_POINTS, points[:, 0]
    if xs[a] == xs[b]:
        side = -1 if xs[a] == xs.min() else 1
        start, end = points[[a, b]] + [side * halves[a, 0], 0]
        turn = np.linspace(0, np.pi, count)
        bulge = min(1.9 * abs(end[1] - start[1]) ** 0.6, 0.55 * _GUTTER)
        rise = (end[1] - start[1]) * (1 - np.cos(turn)) / 2
        return start + np.c_[side * bulge * np.sin(turn), rise]
    start, end = points[a] + [halves[a, 0], 0], points[b] - [halves[b, 0] + 0.5, 0]
    # Arrows into one box fan out along its side.
    end[1] += 0.7 * _HALF_HEIGHT * np.tanh((start[1] - end[1]) / 120)
    corners = [start]
    for x in np.unique(xs[(xs > xs[a]) & (xs < xs[b])]):
        column = np.flatnonzero(xs == x)
        gaps = np.add.outer(points[column, 1], [-_PITCH / 2, _PITCH / 2]).ravel()
        y = gaps[np.abs(gaps - np.interp(x, xs[[a, b]], points[[a, b], 1])).argmin()]
        reach = halves[column[0], 0] + 10
        corners += [[x - reach, y], [x + reach, y]]
    path = np.array([*corners, end])
    x = np.sort(np.r_[path[1:-1, 0], np.linspace(start[0], end[0], count - len(path) + 2)])
    return np.c_[x, np.interp(x, *path.T)]


def band_places(network: Network) -> np.ndarray:
    """Each node's place within its own layer, in the unit square.

    A layer with edges of its own is laid out module by module. Any other is a line of nodes, at
    x = 0.5, in the order of their neighbours' heights.
    """
    links = stress.adjacency(len(network.nodes), network.pairs)
    members = _members(network).values()
    places, lines = np.full((len(network.nodes), 2), 0.5), []
    for group in members:
        own = links[group][:, group]
        if own.nnz == 0:
            lines.append(group)
            continue
        modules = stress.split(network.nodes["module"].iloc[group].factorize()[0])
        parts = [stress.place(own[module][:, module], aspect=1.0) for module in modules]
        aspect = 0.55 if len(members) > 1 else 1.5
        points = stress.assemble(modules, parts, np.full((len(group), 2), 0.6), aspect)
        places[group] += (points - (points.min(0) + points.max(0)) / 2) / np.maximum(
            np.ptp(points, axis=0), 1
        )
    for group in lines:
        pull = (links[group] @ places[:, 1]) / np.maximum(links[group].sum(axis=1), 1)
        places[group, 1] = (np.argsort(np.argsort(pull, kind="stable")) + 0.5) / len(group)
    return places


def _bands(network: Network) -> Sketch:
    places, members = band_places(network), _members(network)
    largest = max(len(group) for group in members.values())
    points, titles, left = np.empty_like(places), [], 0.0
    for layer, group in members.items():
        spans = bool(np.ptp(places[group, 0]))
        share = np.clip(np.sqrt(len(group) / largest), 0.6, 1) if spans else 1.0
        width = 0.58 * _BAND_HEIGHT * share * spans
        points[group] = (places[group] - [0, 0.5]) * [width, _BAND_HEIGHT * share] + [left, 0]
        titles.append(_title(network, layer, left + width / 2, _BAND_HEIGHT / 2 + 22))
        left += width + 0.9 * _GUTTER
    return sketch_dots(network, points, tuple(titles))
