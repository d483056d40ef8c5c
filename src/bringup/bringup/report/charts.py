"""Charts as SVG images."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence

import matplotlib
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

INCHES = 5.2, 2.7


def svg(draw: Callable[[Figure], object], inches: tuple[float, float] = INCHES) -> str:
    with matplotlib.rc_context(
        {
            "svg.fonttype": "none",
            "text.parse_math": False,
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "grid.alpha": 0.25,
        }
    ):
        draw(figure := Figure(figsize=inches, layout="constrained"))
        content = io.StringIO()
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()


def image(draw: Callable[[Figure], object], inches: tuple[float, float] = INCHES) -> str:
    """A data URL."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg(draw, inches).encode()).decode()


def chart(x: ArrayLike, lines: Mapping[str, ArrayLike], x_label: str, y_label: str) -> str:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.set_prop_cycle(color=matplotlib.color_sequences["tab20" if len(lines) > 10 else "tab10"])
        for name, y in lines.items():
            axes.plot(x, y, label=name, linewidth=1.6 if len(lines) == 1 else 0.9)
        axes.set(xlabel=x_label, ylabel=y_label)
        if len(lines) > 1:
            figure.legend(loc="outside right center", frameon=False, fontsize=7)

    return image(draw)


def timeline(spans: Mapping[str, Sequence[tuple[float, float]]], end: float) -> str:
    """A row of bars for each name, from each span's start and length in seconds."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for row, own in enumerate(spans.values()):
            axes.broken_barh(own, (row - 0.35, 0.7), color=f"C{row}")
        axes.set_yticks(range(len(spans)), list(spans))
        axes.set(xlabel="time (s)", xlim=(0, end), ylim=(len(spans) - 0.5, -0.5))

    return image(draw)
