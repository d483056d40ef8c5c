"""A researcher's own terms and recipes, written outside the repository as docs/ideas.md has them, and comparing."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from std_msgs.msg import String

from bringup.report.page import write_report
from bringup.trials.recording import read_recording
from crawlers_core.errors import InputError
from crawlers_core.process import ros_arguments
from crawlers_core.topics import ROBOT_DESCRIPTION
from rl_agents import export
from rl_agents.comparison import estimate
from rl_agents.environment import Environment
from rl_agents.own_terms import load_terms
from rl_agents.recipe_files import load_recipe
from rl_agents.run import read_checkpoint
from rl_agents.training import train
from support import PATIENCE, Launch, assert_refused, crawl

PAGE = (Path(__file__).parents[1] / "docs" / "ideas.md").read_text()
TERMS, RECIPE = (re.search(f"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("python", "yaml"))
SMALL = ["robots=4", "steps=64", "rollout=16", "layers=[16]", "worlds=static"]


@pytest.fixture(autouse=True)
def brief_scoring(monkeypatch):
    monkeypatch.setattr(export, "SCORED_EPISODES", 1)


def written(folder, terms=TERMS, recipe=RECIPE):
    (folder / "terms.py").write_bytes(terms.encode())
    (folder / "steady.yaml").write_text(recipe)
    return str(folder / "steady.yaml")


def test_a_recipe_extends_another(tmp_path):
    base, mine = load_recipe("pirate-bends"), load_recipe(written(tmp_path), ["rewards.rolling=-2"])
    assert mine.observations[:-1] == base.observations
    assert mine.learner == base.learner
    assert list(mine.rewards.values()) == [*base.rewards.values(), -2]
    (tmp_path / "more.yaml").write_text("Extends: steady.yaml\nrewards: {failure: null}\naction: {Scale: 1}")
    more = load_recipe(str(tmp_path / "more.yaml"))
    assert [name.partition("@")[0] for name in more.rewards] == ["driven_progress", "command_change", "rolling"]
    assert more.action.scale == 1
    assert np.array_equal(more.action.rest(more.spec()), base.action.rest(base.spec()))


@pytest.mark.slow
def test_own_terms_train_and_drive_and_are_never_imported_by_a_bundle(probe, pirate, tmp_path):
    marking = TERMS.replace("import numpy as np", "import numpy as np\nprint('imported')")
    train(load_recipe(written(tmp_path, marking), SMALL), tmp_path / "run")
    assert read_checkpoint(tmp_path / "run").curves["reward/rolling"][0] < 0
    unnamed = crawl("eval", "run", cwd=tmp_path)
    assert_refused(unnamed, "shaking", "--terms")
    assert "imported" not in unnamed.stdout
    words = "policy:=run", "terms:=terms.py", "world:=static", "duration:=1.5", "record:=trial"
    assert crawl("up", *words, cwd=tmp_path).returncode == 0
    assert (
        read_recording(tmp_path / "trial").base_positions[:, 0].max()
        > read_recording(tmp_path / "trial").base_positions[0, 0] + 0.05
    )

    written(tmp_path, marking.replace("9.81", "9.8"))
    probe().publish_on(ROBOT_DESCRIPTION).publish(String(data=pirate.urdf))
    given = ros_arguments("", {"policy": "run", "terms": "terms.py"})
    with Launch(given, tmp_path, (sys.executable, "-m", "rl_agents.agent_node")) as agent:
        assert agent.process.wait(PATIENCE) == 2
        assert "shaking has changed" in agent.output()
    written(tmp_path, marking.replace("** 2", "** 4"))
    with pytest.raises(InputError, match=r"other settings.*rolling"):
        train(load_recipe(str(tmp_path / "steady.yaml"), SMALL), tmp_path / "run", resume=True)


def test_a_terms_name_changes_with_what_it_depends_on_and_nothing_else(tmp_path):
    def names(terms):
        written(tmp_path, terms)
        return load_terms(tmp_path / "terms.py")

    source = TERMS.replace("9.81", "gravity()") + "G = 9.81\ndef gravity():\n    return G\n"
    first = names(source)
    assert names("\ufeff" + source.replace("\n", "  \r\n# a remark\r\n")) == first
    assert names(source + "from math import pi\nUNUSED = pi\n") == first
    helper, other = names(source.replace("G = 9.81", "G = 9.8")), names(source.replace("** 2", "** 4"))
    assert (helper["shaking"] == first["shaking"], helper["rolling"] == first["rolling"]) == (False, True)
    assert (other["shaking"] == first["shaking"], other["rolling"] == first["rolling"]) == (True, False)


def test_an_own_term_with_a_built_in_name_leaves_other_recipes_alone(tmp_path):
    before = load_recipe("pirate-bends")
    mine = load_recipe(written(tmp_path, TERMS.replace("shaking", "gravity"), RECIPE.replace("shaking", "gravity")))
    assert mine.observations[-1].name.startswith("gravity@")
    assert load_recipe("pirate-bends") == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("extends: pirate-bends", "extends: steady.yaml", "in a circle"),
        ("extends: pirate-bends", "extends: pirate-bneds", "Did you mean pirate-bends"),
        ("terms: terms.py", "terms: lost.py", "lost.py: No such file"),
        ("{rolling:", "{roling:", "Did you mean rolling"),
        ("import numpy as np", "import numpy as", r"terms\.py, line 2: SyntaxError"),
        ('@observation("imu")', "@observation", r"line 8: .*write @observation\(SENSOR\)"),
        ("state.base_twist", "state.twist", r"terms\.py, line 17: AttributeError"),
        ("[:, 3] ** 2", "[:, 3:4] ** 2", r"rolling gives the shape \(2, 1\), not \(2,\)"),
        ("** 2", "* np.nan", "not finite"),
    ],
)
def test_a_mistake_is_explained(old, new, message, tmp_path):
    recipe = written(tmp_path, TERMS.replace(old, new), RECIPE.replace(old, new))
    with pytest.raises(InputError, match=message):
        environment = Environment(load_recipe(recipe), count=2)
        environment.restart()
        environment.step(np.zeros((2, 12)))


def test_an_interval_is_students_for_one_run_and_covers_the_seeds_luck_for_several():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(size=(2, 1, 30))
    low, high = stats.ttest_rel(ours[0], theirs[0]).confidence_interval()
    assert estimate(ours, theirs) == pytest.approx(((low + high) / 2, (high - low) / 2))
    samples = rng.normal(size=(400, 4, 1)) + rng.normal(size=(400, 1, 30)) + rng.normal(size=(400, 4, 30))
    covered = np.mean([abs(mean) <= half for mean, half in map(estimate, samples)])
    assert 0.91 < covered < 0.995


@pytest.mark.slow
def test_a_report_compares_recipes_over_their_seeds(gait, tmp_path):
    for seed in (0, 1):
        train(
            load_recipe("slar-qtable", ["robots=2", "steps=1", "discount=0"]),
            tmp_path / "<b>" / f"seed-{seed}",
            seed=seed,
        )
    write_report([gait, tmp_path / "<b>"], tmp_path / "page.html", episodes=3)
    page = (tmp_path / "page.html").read_text()
    rows = [re.findall("<td>(.*?)</td>", row) for row in re.findall("<tr>(.*?)</tr>", page)]
    table = {label: cells for label, *cells in rows}
    assert table[""][1] == "&lt;b&gt;"
    assert table["Training seeds"] == ["1", "2"]
    assert table["learner.discount"] == ["0.95", "0.0"]
    assert "learner.exploration" not in table
    good, poor = (float(cell.split()[0]) for cell in table["Speed"])
    assert good > 40 > poor
    assert page.count("<h2>Training") == 3


def test_a_reward_may_be_named_as_a_joints_control_is(tmp_path):
    (tmp_path / "t.py").write_text("from rl_agents.rewards import reward\n@reward\ndef velocity(o): return o.speed")
    (tmp_path / "mine.yaml").write_text("{extends: pirate-bends, terms: t.py, rewards: {velocity: 0.1}}")
    assert len(load_recipe(str(tmp_path / "mine.yaml")).rewards) == len(load_recipe("pirate-bends").rewards) + 1
