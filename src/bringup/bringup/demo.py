"""The main job from end to end."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from bringup.console import console, train_with_progress
from bringup.report.page import write_report
from bringup.settings import parse_settings
from bringup.supervisor import spare_domain, up
from crawlers_core.files import make_new_folder
from crawlers_core.signals import stop_request
from rl_agents.recipe_files import load_recipe


def run_demo(folder: Path) -> int:
    """Returns the exit status."""
    make_new_folder(folder)
    gait, trials = folder / "slar-run", [folder / "slar-trial", folder / "pirate-trial"]
    console.print("1/3 Teaching SLAR to walk, from nothing", style="bold")
    train_with_progress(load_recipe("slar-qtable"), gait, "slar-qtable")

    console.print("2/3 Driving both robots over ROS 2 in real time, and recording", style="bold")
    launches = [
        [f"policy:={gait.resolve()}", "world:=flat", "duration:=15", f"record:={trials[0]}"],
        ["policy:=pirate-onboard", "world:=static", "duration:=40", f"record:={trials[1]}"],
    ]
    with stop_request() as stop, ExitStack() as held, ThreadPoolExecutor() as pool:
        running = [pool.submit(up, parse_settings(words), stop, spare_domain(held)) for words in launches]
        if status := max(launch.result() for launch in running) or 130 * stop.asked:
            return status

    console.print("3/3 Writing the report", style="bold")
    write_report([gait, *trials], folder / "report.html")
    print(f"Open {folder / 'report.html'}")
    return 0
