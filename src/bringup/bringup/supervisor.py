"""`crawl up`: start a launch's processes, watch them, and leave none behind."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bringup.claim import claim
from bringup.processes import plan
from bringup.settings import Settings, ros_domain
from crawlers_core.errors import BAD_INPUT, InputError
from crawlers_core.process import Process
from crawlers_core.signals import StopRequest

GRACE = 5.0
SPARE_DOMAINS = range(101, 60, -1)

Running = list[tuple[Process, subprocess.Popen[bytes]]]


def spare_domain(held: ExitStack) -> str:
    """A ROS domain to oneself, so that no robot that is already running hears our commands."""
    for domain in {str(number): None for number in SPARE_DOMAINS if str(number) != ros_domain()}:
        with suppress(InputError), ExitStack() as trying:
            trying.enter_context(claim(domain, "*"))  # first, or the look for a robot could get in its holder's way
            claim(domain, "").close()
            held.enter_context(trying.pop_all())
            return domain
    raise InputError("every spare ROS domain is in use. Stop some launches.")


def _ending(running: Running, stop: StopRequest) -> int | None:
    """The launch's exit status, once an essential process has ended."""
    for process, child in running:
        if process.essential and (status := child.poll()) is not None and not stop.asked:
            if status not in (0, BAD_INPUT):  # a node that met bad input has said so itself
                how = f"was killed by {signal.strsignal(-status)!r}" if status < 0 else f"failed with status {status}"
                print(f"error: the process {process.name} {how}; stopping the rest.", file=sys.stderr)
            return status if status >= 0 else 1
    return None


def _stop(children: Iterable[subprocess.Popen[bytes]]) -> None:
    """In order, so that the robot is still before its recorder ends."""
    for child in children:
        child.send_signal(signal.SIGINT)
        try:
            child.wait(GRACE)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


@contextmanager
def launched(settings: Settings, stop: StopRequest, domain: str | None = None) -> Iterator[Callable[[], int | None]]:
    """The processes run while this is open. It gives a function that tells the exit status, once there is one."""
    domain = domain or ros_domain()
    running: Running = []
    with claim(domain, settings.namespace), tempfile.TemporaryDirectory(prefix="crawlers-") as scratch:
        try:
            for process in plan(settings, Path(scratch)):
                if stop.asked:
                    break
                environment = {**os.environ, **process.environment, "ROS_DOMAIN_ID": domain}
                running.append((process, subprocess.Popen(process.argv, env=environment)))
            yield lambda: _ending(running, stop)
        finally:
            _stop(child for _, child in running)


def up(settings: Settings, stop: StopRequest, domain: str | None = None) -> int:
    """Run until `stop`, or until an essential process ends. Returns the exit status."""
    with launched(settings, stop, domain) as ending:
        while not stop.asked:
            if (status := ending()) is not None:
                return status
            time.sleep(0.02)
    return 0
