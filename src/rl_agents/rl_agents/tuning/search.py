"""A study's searches in turn, each from the winner of the one before."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crawlers_core.errors import InputError
from crawlers_core.signals import StopRequest, stop_request
from rl_agents.machines.local import Machines
from rl_agents.machines.portable import PortableRecipe
from rl_agents.machines.private_ray import private_ray
from rl_agents.tuning.results import Standing, ranked, write_best, write_results
from rl_agents.tuning.space import Point
from rl_agents.tuning.study import Study
from rl_agents.tuning.trial import Outcome, Trial


def _samples(study: Study, winners: Sequence[Point], number: int, point: Point) -> list[Trial]:
    """Every point has the same seeds."""
    search = len(winners) + 1
    recipe = study.recipe(f"search {search}", *winners, point)
    return [
        Trial(
            study.recipe_name,
            PortableRecipe(recipe),
            seed,
            study.space.searches[search - 1].rungs(recipe.steps),
            study.folder / f"search-{search}" / f"point-{number}" / f"seed-{seed}",
        )
        for seed in range(study.seed, study.seed + study.space.samples)
    ]


def tune(
    study: Study, watch: Callable[[Path, Outcome], None] = lambda folder, outcome: None, cluster: Machines | None = None
) -> list[list[Standing]]:
    """Each search's points, best first. Ctrl-C saves the running trials, and gives only the searches that had ended.

    `watch` is told of each trial that has ended, now or before. Without a `cluster`, it starts a Ray of its own.
    """

    def ended(trial: Trial) -> None:
        if outcome := trial.outcome():
            watch(trial.folder, outcome)

    rankings: list[list[Standing]] = []
    with ExitStack() as stack:

        @cache
        def started() -> tuple[Path, StopRequest]:
            stop = stack.enter_context(stop_request(insistent=True))  # first: a half-started Ray ends untidily
            scratch: Any = TemporaryDirectory(prefix="crawl-tune-", dir="/tmp") if cluster else private_ray()
            return Path(stack.enter_context(scratch)), stop

        for points in study.points:
            winners = [ranking[0].point for ranking in rankings]
            samples = [_samples(study, winners, number, point) for number, point in enumerate(points, 1)]
            # Seed by seed, so that Hyperband soon has other points to compare with.
            trials = [trial for same_seed in zip(*samples, strict=True) for trial in same_seed]
            for trial in trials:
                ended(trial)
            if not all(trial.outcome() for trial in trials):
                scratch, stop = started()
                from rl_agents.tuning.hyperband import run_trials

                run_trials(trials, cluster or Machines(), scratch, stop, ended)
            if study.recipe("set").stored() != study.base.stored():
                raise InputError(f"{study.recipe_name} was edited during the search. Undo that, and add --resume.")
            outcomes = [{t.folder: outcome for t in own if (outcome := t.outcome())} for own in samples]
            if sum(map(len, outcomes)) < len(trials):
                return rankings
            rankings.append(ranked([Standing(*pair) for pair in zip(points, outcomes, strict=True)]))
            write_results(rankings, study.folder)
            if not rankings[-1][0].policy:
                error = next(outcome.error for own in outcomes for outcome in own.values() if outcome.error)
                raise InputError(
                    f"{study.space_name}, search {len(rankings)}: no trial finished ({error}). Try other values."
                )
            write_best(study.recipe_name, study.recipe("winners", *winners, rankings[-1][0].point), study.folder)
    return rankings
