"""Ranking a search's points, and the files that a study leaves."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from crawlers_core.files import to_yaml, write_text
from rl_agents import recipe_files
from rl_agents.recipe import Recipe
from rl_agents.tuning.space import Point
from rl_agents.tuning.trial import Outcome

RESULTS, BEST = "results.json", "best.yaml"


@dataclass(frozen=True)
class Standing:
    point: Point
    trials: dict[Path, Outcome]

    @property
    def speed(self) -> float:
        """A stopped trial counts with its speed at that rung, and a failed one with 0."""
        return fmean(outcome.speed for outcome in self.trials.values())

    @property
    def policy(self) -> Path | None:
        """The fastest trial that finished."""
        speeds = {folder: outcome.speed for folder, outcome in self.trials.items() if outcome.state == "finished"}
        return max(speeds, key=speeds.__getitem__, default=None)


def ranked(standings: Sequence[Standing]) -> list[Standing]:
    """Points with no finished trial come last, since what they would have reached is unknown."""
    return sorted(standings, key=lambda standing: (not standing.policy, -standing.speed))


def write_results(rankings: Sequence[Sequence[Standing]], folder: Path) -> None:
    def entry(standing: Standing) -> dict[str, Any]:
        trials = [{"folder": str(path.relative_to(folder)), **o.model_dump()} for path, o in standing.trials.items()]
        return {"point": standing.point, "speed": standing.speed, "trials": trials}

    searches = [[entry(standing) for standing in ranking] for ranking in rankings]
    write_text(folder / RESULTS, json.dumps({"searches": searches}, indent=2) + "\n")


def _as_written(data: Any) -> Any:
    """A user's own terms lose their digests."""
    if isinstance(data, dict):
        return {_as_written(key): _as_written(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_as_written(item) for item in data]
    return data.partition("@")[0] if isinstance(data, str) else data


def _difference(base: Any, wanted: Any) -> Any:
    """What a recipe that extends `base` must say to become `wanted`."""
    if not (isinstance(base, dict) and isinstance(wanted, dict)) or base.get("kind") != wanted.get("kind"):
        return wanted
    # An innermost section is written whole, since some replace their base's and are not merged with it.
    whole = not any(isinstance(value, dict) for value in wanted.values())
    changed = [key for key in wanted | base if whole or key == "kind" or base.get(key) != wanted.get(key)]
    return {key: _difference(base.get(key), wanted.get(key)) for key in changed}


def write_best(recipe_name: str, best: Recipe, folder: Path) -> None:
    """It extends the recipe that was tuned, which brings that one's terms along."""

    def from_folder(name: str) -> str:
        return os.path.relpath(Path(name).absolute().parent.resolve() / Path(name).name, folder.resolve())

    def written(recipe: Recipe) -> dict[str, Any]:
        worlds = [from_folder(world) if Path(world).is_file() else world for world in recipe.worlds]
        return _as_written(recipe.stored()) | {"worlds": worlds}

    shipped = recipe_name.lower() in (path.stem for path in recipe_files.SHIPPED.glob("*.yaml"))
    changes = _difference(written(recipe_files.load_recipe(recipe_name)), written(best))
    write_text(folder / BEST, to_yaml({"extends": recipe_name if shipped else from_folder(recipe_name), **changes}))
