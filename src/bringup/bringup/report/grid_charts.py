"""Gaits on SLAR's grid of shoulder and knee angles, drawn as Löwe's figures 4 and 5 draw them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bringup.report.charts import image
from crawlers_core.state import Array
from rl_agents.actions.grid import GRID_SIDE, KNEE_BINS, MOVES, SHOULDER_BINS
from rl_agents.cycles import CELLS, FOLLOWING, greedy_cycle

USED, UNUSED = "#d1452b", "#9aa5b5"


def _grid(axes: Axes) -> None:
    axes.set(xlim=(-0.7, GRID_SIDE - 0.3), ylim=(-0.7, GRID_SIDE - 0.3), aspect="equal")
    axes.grid(False)


def _arrow(axes: Axes, cell: int, move: int, colour: str) -> None:
    knee, shoulder = divmod(cell, GRID_SIDE)
    right, up = 0.6 * MOVES[move]
    axes.arrow(shoulder, knee, right, up, width=0.05, head_width=0.25, length_includes_head=True, color=colour)


def arrows(table: Array, start: int) -> str:
    """The best move in each cell, with the loop that they lead to in red and the start in blue."""

    def draw(figure: Figure) -> None:
        _grid(axes := figure.subplots())
        axes.plot(*divmod(start, GRID_SIDE)[::-1], "s", markersize=26, color="#cfe2f7", zorder=0)
        loop = greedy_cycle(table, start)
        for cell in CELLS.tolist():
            _arrow(axes, cell, int(table[cell].argmax()), USED if cell in loop else UNUSED)
        for axis, bins, label in (
            (axes.xaxis, SHOULDER_BINS, "shoulder, forward"),
            (axes.yaxis, KNEE_BINS, "knee, up"),
        ):
            axis.set_ticks(range(GRID_SIDE), [f"{angle:.0f}°" for angle in np.degrees(bins)])
            axis.set_label_text(label)

    return image(draw)


def sequence(chain: Sequence[int], start: int) -> str:
    """A panel for each move of a chain, once it has been repeated often enough to have settled."""

    def draw(figure: Figure) -> None:
        cell = start
        for move in list(chain) * len(CELLS):
            cell = FOLLOWING[cell, move]
        for place, move in enumerate(chain):
            _grid(axes := figure.add_subplot(2, (len(chain) + 1) // 2, place + 1))
            axes.axis("off")
            axes.set_title(str(place + 1), fontsize=8, pad=0)
            axes.plot(*np.divmod(CELLS, GRID_SIDE), "o", color=UNUSED, fillstyle="none", markersize=4)
            axes.plot(*divmod(cell, GRID_SIDE)[::-1], "kx")
            _arrow(axes, cell, move, USED)
            cell = FOLLOWING[cell, move]

    return image(draw)
