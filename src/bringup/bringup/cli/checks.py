"""`crawl setup` and `crawl test`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Argument

from crawlers_core.errors import InputError

CHECKOUT = Path(__file__).resolve().parents[4]

CHECKS = {
    "ruff": ["-m", "ruff", "check", "."],
    "format": ["-m", "ruff", "format", "--check", "."],
    "mypy": ["-m", "mypy"],
    "import-linter": ["-c", "from importlinter.cli import lint_imports_command as main; main()", "--no-cache"],
}

ON_A_WIRE = "faults or hardware_tools or midi or emulated or lessons"
"""Tests that wait on real time, and mind being held up. They run beside the others, and ahead of them."""
ALONE = "identify_recovers"
"""A test that measures a delay to the millisecond, so nothing runs beside it."""


def setup() -> None:
    """Only set up: install what is missing, and compile the simulator's kernels."""
    from rl_agents.environment import Environment
    from rl_agents.recipe_files import load_recipe

    for recipe in ("pirate-onboard", "slar-qtable"):
        environment = Environment(load_recipe(recipe), count=1)
        environment.restart()
        environment.privileged()
    print("Ready.")


def _in_profile(profile: str, *selection: str) -> list[str]:
    """pytest in another environment that ./crawl can build, without this one's programs and libraries."""
    clean = ["env", "-u", "LD_LIBRARY_PATH", f"PATH={os.environ['PATH'].partition(os.pathsep)[2]}"]
    return [
        *clean,
        f"CRAWL_PROFILE={profile}",
        sys.executable,
        str(CHECKOUT / "crawl"),
        "run",
        "pytest",
        "-q",
        *selection,
    ]


def _failures(jobs: dict[str, list[str]]) -> list[str]:
    """Run jobs in turn. Each one's output is printed whole, because another lane is printing too."""
    failed = []
    for name, command in jobs.items():
        print(f"== {name}: started", flush=True)
        result = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        print(f"== {name}\n{result.stdout}", flush=True)
        failed += [name] if result.returncode else []
    return failed


def test(
    words: Annotated[list[str] | None, Argument(help="Pass these to pytest, and run no other check.")] = None,
) -> None:
    """Lint, check types and imports, and run every test."""
    if not (CHECKOUT / "crawl").is_file():
        raise InputError("the tests are not installed with the package. Run ./crawl test in a checkout.")
    pytest = [sys.executable, "-m", "pytest"]
    if words:
        raise SystemExit(subprocess.run([*pytest, *words], cwd=CHECKOUT).returncode)
    failed = _failures({name: [sys.executable, *arguments] for name, arguments in CHECKS.items()})
    setup()
    failed += _failures({"the test that runs alone": [*pytest, "-q", "-k", ALONE]})
    first = {"tests on a wire": [*pytest, "-q", "-k", f"({ON_A_WIRE}) and not {ALONE}"]}
    second = {"other tests": ["nice", *pytest, "-q", "-k", f"not ({ON_A_WIRE})", "-m", "not batch"]}
    third = {"batch tests": ["nice", "-n", "19", *pytest, "-q", "-m", "batch"]}
    if os.environ.get("CRAWL_PROFILE") == "ionic":
        quick = "-m", "not slow"
        second["Gazebo Harmonic"] = _in_profile("harmonic", *quick, "-k", "gazebo")
        first["Python 3.12, NumPy 1.26"] = _in_profile("noble", *quick, "-k", f"not (gazebo or {ON_A_WIRE})")
    with ThreadPoolExecutor() as lanes:
        failed += chain.from_iterable(lanes.map(_failures, (first, second, third)))
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")
