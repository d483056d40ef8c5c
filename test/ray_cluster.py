"""Two Ray nodes on loopback, with a core each. It prints their address and token, and kills the second on request."""

import json
import os
import sys
import tempfile
from unittest.mock import patch

from rl_agents.machines.private_ray import kept_private

with kept_private(), tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as scratch:
    from ray.cluster_utils import Cluster

    os.chdir(scratch)  # so that no relative path of a test's means anything to a worker
    alert = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 1000, "health_check_failure_threshold": 3}
    with patch("ray._private.utils.write_ray_address"):  # which would draw the user's own ray.init() here
        cluster = Cluster(initialize_head=True, head_node_args={"temp_dir": scratch, "_system_config": alert})
    second = cluster.add_node()
    variables = {name: os.environ[name] for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN")}
    print(json.dumps([cluster.address, variables]), flush=True)
    for _ in sys.stdin:
        second.kill_all_processes(check_alive=False, allow_graceful=False)
        print("killed", flush=True)
    with patch("ray._common.utils.reset_ray_address"):
        cluster.shutdown()
