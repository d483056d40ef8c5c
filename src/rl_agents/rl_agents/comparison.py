"""Recipes side by side: all their runs on the same unseen scenes, with confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from crawlers_core.description import load_world
from crawlers_core.errors import InputError
from crawlers_core.state import Array
from rl_agents import run
from rl_agents.bundle import BundlePolicy
from rl_agents.catalogue import spec_for
from rl_agents.evaluation import play

FIRST_SEED = 2_000_000
FIGURES = "passed", "pace", "speed", "jitter"
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Entrant:
    """The runs of one recipe."""

    settings: dict[str, Any]
    figures: dict[str, Array]
    """(runs, scenes) each."""


def enter(runs: Sequence[Path], world: str | None, episodes: int) -> Entrant:
    settings, results = [run.settings(run.read_record(folder), folder) for folder in runs], []
    if changed := differences([each | {"steps": None} for each in settings]):
        raise InputError(f"the runs in {runs[0].parent} are not of one recipe: {', '.join(changed)} differs.")
    for folder in runs:
        spec = spec_for(str(folder.resolve()))
        results.append(play(BundlePolicy(spec, folder), load_world(spec, world), episodes, FIRST_SEED)[0])
    return Entrant(
        settings[0], {name: np.array([each[name] for each in results]) for name in FIGURES if name in results[0]}
    )


def differences(settings: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """Each one's value of the settings on which they do not all agree."""
    values = {key: [each.get(key) for each in settings] for some in settings for key in some}
    return {key: row for key, row in values.items() if any(value != row[0] for value in row)}


def estimate(scores: Array, baseline: Array | None = None) -> tuple[float, float]:
    """The mean of (runs, scenes) scores, or its lead over a baseline's on the same scenes; and the interval's half.

    Both the scenes and the training seeds are samples. Their variances are added, which errs on the wide side, with
    Welch and Satterthwaite's degrees of freedom. A single run can say nothing of its seed's luck.
    """
    by_scene = scores.mean(axis=0) - (0 if baseline is None else baseline.mean(axis=0))
    by_run = [each.mean(axis=1) for each in (scores, baseline) if each is not None and len(each) > 1]
    variances, freedoms = np.transpose([(each.var(ddof=1) / len(each), len(each) - 1) for each in (by_scene, *by_run)])
    if (variance := variances.sum()) < 1e-24:
        return float(by_scene.mean()), 0.0
    freedom = variance**2 / (variances**2 / freedoms).sum()
    return float(by_scene.mean()), float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * np.sqrt(variance))
