"""What the command line shows while it works. All of it goes to stderr, which leaves stdout for results."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from bringup.scores import describe_scores
from crawlers_core.signals import stop_request

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def progress_bar(transient: bool = False, moving: bool = True) -> Progress:
    description, note = (TextColumn(f"{{task.{field}}}", markup=False) for field in ("description", "fields[note]"))
    return Progress(
        description,
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        note,
        console=Console(stderr=True),
        transient=transient,
        disable=not (moving and console.is_terminal),
    )


def print_scores(scores: dict[str, Any]) -> None:
    for label, value in describe_scores(scores).items():
        print(f"{label:<11}{value}")


def train_with_progress(
    recipe: Any, folder: Path, name: str, launch: Sequence[str] | None = None, **options: Any
) -> None:
    """After Ctrl-C this saves, exports and exits. A second Ctrl-C does not wait for that.

    With `launch` arguments, even none, it learns over a running robot's topics.
    """
    from rl_agents.training import train  # only here is the training extra needed

    # A moving bar would overwrite what the operator is told, and types.
    with stop_request(insistent=True) as stop, progress_bar(moving=launch is None) as bar:
        task, logged = bar.add_task(name, total=1.0, note="starting", visible=False), 0.0
        if launch is not None:
            from bringup.lesson_node import lesson  # and only here is ROS

            options["connect"] = partial(lesson, recipe, options["backend"], launch, options.get("seed", 0), stop)

        def watch(progress: float, figures: dict[str, float]) -> None:
            nonlocal logged
            note = f"{figures['steps']:,.0f} decisions, {1000 * figures['speed']:.0f} mm/s"
            bar.update(task, completed=progress, note=note, visible=True)
            if bar.disable and figures["seconds"] > logged + (30 if launch is None else 10):
                logged = figures["seconds"]
                console.print(f"{name} {progress:.0%}: {note}")

        manifest = train(recipe, folder, name=name, stop=stop, watch=watch, **options)
    print_scores(manifest.scores)
    print(f"The policy is in {folder}")
    if stop.asked:
        print("Training was stopped; add --resume to go on.")
        raise SystemExit(stop.status)


def train_on_cluster(address: str, runs: dict[Path, tuple[Any, dict[str, Any]]]) -> None:
    """`runs` has a recipe and `train`'s options for each folder."""
    from rl_agents.machines import open_machines
    from rl_agents.machines.training_job import TrainingJob

    jobs = [TrainingJob(recipe, folder, **options) for folder, (recipe, options) in runs.items()]
    with open_machines(address) as machines, closing(machines.side_by_side(jobs)) as results, progress_bar() as bar:
        machines.reserve(runs)
        task = bar.add_task("runs", total=len(jobs), note="")
        try:
            for folder, scores in zip(runs, results, strict=True):
                bar.advance(task)
                print_scores(scores)
                print(f"The policy is in {folder}", flush=True)
        except KeyboardInterrupt:
            print("Training was stopped; add --resume to go on.")
            raise
