"""The page of `crawl reproduce pirate`: each of Grefte's experiments, over seeds and beside the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bringup.report.charts import image, svg
from rl_agents.experiments import run_folder
from rl_agents.experiments.pirate import CONDITIONS, EXTRA_REWARDS, SET_UPS, Results, Scores
from rl_agents.run import read_checkpoint

POINTS = 30
COLUMNS = {
    "passed": ("Passed", "{:.0f}"),
    "pace": ("Pace", "{:.2f}"),
    "jitter": ("Jitter", "{:.2f}"),
    "energy": ("J/m", "{:.0f}"),
}


@dataclass(frozen=True)
class Experiment:
    title: str
    thesis: str
    """What the thesis found."""
    conditions: Mapping[str, str]
    """By label. All are on one world, and the others are measured against the first."""


EXPERIMENTS = [
    Experiment(
        "Feasibility",
        "Both action spaces get up the riser, and the high-level one sooner.",
        {"high-level": "high-level", "low-level": "low-level"},
    ),
    Experiment("A static pipe", "Vision does best.", {name: f"static-{name}" for name in SET_UPS}),
    Experiment(
        "Changing pipes",
        "Vision with an LSTM does best.",
        {name: f"wide-{name}" for name in SET_UPS} | {"minimal, table 4.5": "wide-minimal-table-4.5"},
    ),
    Experiment(
        "Sharp bends", "No flat policy gets through, even with vision.", {name: f"sharp-{name}" for name in SET_UPS}
    ),
    Experiment(
        "Rewards",
        "The main reward works, the clamp and depth rewards help, and the stretch reward does not.",
        {"main": "sharp-medium"} | {f"main + {name}": f"reward-{name}" for name in EXTRA_REWARDS},
    ),
    Experiment(
        "Flat against hierarchical",
        "A hierarchy wins if its sub-policies are trained apart, and an LSTM in its master changes little.",
        {"flat": "sharp-vision", "apart": "apart", "apart, LSTM": "apart-lstm", "together": "together"},
    ),
]


def _spread(runs: Sequence[Scores], figure: str) -> str:
    """The mean, and the least and the most. A run that got nowhere has no energy for a metre."""
    form, values = COLUMNS[figure][1], [each[figure] for each in runs if each[figure] is not None]
    if not values:
        return "–"
    ends = f" ({form.format(min(values))}–{form.format(max(values))})" if len(values) > 1 else ""
    return form.format(np.mean(values)) + ends


def _verdict(paces: Mapping[str, list[float]]) -> str:
    """So few seeds bear no test, so a difference counts only where they do not overlap."""
    (first, reference), *others = paces.items()
    if len(reference) < 2:
        return "One seed says nothing about which is better."
    groups = {
        "Faster than {} on every seed": [label for label, own in others if min(own) > max(reference)],
        "Slower than {} on every seed": [label for label, own in others if max(own) < min(reference)],
    }
    clear = [label for labels in groups.values() for label in labels]
    groups["Overlapping with {}"] = [label for label, _ in others if label not in clear]
    return " ".join(f"{words.format(first)}: {'; '.join(labels)}." for words, labels in groups.items() if labels)


def _averaged(values: Sequence[float], steps: Sequence[float], edges: Any) -> Any:
    known = np.isfinite(values)
    sums, counts = (np.histogram(np.array(steps)[known], edges, weights=w)[0] for w in (np.array(values)[known], None))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _draw_curves(axes: Any, lines: Mapping[str, tuple[Sequence[Path], str]]) -> None:
    """Each line is one figure of some runs: their mean, in a band from the least to the most."""
    for label, (folders, figure) in lines.items():
        runs = [curves for folder in folders if figure in (curves := read_checkpoint(folder).curves)]
        if not runs:
            continue
        rounds = runs[0]["steps"]
        edges = np.linspace(0, rounds[-1] + 1, min(POINTS, len(rounds)) + 1)
        speeds = 1000 * np.array([_averaged(curves[figure], curves["steps"], edges) for curves in runs])
        known = np.isfinite(speeds).all(axis=0)
        steps, speeds = edges[1:][known] / 1000, speeds[:, known]
        [line] = axes.plot(steps, speeds.mean(axis=0), label=label, linewidth=1.3)
        axes.fill_between(steps, speeds.min(axis=0), speeds.max(axis=0), color=line.get_color(), alpha=0.15, lw=0)
    axes.set(xlabel="thousands of decisions", ylabel="speed (mm/s)", xlim=(0, None))
    axes.legend(frameon=False, fontsize=7, loc="lower right")


def _curves(lines: Mapping[str, tuple[Sequence[Path], str]]) -> str:
    def draw(figure: Figure) -> None:
        _draw_curves(figure.subplots(), lines)

    return image(draw)


def _turns(label: str, runs: Sequence[Scores]) -> str:
    shares: dict[str, list[dict[str, float]]] = {}
    for each in runs:
        for place, own in each["sub_policies"].items():
            shares.setdefault(place, []).append(own)
    places = [
        f"{place}: " + ", ".join(f"{np.mean([own[name] for own in each]):.0%} {name}" for name in each[0])
        for place, each in shares.items()
    ]
    return f"Who drives, for {label}. {'; '.join(places)}."


def _run(results: Results) -> list[Experiment]:
    """The experiments, with only the conditions that were run."""
    found = [
        replace(each, conditions={label: name for label, name in each.conditions.items() if name in results.scores})
        for each in EXPERIMENTS
    ]
    return [each for each in found if len(each.conditions) > 1]


def _folders(experiment: Experiment, results: Results, out: Path) -> dict[str, list[Path]]:
    seeds = range(results.plan.runs)
    return {label: [run_folder(out, name, seed) for seed in seeds] for label, name in experiment.conditions.items()}


def _section(experiment: Experiment, results: Results, out: Path) -> dict[str, Any]:
    names, folders = experiment.conditions, _folders(experiment, results, out)
    plan, scores = results.plan, {label: results.scores[name] for label, name in names.items()}
    world = plan.world(next(each.world for each in CONDITIONS if each.name in names.values()))
    rows = scores | {name: [figures] for name, figures in results.baselines[world].items()}
    charts = {"While learning, exploration included": _curves({k: (v, "speed") for k, v in folders.items()})}
    notes = [
        _verdict({label: [each["pace"] for each in runs] for label, runs in scores.items()}),
        f"The thesis: {experiment.thesis}",
    ]
    for label, runs in scores.items():
        if turns := runs[0].get("sub_policies"):
            notes.append(_turns(label, runs))
            if "speed/enter-turn" in read_checkpoint(folders[label][0]).curves:
                own = {name: (folders[label], f"speed/{name}") for name in next(iter(turns.values()))}
                charts[f"Sub-policies, trained {label}"] = _curves(own)
    return {
        "title": experiment.title,
        "facts": {"Courses": f"{plan.episodes} of {world}, from seed 0", "Training seeds": plan.runs},
        "table": [
            ["Mean (least–most)", *(heading for heading, _ in COLUMNS.values())],
            *([label, *(_spread(runs, figure) for figure in COLUMNS)] for label, runs in rows.items()),
        ],
        "notes": notes,
        "charts": charts,
    }


def sections(results: Results, out: Path) -> list[dict[str, Any]]:
    runs = [each for seeds in results.scores.values() for each in seeds]
    facts = {
        "Runs": len(runs),
        "Decisions": f"{sum(each['steps'] for each in runs):,.0f}",
        "CPU time": f"{sum(each['cpu_seconds'] for each in runs) / 3600:.2f} h",
    }
    notes = ["This was a quick run, on one bend. Its figures mean nothing."] * results.plan.quick
    summary = {"title": "Grefte's experiments on PIRATE", "facts": facts, "notes": notes, "charts": {}}
    return [summary, *(_section(experiment, results, out) for experiment in _run(results))]


def all_curves(results: Results, out: Path) -> str:
    """An SVG file with a panel for each experiment."""

    def draw(figure: Figure) -> None:
        for number, experiment in enumerate(experiments := _run(results), 1):
            axes = figure.add_subplot((len(experiments) + 1) // 2, 2, number, title=experiment.title)
            _draw_curves(axes, {label: (runs, "speed") for label, runs in _folders(experiment, results, out).items()})

    return svg(draw, (9, 7.5))
