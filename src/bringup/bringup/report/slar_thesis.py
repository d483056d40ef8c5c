"""The page of `crawl reproduce slar`: our runs beside the figures of Löwe's thesis."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_ind

from bringup.report import grid_charts
from bringup.report.charts import image
from rl_agents.cycles import start_cell
from rl_agents.experiments import run_folder, slar
from rl_agents.experiments.slar import Attempt, Results
from rl_agents.recipe_files import load_recipe
from rl_agents.run import read_checkpoint
from rl_agents.tasks.walk import WalkTask

LEARNERS = "Q-table", "GA"
THESIS: dict[str, dict[str, Any]] = {
    "steps": {"means": (85_880, 106_000), "deviations": (15_500, 90_300), "p": 0.4},
    "seconds": {"means": (153, 53), "deviations": (26, 45), "p": 5.2e-6},
}
"""From its Results section and its table A1, for the Q-table and for the GA."""
MEASURES = {"steps": "Steps", "seconds": "Wall time (s)"}
SIGNIFICANT = 0.05


def comparison(results: Results) -> dict[str, dict[str, Any]]:
    """Ours, in the form of `THESIS`. The p-value is Welch's."""
    figures = {}
    for measure in MEASURES:
        samples = [[float(getattr(each, measure)) for each in results.attempts[name]] for name in slar.RIVALS]
        with warnings.catch_warnings(action="ignore"):  # runs that all take one episode have no variance
            p = float(ttest_ind(*samples, equal_var=False).pvalue)
        means, deviations = np.mean(samples, axis=1).tolist(), np.std(samples, axis=1, ddof=1).tolist()
        figures[measure] = {"samples": samples, "means": means, "deviations": deviations, "p": np.nan_to_num(p, nan=1)}
    return figures


def _winner(figures: dict[str, Any]) -> str:
    means = figures["means"]
    if figures["p"] >= SIGNIFICANT:
        return "no significant difference"
    return f"the {LEARNERS[int(np.argmin(means))]} is better"


def verdicts(results: Results) -> list[str]:
    """Where we agree with the thesis, and where we do not."""
    lines = []
    for measure, ours in comparison(results).items():
        theirs, found, ratio = _winner(THESIS[measure]), _winner(ours), ours["means"][1] / ours["means"][0]
        lines.append(
            f"{MEASURES[measure]}: we {'agree' if theirs == found else 'disagree'}. In the thesis, {theirs}. "
            f"Here, {found} (p = {ours['p']:.2g}), and the GA takes {ratio:.3g} times what the Q-table does."
        )
    for learner, name, theirs in zip(LEARNERS, slar.RIVALS, THESIS["steps"]["means"], strict=True):
        attempts = results.attempts[name]
        steps, missed = np.mean([each.steps for each in attempts]), sum(not each.reached for each in attempts)
        lines.append(
            f"The {learner} takes {steps:,.0f} steps, against the thesis's {theirs:,}. "
            f"{missed} of {len(attempts)} runs never got there; in the thesis all did."
        )
    return lines


def _curves(attempts: Sequence[Attempt], goal: float) -> str:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for attempt in attempts:
            axes.plot(*attempt.curve, marker="." if len(attempt.curve[0]) < 60 else "", linewidth=0.9)
        axes.axhline(goal, color="black", linestyle="--", linewidth=0.8)
        axes.set(xlabel="steps", ylabel="share of the best cycle's reward", xlim=(0, None), ylim=(-0.1, 1.1))

    return image(draw)


def _boxes(measure: str, samples: list[list[float]]) -> str:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.boxplot(samples, tick_labels=LEARNERS, widths=0.4)
        axes.plot([1, 2], THESIS[measure]["means"], "D", color="#1f6fc4", label="the thesis's mean")
        axes.set(ylabel=MEASURES[measure], yscale="log")
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.yaxis.set_minor_formatter("")
        figure.legend(loc="outside upper right", frameon=False)

    return image(draw)


