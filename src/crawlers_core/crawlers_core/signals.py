"""Stopping at a good moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class StopRequest:
    """A plain flag, because a signal handler must take no lock."""

    asked = False
    status = 130
    """The exit status that goes with the reason."""


@contextmanager
def stop_request(insistent: bool = False) -> Iterator[StopRequest]:
    """While this is open, Ctrl-C and its kin set a flag and interrupt nothing. If `insistent`, a second does."""
    request, signalled = StopRequest(), False

    def on_signal(*_: object) -> None:
        nonlocal signalled
        if insistent and signalled:
            raise KeyboardInterrupt
        request.asked = signalled = True

    # Only the main thread gets signals, and one that is ignored, as under nohup, stays ignored.
    mine = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    wanted = [number for number in mine if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, on_signal) for number in wanted}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
