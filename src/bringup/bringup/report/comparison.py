"""The section of a report that compares recipes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bringup.report.charts import image
from bringup.scores import FORMS
from crawlers_core.description import describe
from crawlers_core.state import Array
from rl_agents import comparison, run

SHOWN = {"passed": ("Passed", "{:.0f}%", 100), **FORMS}


def _interval(name: str, scores: Array, baseline: Array | None = None) -> str:
    (_, form, scale), (mean, half) = SHOWN[name], comparison.estimate(scores, baseline)
    sign = "+" if baseline is not None and mean >= 0 else ""
    return f"{sign}{form.format(scale * mean)} ± {form.format(scale * half)}"


def _setting(value: Any, others: Sequence[Any]) -> str:
    """Of a list of terms, only those that not all have."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        own = [term for term in value if not all(term in other for other in others)]
        return (
            "; ".join(" ".join(f"{v}" if k == "name" else f"{k} {v}" for k, v in term.items() if v) for term in own)
            or "–"
        )
    return "–" if value is None else str(value)


def _curves(groups: Mapping[str, Sequence[Path]]) -> str:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for number, (label, runs) in enumerate(groups.items()):
            for folder in runs:
                curves = run.read_checkpoint(folder).curves
                [line] = axes.plot(
                    curves.get("steps", []), 1000 * np.array(curves.get("speed", [])), f"C{number}", linewidth=0.9
                )
            line.set_label(f" {label}")  # a leading underscore would hide it
        axes.set(xlabel="decisions", ylabel="speed (mm/s)")
        figure.legend(loc="outside right center", frameon=False, fontsize=7)

    return image(draw)


def section(groups: Mapping[str, Sequence[Path]], robot: str, world: str | None, episodes: int) -> dict[str, Any]:
    """`groups` has each recipe's runs. The first is the baseline."""
    world = world or describe(robot).default_world
    first, *others = entrants = [comparison.enter(runs, world, episodes) for runs in groups.values()]
    rows = [["", *groups], ["Training seeds", *(str(len(runs)) for runs in groups.values())]]
    for name, baseline in first.figures.items():
        rows.append([SHOWN[name][0], *(_interval(name, each.figures[name]) for each in entrants)])
        rows.append(["… against the first", "", *(_interval(name, each.figures[name], baseline) for each in others)])
    changed = comparison.differences([each.settings for each in entrants])
    rows += [[key, *(_setting(value, values) for value in values)] for key, values in changed.items()]
    notes = [
        f"Intervals are {comparison.CONFIDENCE:.0%}, over scenes and training seeds. Differences are paired by scene."
    ]
    if any(each.figures["passed"].all() for each in entrants):
        lowest = (1 - comparison.CONFIDENCE) ** (1 / episodes)
        notes.append(f"Where all passed, the true rate may still be as low as {lowest:.0%}.")
    if min(map(len, groups.values())) == 1:
        notes.append("A single run's interval leaves out the luck of its seed. For that, train with --seeds 0-4.")
    return {
        "title": f"Recipes for {robot.upper()}, compared",
        "facts": {"Scenes": f"{episodes} of {Path(world).name}, from seed {comparison.FIRST_SEED:,}, in MuJoCo"},
        "table": rows,
        "notes": notes + ["No setting differs."] * (not changed),
        "charts": {"Each run's learning curve": _curves(groups)},
    }
