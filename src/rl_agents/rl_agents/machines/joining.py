"""Joining a Ray cluster that the user started."""

import ipaddress
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from crawlers_core.errors import InputError
from rl_agents.machines.private_ray import QUIET, SIGNAL_HANDLER, on_loopback

PATIENCE = 5.0
CURE = "Give the HOST:PORT that ray start --head printed, on a machine that is one of the cluster's nodes."


def _is_loopback(address: str) -> bool:
    """Ray would keep trying for minutes, so this is also where a wrong address is refused."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"--ray {address}: this is no cluster's address. {CURE}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), PATIENCE) as connection:
            return ipaddress.ip_address(connection.getpeername()[0]).is_loopback
    except (OSError, UnicodeError) as error:
        raise InputError(f"--ray {address}: nothing answers there ({error}). {CURE}") from None


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Import Ray only inside this. The user's own `RAY_*` variables, such as those of a token, hold."""
    loopback = _is_loopback(address)
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, {"RAY_USAGE_STATS_ENABLED": "0", **os.environ, **QUIET}))
        if loopback:
            stack.enter_context(on_loopback())
        import ray

        stack.enter_context(patch(SIGNAL_HANDLER))
        stack.callback(ray.shutdown)
        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            cause = str(error).strip().splitlines()[0][:200]
            raise InputError(f"--ray {address}: Ray could not join ({cause}). {CURE}") from None
        yield
