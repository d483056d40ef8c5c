"""`crawl tune`: space files, the ranking, and a real search that is stopped and resumed."""

import json
import os
import signal
import subprocess
from pathlib import Path
from random import Random

import psutil
import pytest

from crawlers_core.errors import InputError
from rl_agents import bundle, run
from rl_agents.recipe_files import load_recipe
from rl_agents.tuning.results import Standing, ranked, write_best
from rl_agents.tuning.space import read_space
from rl_agents.tuning.study import open_study
from rl_agents.tuning.trial import Outcome, recent_speed
from support import CRAWL, PATIENCE, alive, crawl, hosts_of, wait_until, write_own_recipe


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """A folder with a recipe that has its own terms."""
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    write_own_recipe(Path("mine"))


def space(text):
    Path("space.yaml").write_bytes(text.encode())
    return "space.yaml"


def test_the_default_space_is_table_4_4():
    with open_study("pirate-bends", Path("out")) as study:
        assert [len(points) for points in study.points] == [3, 8, 6]
        assert study.trial_count == 34
        last = [study.recipe("", point) for point in study.points[2]]
    batches = {(recipe.robots * recipe.learner.rollout, recipe.learner.minibatch) for recipe in last}
    assert batches == {(train, mini) for train in (500, 1000, 2000) for mini in (300, 100)}


def test_ranges_are_drawn_from_the_seed_for_each_cell_of_the_grid():
    text = (
        "\ufeffSearches:\r\n- Draws: 200\r\n  Vary:\r\n    Clip: [0.1, 2e-1]\r\n"
        "    rate: {Log_Uniform: [1e-6, 1e-2]}\r\n    epochs: {uniform: [2, 4], whole: true}\r\n"
    )
    search = read_space(space(text)).searches[0]
    points = search.points(Random(0))
    assert points == search.points(Random(0)) != search.points(Random(1))
    assert {(point["clip"], point["epochs"]) for point in points} == {(c, e) for c in (0.1, 0.2) for e in (2, 3, 4)}
    assert all(1e-6 <= point["rate"] <= 1e-2 for point in points)
    assert sum(point["rate"] < 1e-4 for point in points) / len(points) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected `key: value`"),
        ("searches: [vary: {learner.discont: [0.9]}]", "search 1, learner.discont=0.9.*Did you mean discount"),
        ("searches: [vary: {discount: [0.9]}, vary: {exploration: [0.5, 7]}]", "search 2, exploration=7"),
        ("searches: [vary: {discount: {uniform: [0.1, 1.001]}}]", "discount=1.001"),
        ("searches: [vary: {discount: 0.9}]", "search 1, vary, discount: give a list"),
        ("searches: [vary: {discount: [2020-01-01]}]", "search 1, vary, discount"),
        ("searches: [vary: {discount: {log_uniform: [0, 1]}}]", "ends above 0"),
        ("searches: [vary: {discount: {uniform: [1, 0]}}]", "low end first"),
        ("searches: [vary: {steps: [10, 20]}]", "cannot be compared"),
        ("{set: {robts: 3}, searches: [vary: {discount: [0.9]}]}", "set: .*Did you mean robots"),
        ("searches: [{vary: {discount: {uniform: [0, 1]}}, draws: 1e12}]", "the limit is 1,000"),
    ],
)
def test_a_bad_space_is_refused_and_leaves_no_folder(text, message):
    with (
        pytest.raises(InputError, match=rf"^space\.yaml.*{message}"),
        open_study("slar-qtable", Path("out"), space=space(text)),
    ):
        pass
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resume": False}, "will not be overwritten"),
        ({"seed": 1}, "seed was 5"),
        ({"samples": 1}, "samples was 2"),
        ({"changes": ["steps=7"]}, "steps was 20000"),
        ({"space": "space.yaml"}, "the space has changed"),
    ],
)
def test_a_folder_is_only_resumed_with_its_own_settings(options, message):
    with open_study("slar-qtable", Path("out"), space=space("searches: [vary: {discount: [0.9]}]"), seed=5):
        space("searches: [vary: {discount: [0.8]}]")
    with pytest.raises(InputError, match=message), open_study("slar-qtable", Path("out"), **{"resume": True} | options):
        pass


