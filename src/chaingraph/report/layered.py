"""Layers from left to right: each a column of labelled boxes if it fits, and otherwise dots."""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from chaingraph.report import geometry, stress, style
from chaingraph.report.network import Network
from chaingraph.report.sketch import Label, Sketch, dot_labels, dot_radius, sketch_graph

_MOST_ROWS = 45
_PITCH, _HALF_HEIGHT, _GUTTER = 16.5, 6.0, 100.0
_LEAST_CLOUD_HEIGHT, _CLOUD_WIDTH = 540.0, 330.0


def sketch_network(network: Network) -> Sketch:
    members = _members(network)
    if len(members) == 1:
        return sketch_graph(network)
    n, size = len(network.nodes), style.SMALL_FONT_SIZE
    boxed = np.bincount(network.nodes["layer"])[network.nodes["layer"]] <= _MOST_ROWS
    columns = [group for group in members.values() if boxed[group[0]]]
    height = max(
        [_PITCH * len(group) for group in columns] + [_LEAST_CLOUD_HEIGHT * (not boxed.all())]
    )
    places = np.full((n, 2), 0.5) if boxed.all() else band_places(network)
    points, halves = (places - [0, 0.5]) * [0, height], np.full((n, 2), dot_radius(n))
    _order_columns(network, points[:, 1], columns, height)

    labels, left = [], 0.0
    for layer, group in members.items():
        if boxed[group[0]]:
            texts = [style.shortened(label) for label in network.nodes["label"].iloc[group]]
            width = max(style.text_size(text, size)[0] for text in texts) + 10
            halves[group], points[group, 0] = [width / 2, _HALF_HEIGHT], left + width / 2
            labels += [Label(t, x, y, size) for t, (x, y) in zip(texts, points[group], strict=True)]
        else:
            width = _CLOUD_WIDTH * bool(np.ptp(places[group, 0]))
            points[group, 0] = left + width * places[group, 0]
        title = style.shortened(network.layers[layer])
        labels.append(Label(title, left + width / 2, height / 2 + 12, style.FONT_SIZE, bold=True))
        left += width + _GUTTER
    curves = [_curve(points, halves, boxed, columns, a, b) for a, b in network.pairs]
    return Sketch(
        points, halves, boxed, curves, labels + dot_labels(network, points, halves, boxed)
    )


def _members(network: Network) -> dict[int, np.ndarray]:
    return dict(sorted(network.nodes.groupby("layer").indices.items()))


def _evenly(values: np.ndarray) -> np.ndarray:
    """The same order, at equal steps between 0 and 1."""
    return (np.argsort(np.argsort(values, kind="stable")) + 0.5) / len(values)


def _order_columns(
    network: Network, heights: np.ndarray, columns: list[np.ndarray], height: float
) -> None:
    """Keep edges short: in turn, each column's nodes go to the mean height of their neighbours."""
    links = stress.adjacency(len(heights), network.pairs, network.edges["weight"].abs().to_numpy())
    pull = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    for sweep in range(30):
        for group in columns:
            if sweep:
                pull = (links @ heights + 0.01 * heights) / (links.sum(axis=1) + 0.01)
            heights[group] = (_evenly(pull[group]) - 0.5) * min(height, 2.5 * _PITCH * len(group))


def _curve(
    points: np.ndarray,
    halves: np.ndarray,
    boxed: np.ndarray,
    columns: list[np.ndarray],
    a: int,
    b: int,
) -> np.ndarray:
    """An arc beside a column, or a line that crosses other columns only between two boxes."""
    start, end = geometry.between_dots(points[a], points[b], halves[a, 1])
    if boxed[a] and points[a, 0] == points[b, 0]:
        side = -1 if points[a, 0] == points[:, 0].min() else 1
        turn, rise = np.linspace(0, np.pi, geometry.CURVE_POINTS), points[b, 1] - points[a, 1]
        bulge = halves[a, 0] + min(2.2 * abs(rise) ** 0.6, 0.7 * _GUTTER) * np.sin(turn)
        return points[a] + np.c_[side * bulge, rise * (1 - np.cos(turn)) / 2]
    if boxed[a]:
        start = points[a] + [halves[a, 0], 0]
    if boxed[b]:  # arrows into one box fan out along its side
        fan = 0.8 * _HALF_HEIGHT * np.tanh((start[1] - points[b, 1]) / 70)
        end = points[b] + [-halves[b, 0] - 0.5, fan]
    corners = []
    for column in columns:
        x, reach = points[column[0], 0], halves[column[0], 0] + 10
        if points[a, 0] < x < points[b, 0]:
            gaps = np.add.outer(points[column, 1], [-_PITCH / 2, _PITCH / 2]).ravel()
            y = gaps[np.abs(gaps - np.interp(x, *points[[a, b]].T)).argmin()]
            corners += [[x - reach, y], [x + reach, y]]
    return np.array([start, *corners, end])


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
        modules = stress.split(network.nodes["module"].to_numpy()[group])
        parts = [stress.place(own[module][:, module], aspect=1.0) for module in modules]
        aspect = 0.8 if len(members) > 1 else 1.5
        points = stress.assemble(modules, parts, np.full((len(group), 2), 0.6), aspect)
        places[group] = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1)
        if len(members) > 1:  # nodes level with each other would share a line with their arrows
            places[group, 1] = _evenly(places[group] @ [1e-6, 1])
    for group in lines:
        pull = (links[group] @ places[:, 1]) / np.maximum(links[group].sum(axis=1), 1)
        places[group, 1] = _evenly(pull)
    return places
