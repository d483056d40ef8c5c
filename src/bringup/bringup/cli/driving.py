"""The commands that run robots, and show what they did."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bringup.arguments import ARGUMENTS
from bringup.cli.learning import Terms
from crawlers_core.errors import InputError


def demo(out: Annotated[Path | None, Option(help="A new folder; demo, demo-2 and so on if not given.")] = None) -> None:
    """Train a gait, drive both robots over ROS 2, and write a report."""
    from bringup.demo import run_demo
    from crawlers_core.files import unused_folder

    raise SystemExit(run_demo(out or unused_folder("demo")))


def up(arguments: Annotated[list[str] | None, Argument(metavar="NAME:=VALUE...")] = None) -> None:
    from bringup import supervisor
    from bringup.settings import parse_settings
    from crawlers_core.signals import stop_request

    with stop_request() as stop:
        raise SystemExit(supervisor.up(parse_settings(arguments or ()), stop))


up.__doc__ = "Run a robot, as the launch file does but without ros2.\n\n\b\n" + "\n".join(
    f"{f'{name}:={default}':<17}{description}" for name, (default, description) in ARGUMENTS.items()
)


def report(
    folders: Annotated[list[Path], Argument(metavar="TRIAL_OR_RUN...")],
    out: Annotated[Path, Option(help="The page to write.")] = Path("report.html"),
    world: Annotated[str | None, Option(help="To compare runs on; sharp or flat if not given.")] = None,
    episodes: Annotated[int, Option(min=2, max=100_000, help="To compare runs on.")] = 50,
    terms: Terms = None,
) -> None:
    """Write one self-contained HTML page about trials and runs. It compares one robot's recipes."""
    from bringup.report.page import write_report
    from rl_agents.own_terms import load_terms

    for path in terms or ():
        load_terms(path)
    write_report(folders, out, world, episodes)
    print(f"Open {out}")


def plan(scratch: Path, arguments: list[str]) -> None:
    """For the launch file, whose Python may lack our dependencies: print what to start, as JSON."""
    from bringup import processes
    from bringup.claim import claim
    from bringup.settings import parse_settings, ros_domain

    settings = parse_settings(arguments)
    with claim(ros_domain(), settings.namespace):
        listed = [asdict(process) for process in processes.plan(settings, scratch)]
    print(json.dumps({"domain": ros_domain(), "namespace": settings.namespace, "processes": listed}))


def world(
    robot: Annotated[str, Argument(help="pirate or slar.")],
    name: Annotated[str, Argument(metavar="WORLD", help="A world's name, or a course file.")],
    out: Annotated[Path, Option(help="The SDF file to write. Its mesh goes beside it.")],
    seed: Annotated[int, Option(min=0)] = 0,
    empty: Annotated[bool, Option("--empty", help="Leave the robot out.")] = False,
) -> None:
    """Write a world that gz sim opens."""
    from crawlers_core.description import load_spec, load_world
    from crawlers_core.files import check_new_file
    from sim_drivers.gazebo.model import robot_model
    from sim_drivers.gazebo.world import write_world

    spec = load_spec(robot.lower())
    scene = load_world(spec, name)(seed)
    if out.suffix.lower() != ".sdf":
        raise InputError(f"--out {out}: name a file that ends in .sdf.")
    check_new_file(out)
    check_new_file(out.with_suffix(".stl"))
    write_world(out, scene, None if empty else robot_model(spec, scene))
    print(f"Open it with: gz sim {out}")