def test_speed_is_averaged_over_decisions_and_not_rounds():
    assert recent_speed({"steps": [70, 85, 110], "speed": [9, 1, 3]}, 100) == pytest.approx((5 * 1 + 15 * 3) / 20)


def test_the_winner_has_the_best_mean_and_a_finished_trial():
    def standing(name, state, *speeds):
        return Standing({name: 1}, {Path(str(n)): Outcome(state=state, speed=s) for n, s in enumerate(speeds)})

    cut, lucky, steady = (
        standing("a", "stopped", 8, 8),
        standing("b", "finished", 9, 1),
        standing("c", "finished", 6, 6),
    )
    assert ranked([cut, lucky, steady]) == [steady, lucky, cut]


def test_the_best_recipe_loads_from_another_folder(monkeypatch):
    Path("mine/pipe.yaml").write_text("diameter: 0.1\nsegments: [straight: 1]")
    Path("mine/crawl.yaml").write_text("extends: pirate-bends\nterms: terms.py")
    best = load_recipe("mine/crawl.yaml", ["worlds=mine/pipe.yaml", "rewards={ahead: 2}", "learning_rate=1e-5"])
    Path("out").mkdir()
    write_best("mine/crawl.yaml", best, Path("out"))
    monkeypatch.chdir("out")
    loaded = load_recipe("best.yaml")
    assert loaded.stored() == best.stored()
    assert Path(loaded.worlds[0]).is_file()


@pytest.mark.slow
def test_a_search_stays_on_loopback_and_resumes_after_ctrl_c(request):
    cores = os.sched_getaffinity(0)
    request.addfinalizer(lambda: os.sched_setaffinity(0, cores))
    os.sched_setaffinity(0, [max(cores)])  # so that the trials run in their order
    text = "searches: [{vary: {rewards.ahead: [10, -10]}, halvings: 1}, {vary: {discount: [0.5]}, halvings: 0}]"
    words = ["tune", "mine/walk.yaml", "--out", "out", "--set", "steps=3000", "--set", "robots=8"]
    forwards, backwards = (Path(f"out/search-1/point-{number}/seed-3") for number in (1, 2))

    command = [*CRAWL, *words, "--space", space(text), "--samples", "1", "--seed", "3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as first:
        try:
            wait_until(lambda: (forwards / run.RECORD).exists() or first.poll() is not None, "the first trial")
            family = [psutil.Process(first.pid), *psutil.Process(first.pid).children(recursive=True)]
            hosts = hosts_of(family)
            commands = [" ".join(process.cmdline()) for process in alive(family)]
        finally:
            os.killpg(first.pid, signal.SIGINT)
        assert "--resume" in first.communicate(timeout=PATIENCE)[0]
    assert first.returncode == 130
    assert all(host.is_loopback for host in hosts)
    assert not [line for line in commands if "dashboard.py" in line]
    wait_until(lambda: not alive(family), "Ray's processes to end")
    saved = run.read_checkpoint(forwards).curves

    second = crawl(*words, "--resume")
    assert second.returncode == 0, second.stderr
    assert run.read_checkpoint(forwards).curves["seconds"][: len(saved["seconds"])] == saved["seconds"]
    ranking = json.loads(Path("out/results.json").read_text())["searches"][0]
    assert [entry["trials"][0]["state"] for entry in ranking] == ["finished", "stopped"]
    assert 1500 <= bundle.read_manifest(backwards).steps < 3000
    winner = bundle.read_manifest(Path(second.stdout.split()[-1])).recipe
    assert winner == load_recipe("out/best.yaml").stored()
    assert (list(winner["rewards"].values()), winner["learner"]["discount"]) == ([10], 0.5)
