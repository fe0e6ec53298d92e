"""Where a picture goes: a figure of its natural size, the user's axes, or markup for a page."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from chaingraph.errors import InputError, counted
from chaingraph.report import style


class Canvas:
    figure: Figure

    def __init__(self, new_figure: Callable[..., Figure] = Figure, given: Any = None) -> None:
        self._new_figure, self._given = new_figure, given

    def axes(self, width: float, height: float, count: int = 1, columns: int = 3) -> list[Axes]:
        """``count`` panels in rows of ``columns``, each of this size in points."""
        if self._given is not None:
            panels = list(np.ravel(self._given))
            if len(panels) != count or not all(isinstance(ax, Axes) for ax in panels):
                raise InputError(
                    f"This plot has {counted(count, 'panel')}, so ax must hold that many "
                    "matplotlib Axes."
                )
            self.figure = panels[0].figure.figure
            return panels
        columns = min(columns, count)
        rows = -(-count // columns)
        size = columns * width / 72, rows * height / 72
        self.figure = self._new_figure(figsize=size, dpi=150, layout="constrained")
        return [self.figure.add_subplot(rows, columns, k + 1) for k in range(count)]


Chart = Callable[[Canvas], None]


def _render(chart: Chart, **options: Any) -> tuple[Figure, bytes]:
    canvas, buffer = Canvas(), io.BytesIO()
    # Text stays text, and a fixed salt gives the same file for the same result.
    settings = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chaingraph"})
    with style.house_style(), settings, style.without_glyph_warnings():
        chart(canvas)
        canvas.figure.savefig(buffer, **options)
    return canvas.figure, buffer.getvalue()


def svg(chart: Chart) -> Markup:
    """An ``<svg>`` element, in which matplotlib has escaped all text."""
    metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    document = _render(chart, format="svg", metadata=metadata)[1].decode()
    return Markup(document[document.index("<svg") :])


def png(chart: Chart) -> dict[str, object]:
    """The ``address`` and ``width`` of an image at twice the screen's resolution."""
    figure, data = _render(chart, format="png", dpi=192)
    address = "data:image/png;base64," + base64.b64encode(data).decode()
    return {"address": address, "width": round(96 * figure.get_figwidth())}
