"""The `crawl` command. Each command imports what it needs when it runs, so that the others start quickly."""

import sys

import typer

from bringup.cli import checks, driving, hardware, learning, theses, tuning
from crawlers_core.errors import BAD_INPUT, InputError

OPTIONAL_MODULES = {
    "mujoco",
    "numba",
    "gymnasium",
    "torch",
    "stable_baselines3",
    "sb3_contrib",
    "ray",
    "tensorboard",
    "matplotlib",
    "jinja2",
    "rclpy",
}

app = typer.Typer(
    help="Learn to drive PIRATE and SLAR in simulation, and run the result over ROS 2.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    driving.demo,
    learning.train,
    learning.evaluate,
    theses.reproduce,
    tuning.tune,
    driving.up,
    driving.report,
    driving.world,
    hardware.scan,
    hardware.calibrate,
    hardware.doctor,
    hardware.identify,
    hardware.emulate,
    checks.setup,
    checks.test,
    checks.bench,
):
    passes_on = {"ignore_unknown_options": _command is checks.test}
    app.command("eval" if _command is learning.evaluate else None, context_settings=passes_on)(_command)
app.command(hidden=True)(driving.plan)


def main() -> None:
    try:
        app(prog_name="crawl")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        print(f"error: {str(error.filename or '')[:200]}: {error.strerror or error}.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL_MODULES:
            raise
        print(f"error: this command needs {error.name}, which is not installed. See docs/install.md.", file=sys.stderr)
        sys.exit(BAD_INPUT)
