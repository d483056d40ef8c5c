"""`crawl train` and `crawl eval`."""

import json
import math
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from crawlers_core.errors import InputError

LAST_SEED = 2**31 - 1
MOST_SEEDS = 1000

Build = Annotated[Path | None, Option(help="Your own robot, as a YAML file of xacro arguments.")]
Terms = Annotated[
    list[Path] | None, Option(help="Your own Python file of observation terms, for a policy that was trained with it.")
]
Ray = Annotated[str | None, Option(metavar="HOST:PORT", help="Spread the work over this Ray cluster.")]


def _seed_range(text: str) -> range:
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text.strip())
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise InputError(f"--seeds {text}: write a range of up to {MOST_SEEDS} seeds, such as 0-4.")
    return seeds


def _launch_arguments(recipe: Any, backend: str, words: list[str]) -> list[str] | None:
    """None unless the robot is to be launched, and taught over its topics."""
    if recipe.action.kind == "grid" and backend != "mujoco":
        can_launch = len(recipe.worlds) == 1 and find_spec("rclpy")
        return words if can_launch or words or backend == "hardware" else None
    if backend == "hardware":
        raise InputError(
            "this recipe needs many hours of a robot's time, flat out. A real robot learns SLAR's grid: use slar-model."
        )
    if words:
        raise InputError(
            f"{words[0]}: launch arguments go with a grid recipe and --backend hardware, emulated or gazebo."
        )
    return None


def train(
    recipe: Annotated[str, Argument(help="A shipped recipe's name, or a YAML file.")],
    out: Annotated[Path, Option(help="A new folder for the run. It then works as a policy.")],
    launch: Annotated[
        list[str] | None,
        Argument(
            metavar="NAME:=VALUE...", help="For learning on a running robot: launch arguments, such as hardware:=."
        ),
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=LAST_SEED, help="0, or the resumed run's own, if not given.")] = None,
    seeds: Annotated[str | None, Option(help="A range such as 0-4: one run each, in OUT/seed-N.")] = None,
    minutes: Annotated[float | None, Option(help="Finish within this time; schedules are shortened to fit.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from OUT's last checkpoint.")] = False,
    backend: Annotated[
        str | None, Option(help="gazebo, emulated or hardware; mujoco, or the resumed run's, if not given.")
    ] = None,
    build: Build = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="POLICY", help="Start from its Q-table or sub-policies.")
    ] = None,
    changes: Annotated[list[str] | None, Option("--set", help="Change the recipe, such as learner.epochs=5.")] = None,
    ray: Ray = None,
) -> None:
    """Train a policy from a recipe. Ctrl-C stops early, and keeps what was learned."""
    from bringup.console import train_on_cluster, train_with_progress
    from crawlers_core.description import load_spec
    from rl_agents.recipe_files import load_recipe
    from rl_agents.run import RECORD, read_record

    if seed is not None and seeds:
        raise InputError("give --seed or --seeds, and not both.")
    if minutes is not None and not minutes > 0:
        raise InputError(f"--minutes must be more than 0, not {minutes:g}.")
    runs = {out / f"seed-{number}": number for number in _seed_range(seeds)} if seeds else {out: seed}
    steps_given = any(change.lower().startswith("steps=") for change in changes or ())
    for_cluster = {}
    for folder, number in runs.items():
        record = read_record(folder) if resume and (folder / RECORD).exists() else None
        wanted = load_recipe(recipe, changes or (), record.recipe if record and record.name == recipe else None)
        if build:
            wanted = wanted.model_copy(update={"build": load_spec(wanted.robot, build, wanted.build).build})
        options = {"seed": number, "backend": backend and backend.lower()}
        if record:  # what is not said again stays as it was
            options = {name: getattr(record, name) if value is None else value for name, value in options.items()}
            if not steps_given:
                wanted = wanted.model_copy(update={"steps": max(wanted.steps, record.recipe.get("steps", 0))})
        given = {name: value for name, value in options.items() if value is not None}
        words = _launch_arguments(wanted, str(given.get("backend", "mujoco")), launch or [])
        more = {"minutes": minutes, "resume": resume, "start_from": start_from}
        if ray is None:
            train_with_progress(wanted, folder, Path(recipe).stem, words, **more, **given)
        elif words is None:
            for_cluster[folder] = wanted, {"name": Path(recipe).stem, **more, **given}
        else:
            raise InputError("learning on a running robot happens on this machine, so it goes without --ray.")
    if ray is not None:
        train_on_cluster(ray, for_cluster)


def evaluate(
    policy: Annotated[str, Argument(help="A shipped policy's name, or a run's or a bundle's folder.")],
    backend: Annotated[str, Option(help="What moves: mujoco, gazebo or emulated.")] = "mujoco",
    world: Annotated[str | None, Option(help="A world's name or a course file; sharp or flat if not given.")] = None,
    episodes: Annotated[int, Option(min=1, max=100_000)] = 20,
    seed: Annotated[int, Option(min=0, max=LAST_SEED, help="Of the first episode; the others count up.")] = 0,
    build: Build = None,
    hardware: Annotated[
        str | None, Option(help="For emulated: a hardware file, or a bus's kind such as ssc32u.")
    ] = None,
    terms: Terms = None,
    cmd_vel: Annotated[
        tuple[float, float] | None, Option(metavar="M/S RAD/S", help="Ask for this, and not for full speed ahead.")
    ] = None,
    perturb: Annotated[
        bool, Option("--perturb", help="Vary the robot, delay it, add a tether's drag, and make its sensors noisy.")
    ] = False,
    and_back: Annotated[bool, Option("--there-and-back", help="PIRATE: at the far end, reverse to the start.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    ray: Ray = None,
) -> None:
    """Score a policy, as exported and with no exploration."""
    from bringup.console import print_scores, progress_bar
    from crawlers_core.description import describe
    from rl_agents.catalogue import robot_of
    from rl_agents.machines import open_machines
    from rl_agents.machines.portable import Named
    from rl_agents.own_terms import load_terms
    from rl_agents.scoring import Scoring

    for path in terms or ():
        load_terms(path)
    robot, backend = robot_of(policy), backend.lower()
    if hardware and backend != "emulated":
        raise InputError("--hardware goes with --backend emulated.")
    if and_back and (cmd_vel or robot != "pirate"):
        raise InputError("--there-and-back is for PIRATE at full speed, so it goes without --cmd-vel.")
    world = world or describe(robot).default_world
    if cmd_vel and not all(map(math.isfinite, cmd_vel)):
        raise InputError("--cmd-vel takes two finite numbers: m/s forward, and rad/s to the left.")
    named = Named.policy(policy), Named.maybe_file(world), range(seed, seed + episodes), backend, build
    scoring = Scoring(*named, Named.maybe_file(hardware) if hardware else None, terms or (), cmd_vel, perturb, and_back)
    with open_machines(ray) as machines, progress_bar(transient=True) as bar:
        task = bar.add_task(policy, total=episodes, note="")
        figures = scoring.scores(lambda count: bar.advance(task, count), machines if ray else None)
    scores = {"policy": policy, "robot": robot, "backend": backend, "world": world, "seed": seed, **figures}
    scores |= {"cmd_vel": cmd_vel} if cmd_vel else {}
    scores |= {"perturb": True} if perturb else {}
    scores |= {"there_and_back": True} if and_back else {}
    if as_json:
        print(json.dumps(scores))
    else:
        print_scores(scores)
