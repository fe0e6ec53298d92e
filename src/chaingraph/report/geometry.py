"""Segments, boxes and curves. A box is a centre with half its width and height; all broadcast."""

import numpy as np

CURVE_POINTS = 24
_BENDS = [sign * size for size in np.arange(0.08, 0.9, 0.06) for sign in (1, -1)]


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def segments_cross(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether ab and cd cross; a shared end does not count."""
    return (_cross(b - a, c - a) * _cross(b - a, d - a) < -1e-6) & (
        _cross(d - c, a - c) * _cross(d - c, b - c) < -1e-6
    )


def segment_meets_box(
    a: np.ndarray, b: np.ndarray, centre: np.ndarray, half: np.ndarray
) -> np.ndarray:
    """By separating axes: the box's two, and the segment's normal."""
    reach, offset = (b - a) / 2, (a + b) / 2 - centre
    x, y = np.abs(reach[..., 0]), np.abs(reach[..., 1])
    return (
        (np.abs(offset[..., 0]) <= half[..., 0] + x)
        & (np.abs(offset[..., 1]) <= half[..., 1] + y)
        & (np.abs(_cross(offset, reach)) <= half[..., 0] * y + half[..., 1] * x)
    )


def bezier(a: np.ndarray, control: np.ndarray, b: np.ndarray, t: np.ndarray) -> np.ndarray:
    """Points of quadratic curves, along a new last axis but one."""
    t = t[:, None]
    a, control, b = a[..., None, :], control[..., None, :], b[..., None, :]
    return (1 - t) ** 2 * a + 2 * t * (1 - t) * control + t**2 * b


def route(points: np.ndarray, halves: np.ndarray, pairs: np.ndarray) -> np.ndarray | None:
    """For each pair the straightest curve, border to border, that clears every other box.

    ``None`` if some pair has no such curve.
    """
    curves = np.empty((len(pairs), CURVE_POINTS, 2))
    fine = np.linspace(0, 1, 400)
    for edge, (i, j) in enumerate(pairs):
        a, b = points[i], points[j]
        others = np.delete(np.arange(len(points)), [i, j])
        for bend in (0.0, *_BENDS):
            control = (a + b) / 2 + bend * (b - a)[::-1] * [1, -1]
            path = bezier(a, control, b, fine)
            outside = fine[
                (np.abs(path - a) > halves[i]).any(axis=1)
                & (np.abs(path - b) > halves[j]).any(axis=1)
            ]
            curve = bezier(a, control, b, np.linspace(outside[0], outside[-1], CURVE_POINTS))
            start, end = curve[:-1, None], curve[1:, None]
            if not segment_meets_box(start, end, points[others], halves[others] + 3).any():
                curves[edge] = curve
                break
        else:
            return None
    return curves
