"""A Ray of our own, which reaches nothing beyond this machine's loopback."""

import logging
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # or any user of this machine could run code in the workers
    "RAY_enable_metrics_collection": "0",
}
QUIET = {
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # which takes SIGTERM for a crash
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # recipes and courses have relative paths
    "RAY_AIR_NEW_OUTPUT": "0",  # which prints even when told to be silent
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # Tune's own state is a pickle, and is never read
}

SIGNAL_HANDLER = "ray._private.utils.set_sigterm_handler"
"""The caller handles signals."""
UNWANTED = (
    # Even with include_dashboard=False this starts a process that asks three clouds' metadata addresses who they are.
    "ray._private.node.Node.start_api_server",
    # On finding a TPU, Ray would ask Google's.
    "ray._private.accelerators.get_all_accelerator_resource_names",
    SIGNAL_HANDLER,
    # An autoscaler and a log forwarder, which only slow the start.
    "ray._private.node.Node.start_monitor",
    "ray._private.node.Node.start_log_monitor",
)
"""Ray has no settings for these. If a release renames one, patching it fails before anything has started."""


@contextmanager
def _swept_if_killed(scratch: str) -> Iterator[None]:
    """After `kill -9`, Ray's agents would outlive the rest of it by a minute, and its files would stay."""
    import psutil  # Ray brings its own

    raylets = [child for child in psutil.Process().children() if child.name() == "raylet"]
    agents = [str(child.pid) for raylet in raylets for child in raylet.children() if "Agent" in child.name()]
    script = 'read line; scratch=$1; shift; kill -9 "$@"; sleep 3; rm -rf "$scratch"'
    quiet = subprocess.DEVNULL
    command = ["sh", "-c", script, "sh", scratch, *agents]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True) as shell:
        try:
            yield
        finally:
            shell.kill()


@contextmanager
def on_loopback() -> Iterator[None]:
    """Else Ray listens on every interface, and finds its address by a route to 8.8.8.8."""
    with (
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),  # despite its name, on Linux too
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # if it was imported before
    ):
        yield


@contextmanager
def kept_private() -> Iterator[None]:
    """For starting nodes. Ray reads its variables when it is first imported, so import it only inside this."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "TUNE_"))}
    with ExitStack() as stack:
        token = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        stack.enter_context(patch.dict(os.environ, inherited | PRIVATE | QUIET | token, clear=True))
        stack.enter_context(on_loopback())
        for name in UNWANTED:
            stack.enter_context(patch(name, return_value=()))
        yield


@contextmanager
def private_ray() -> Iterator[Path]:
    """One node with this machine's cores. Gives a scratch folder."""
    with kept_private(), ExitStack() as stack:
        import ray

        # Not in TMPDIR, which may be too long for a socket's path.
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="crawl-tune-", dir="/tmp", ignore_cleanup_errors=True)
        )
        stack.callback(ray.shutdown, wait_for_processes=True)
        ray.init(
            address="local",
            num_cpus=len(os.sched_getaffinity(0)),
            num_gpus=0,
            object_store_memory=100 * 2**20,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
            _temp_dir=scratch,
        )
        stack.enter_context(_swept_if_killed(scratch))
        yield Path(scratch)
