"""`--ray`, on a real cluster of two nodes."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from rl_agents import bundle, run
from rl_agents.machines.depot import Depot
from support import CRAWL, PATIENCE, alive, assert_refused, crawl, hosts_of, wait_until, write_own_recipe


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_own_recipe(tmp_path)


@pytest.fixture(scope="module")
def cluster():
    command = [sys.executable, Path(__file__).with_name("ray_cluster.py")]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as nodes,
        pytest.MonkeyPatch.context() as patch,
    ):
        nodes.address, variables = json.loads(nodes.stdout.readline())
        for name, value in variables.items():
            patch.setenv(name, value)
        yield nodes
        family = psutil.Process(nodes.pid).children(recursive=True)
    for process in alive(family):  # a killed node's agents
        process.kill()


def test_a_worker_that_was_given_up_for_lost_cannot_overwrite_its_successor(tmp_path):
    depot, folder = Depot(tmp_path), Path("run")
    lost, current = depot.lend(folder), depot.lend(folder)
    depot.store(folder, {"deep/file": b"new"}, current)
    depot.store(folder, {"deep/file": b"old"}, lost, last=True)
    assert depot.pack(folder, ["**/*"]) == {"deep/file": b"new"}
    with pytest.raises(ValueError, match="another process"), run.held(folder):
        pass


def test_a_wrong_address_is_refused_before_any_folder_is_made():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert_refused(crawl("train", "slar-qtable", "--out", "out", "--ray", address), "nothing answers")
    assert_refused(crawl("reproduce", "slar", "--out", "out", "--ray", "head"), "HOST:PORT")
    assert not Path("out").exists()


@pytest.mark.slow
def test_eval_scores_the_users_own_files_as_it_does_alone(cluster):
    Path("short.yaml").write_text("diameter: 0.1\nsegments: [straight: 0.7]")
    words = "eval", "pirate-dither", "--world", "short.yaml", "--episodes", 40, "--seed", 7, "--json"
    spread = crawl(*words, "--ray", cluster.address)
    assert spread.returncode == 0, spread.stderr
    assert json.loads(spread.stdout) == json.loads(crawl(*words).stdout)


@pytest.mark.slow
def test_a_search_leaves_its_trials_here(cluster):
    Path("space.yaml").write_text("{samples: 1, searches: [{vary: {rewards.ahead: [-10, 10]}, halvings: 1}]}")
    words = "tune", "walk.yaml", "--out", "out", "--space", "space.yaml", "--set", "steps=3000", "--set", "robots=8"
    result = crawl(*words, "--ray", cluster.address)
    assert result.returncode == 0, result.stderr
    assert list(bundle.read_manifest(Path(result.stdout.split()[-1])).recipe["rewards"].values()) == [10]


@pytest.mark.slow
def test_no_run_is_lost_with_a_node(cluster):
    folders = [Path(f"out/seed-{seed}") for seed in range(2)]
    words = "train", "walk.yaml", "--out", "out", "--seeds", "0-1", "--set", "steps=8000", "--ray", cluster.address
    with subprocess.Popen([*CRAWL, *words], stdout=subprocess.PIPE, text=True) as training:
        wait_until(lambda: sum(map(os.path.isdir, folders)) > 1 or training.poll() is not None, "both nodes")
        family = [psutil.Process(training.pid), *psutil.Process(cluster.pid).children(recursive=True)]
        assert all(host.is_loopback for host in hosts_of(family))
        print(file=cluster.stdin, flush=True)
        assert cluster.stdout.readline() == "killed\n"
        assert training.communicate(timeout=4 * PATIENCE)[0].count("The policy is in") == 2
    assert training.returncode == 0
    for seed, folder in enumerate(folders):
        manifest = bundle.read_manifest(folder)
        assert (manifest.seed, manifest.steps) == (seed, run.read_checkpoint(folder).last("steps"))
        assert manifest.steps >= 8000
