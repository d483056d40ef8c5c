"""Learning on a running robot: start it or find it, and let whoever is beside it pause and go on."""

import os
import select
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import rclpy

from bringup.settings import REAL, Settings, parse_settings, ros_domain
from bringup.supervisor import launched, spare_domain
from crawlers_core.backend import TICK, Backend, Interrupted
from crawlers_core.errors import InputError
from crawlers_core.files import to_yaml
from crawlers_core.node import start_ros
from crawlers_core.remote_node import NO_TRACKER, Link, RemoteBackend
from crawlers_core.signals import StopRequest
from hw_drivers.config import read_hardware
from rl_agents.recipe import Recipe

TO_START, TO_FIND, TO_TRACK = 90.0, 10.0, 3.0
"""Seconds to wait for a robot, and then for it to discover its tracker."""
STEADY = 0.3
"""Seconds for which a hindrance must last to be worth telling."""
THE_TRAINERS = "robot", "backend", "policy", "terms", "build", "world", "seed", "speed"
FOR_A_RUNNING_ROBOT = "namespace", "network"


def _in_foreground() -> bool:
    """Whether a terminal's typing is meant for this process."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


class Attendant:
    """The terminal. Any line pauses, and only `go` goes on, so that a key that bounces cannot set the robot off."""

    def __init__(self, link: Link, stop: StopRequest, ending: Callable[[], int | None], private: bool) -> None:
        """A `private` robot is a simulated one that only this terminal can reach."""
        self._link, self._stop, self._ending = link, stop, ending
        self._keyboard = [sys.stdin] if _in_foreground() else []
        self._unattended = private and not self._keyboard
        self._told: str | None = ""
        self._since = time.monotonic()
        if self._keyboard:  # what was typed before the robot was there was not meant for it
            termios.tcflush(0, termios.TCIFLUSH)

    def _typed(self) -> str | None:
        if select.select(self._keyboard, [], [], 0)[0] and _in_foreground():
            return os.read(0, 4096).decode(errors="replace").strip().lower()
        return None

    def __call__(self, hindrance: str | None) -> None:
        if (status := self._ending()) is not None:
            self._stop.asked, self._stop.status = True, status
        if self._stop.asked:
            raise Interrupted("stopped")
        if (line := self._typed()) is not None and (refusal := self._link.arm(line == "go")):
            print(refusal, file=sys.stderr)
        if self._unattended and self._link.values["armed"] == "False" and (refusal := self._link.arm(True)):
            raise InputError(f"the robot stopped, and was {refusal}. What it learned is kept: add --resume.")
        if not hindrance:
            self._since = time.monotonic()
        if hindrance != self._told and (not hindrance or time.monotonic() - self._since > STEADY):
            self._told = hindrance
            pause, go = (" Enter pauses.", "Type go, then Enter,") if self._keyboard else ("", "Arm it")
            waits = f" {go} when the robot may move." if self._link.values.get("armed") == "False" else ""
            print(f"Paused ({hindrance}).{waits}" if hindrance else f"Learning.{pause}", file=sys.stderr)


def _settings(recipe: Recipe, backend: str, words: Sequence[str], seed: int, build: Path) -> Settings:
    names = {word.partition(":=")[0].lower() for word in words}
    if taken := sorted(names.intersection(THE_TRAINERS)):
        raise InputError(f"{taken[0]}:= is the trainer's to set. Use the recipe, --backend, --build or --seed.")
    own = [f"robot:={recipe.robot}", f"backend:={backend}", f"build:={build}", f"world:={recipe.worlds[0]}"]
    settings = parse_settings([*own, f"seed:={seed}", *words])
    if settings.teleop in ("keyboard", "joy"):
        raise InputError(f"teleop:={settings.teleop} steers a policy, and there is none yet. Enter pauses a lesson.")
    if len(recipe.worlds) > 1 and backend != REAL:
        raise InputError("a robot that is launched stays in one world. Choose it with --set worlds=NAME.")
    if backend == REAL and settings.hardware and not read_hardware(settings.hardware).sensors.tracker:
        raise InputError(f"{settings.hardware}: {NO_TRACKER}. Name one under `sensors`.")
    if backend == REAL and not settings.hardware and (ignored := sorted(names.difference(FOR_A_RUNNING_ROBOT))):
        raise InputError(f"{ignored[0]}:= goes with hardware:=FILE. Without one, the robot must be running already.")
    return settings


@contextmanager
def lesson(recipe: Recipe, backend: str, words: Sequence[str], seed: int, stop: StopRequest) -> Iterator[Backend]:
    """`words` are launch arguments. On `hardware` with no hardware file, the robot is one that is running already."""
    spec = recipe.spec()
    with ExitStack() as stack:
        build = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crawlers-")), "build.yaml")
        build.write_text(to_yaml(spec.build))
        settings = _settings(recipe, backend, words, seed, build)
        ours = backend != REAL or bool(settings.hardware)
        # With no launch arguments, nobody has asked to see a simulated robot, and it must not be in anyone's way.
        private = backend != REAL and not words
        domain = spare_domain(stack) if private else ros_domain()
        ending = stack.enter_context(launched(settings, stop, domain)) if ours else lambda: None
        start_ros(settings.network, int(domain))
        stack.callback(rclpy.try_shutdown)
        link, deadline = Link(settings.namespace), time.monotonic() + (TO_START if ours else TO_FIND)
        stack.callback(link.destroy_node)
        while not link.is_up:
            link.serve_once(TICK)
            if stop.asked or (status := ending()) is not None:
                raise SystemExit(130 if stop.asked else status)
            if time.monotonic() > deadline:
                cure = "" if ours else " Start it with crawl up, or give hardware:=FILE to have it started."
                raise InputError(f"no robot is running in the namespace /{settings.namespace}.{cure}")
        if link.values["backend"] != backend:
            raise InputError(f"the robot that is running is on {link.values['backend']}, not {backend}.")
        deadline = time.monotonic() + TO_TRACK
        while not link.stamp("odom") and time.monotonic() < deadline:
            link.serve_once(TICK)
        attendant = Attendant(link, stop, ending, private)
        robot = RemoteBackend(spec, link, attendant)
        if not ours:  # whoever armed it was not expecting this
            if refusal := link.arm(False):
                raise InputError(f"the robot could not be disarmed first: {refusal}.")
            link.serve_until(time.monotonic() + STEADY)
            stack.callback(link.arm, False)
        yield robot
