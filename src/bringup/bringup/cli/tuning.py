"""`crawl tune`."""

import json
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bringup.cli.learning import LAST_SEED, MOST_SEEDS, Ray
from crawlers_core.errors import InputError


def _speed(outcome: Any) -> str:
    speed = f"{1000 * outcome.speed:.1f}"
    return {"finished": speed, "stopped": f"({speed})", "failed": "failed"}[outcome.state]


def _print_ranking(number: int, ranking: list[Any]) -> None:
    rows = [[f"Search {number}", *ranking[0].point, "mm/s", "by seed"]]
    for standing in ranking:
        folder, values = next(iter(standing.trials)).parent, map(json.dumps, standing.point.values())
        rows.append(
            [folder.name, *values, f"{1000 * standing.speed:.1f}", " ".join(map(_speed, standing.trials.values()))]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), "", sep="\n")


def tune(
    recipe: Annotated[str, Argument(help="A shipped recipe's name, or a YAML file.")],
    out: Annotated[Path | None, Option(help="A new folder; tuning, tuning-2 and so on if not given.")] = None,
    space: Annotated[
        str | None, Option(help="What to try: a YAML file, or thesis (the default), the PIRATE thesis's grids for PPO.")
    ] = None,
    samples: Annotated[
        int | None, Option(min=1, max=MOST_SEEDS, help="Seeds for each point; the space's own number if not given.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=LAST_SEED - MOST_SEEDS, help="Of the first sample, and of the draws from ranges.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the search in OUT.")] = False,
    changes: Annotated[list[str] | None, Option("--set", help="Change the recipe, such as steps=2e5.")] = None,
    ray: Ray = None,
) -> None:
    """Search for a recipe's best settings, stopping slow trials early."""
    from bringup.console import console, progress_bar
    from crawlers_core.files import unused_folder
    from crawlers_core.signals import StopRequest
    from rl_agents.machines import open_machines
    from rl_agents.tuning import results, search
    from rl_agents.tuning.study import open_study

    if not find_spec("ray"):
        import_module("ray")  # for its error, before a folder is made
    if resume and not out:
        raise InputError("--resume needs the search's folder. Add --out.")
    out = out or unused_folder("tuning")
    options: dict[str, Any] = {"space": space, "samples": samples, "seed": seed, "resume": resume}
    with (
        open_machines(ray) as machines,
        open_study(recipe, out, changes=changes or (), **options) as study,
        progress_bar(transient=True) as bar,
    ):
        console.print(f"{study.trial_count} trials of up to {study.base.steps:,} decisions, in {out}")
        task = bar.add_task("trials", total=study.trial_count, note="")

        def watch(folder: Path, outcome: Any) -> None:
            note = outcome.error or f"{outcome.decisions:,} decisions, {1000 * outcome.speed:.1f} mm/s"
            console.print(f"{folder.relative_to(out)} {outcome.state}: {note}")
            bar.advance(task)

        rankings = search.tune(study, watch, machines if ray else None)
    for number, ranking in enumerate(rankings, 1):
        _print_ranking(number, ranking)
    if len(rankings) < len(study.points):
        print(f"The search was stopped; add --out {out} --resume to go on.")
        raise SystemExit(StopRequest.status)
    print("Speeds are from the end of training; those in brackets are of trials that were stopped early.")
    print(f"The best recipe is {out / results.BEST}, and its best policy is in {rankings[-1][0].policy}")