def _cells(figures: dict[str, Any]) -> list[str]:
    digits = 0 if min(figures["means"]) > 20 else 1
    pairs = zip(figures["means"], figures["deviations"], strict=True)
    return [*(f"{mean:,.{digits}f} ± {deviation:,.{digits}f}" for mean, deviation in pairs), f"{figures['p']:.2g}"]


def _facts(name: str, attempts: Sequence[Attempt]) -> dict[str, str]:
    recipe, speeds = load_recipe(name), [1000 * each.hexapod_speed for each in attempts]
    settings = recipe.learner.model_dump(exclude={"kind", "nudge", "test_runs"})
    settings |= {"population": recipe.robots, "chain": recipe.table_rows} if recipe.learner.kind == "ga" else {}
    return {
        "Got there": f"{sum(each.reached for each in attempts)} of {len(attempts)}",
        "Steps": "; ".join(f"{each.steps:,}" if each.reached else f"not in {each.steps:,}" for each in attempts),
        "On six legs": f"{np.mean(speeds):.0f} mm/s, from {min(speeds):.0f} to {max(speeds):.0f}",
        "Settings": ", ".join(f"{key} {np.ravel(value)[0]:g}" for key, value in settings.items()),
    }


def sections(results: Results, folder: Path) -> list[dict[str, Any]]:
    ours, (table, chain), efficient = comparison(results), slar.RIVALS, results.attempts[slar.EFFICIENT]
    first = {name: read_checkpoint(run_folder(folder, name, 0)).learner for name in slar.RIVALS}
    start = start_cell(load_recipe(table))
    stride = 1000 * results.best_reward * WalkTask.reference_speed * load_recipe(table).action.period
    rows = [
        [f"{label}, {who}", *_cells(figures[measure])]
        for measure, label in MEASURES.items()
        for who, figures in (("here", ours), ("the thesis", THESIS))
    ]
    return [
        {
            "title": "Q-learning against a genetic algorithm, on Löwe's two-legged rig",
            "facts": {
                "Runs of each": len(efficient),
                "Best cycle": f"{len(results.best_cycle)} steps of {stride:.1f} mm",
                "Threshold": f"{slar.THRESHOLD:.0%} of its reward, over an episode of 400 steps",
            },
            "table": [["Mean ± standard deviation", *LEARNERS, "Welch's p"], *rows],
            "notes": [
                *verdicts(results),
                "A run that never got there counts as what it was allowed. Test runs cost time, and no steps. The "
                "thesis's times are Unity's on its own machine, so only their ratio can be compared with ours.",
            ],
            "charts": {label: _boxes(measure, ours[measure]["samples"]) for measure, label in MEASURES.items()},
        },
        {
            "title": "Q-table",
            "folder": table,
            "facts": _facts(table, results.attempts[table]),
            "charts": {
                "Each run's greedy test episodes": _curves(results.attempts[table], slar.THRESHOLD),
                "The first run's best moves: its loop is red, and the start blue": grid_charts.arrows(
                    first[table]["table"], start
                ),
            },
        },
        {
            "title": "Genetic algorithm",
            "folder": chain,
            "facts": _facts(chain, results.attempts[chain]),
            "charts": {
                "The best of each generation": _curves(results.attempts[chain], slar.THRESHOLD),
                "The first run's chain, on the same grid": grid_charts.sequence(first[chain]["population"][0], start),
            },
        },
        {
            "title": "Beyond the thesis: a learned model, on six legs with 2 mm of tracker noise",
            "folder": slar.EFFICIENT,
            "facts": _facts(slar.EFFICIENT, efficient),
            "notes": [
                f"Its steps are those from which its greedy gait stays at {slar.GOOD_ENOUGH:.0%} of the best "
                f"or more. It has {slar.IN_TIME} to get there."
            ],
            "charts": {"Each run's greedy gait": _curves(efficient, slar.GOOD_ENOUGH)},
        },
    ]
