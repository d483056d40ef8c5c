"""Charts as SVG images."""

import base64
import io
from collections.abc import Callable, Mapping

import matplotlib
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


def image(draw: Callable[[Figure], object]) -> str:
    """A data URL."""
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
        draw(figure := Figure(figsize=(5.2, 2.7), layout="constrained"))
        content = io.BytesIO()
        figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()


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
