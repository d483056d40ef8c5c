import json
import shutil

import pytest

from crawlers_core.description import load_spec
from crawlers_core.errors import InputError
from crawlers_core.spec import RobotSpec
from rl_agents.bundle import read_manifest
from rl_agents.catalogue import SHIPPED, load_policy
from rl_agents.recipe import Recipe
from rl_agents.recipe_files import load_recipe


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "pirate-onboard", tmp_path / "mine")


@pytest.mark.parametrize("name", ["pirate-onboard", "pirate-hrl", "slar-qtable", "slar-ga", "slar-ppo", "slar-waves"])
def test_a_shipped_policy_came_from_its_shipped_recipe(name):
    assert Recipe.model_validate(read_manifest(SHIPPED / name).recipe) == load_recipe(name)


def test_another_robot_is_refused_by_name(pirate, slar):
    with pytest.raises(InputError, match="pirate-onboard is for the robot pirate, not slar"):
        load_policy("pirate-onboard", slar)
    with pytest.raises(InputError, match="slar-tripod is for the robot slar, not pirate"):
        load_policy("slar-tripod", pirate)
    with pytest.raises(InputError, match=r"wheel_radius 0.023 \(here 0.025\)"):
        load_policy("pirate-onboard", load_spec("pirate", base={"wheel_radius": 0.025}))
    with pytest.raises(InputError, match=r"drives the joints .*J6.*not .*neck"):
        load_policy("pirate-onboard", RobotSpec(pirate.urdf.replace('"J6"', '"neck"')))
    with pytest.raises(InputError, match="needs the sensor depth"):
        load_policy("pirate-onboard", RobotSpec(pirate.urdf.replace("crawlers_camera", "nothing")))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Update crawlers"),
        ({"weights": "../elsewhere/policy.onnx"}, "weights"),
        ({"observations": ["gravity"]}, "the terms in policy.json give 3"),
        ({"observations": ["os.system"]}, "unknown observation"),
        ({"control_rate": 50}, "disagree"),
    ],
)
def test_a_changed_manifest_is_refused(pirate, bundle, change, message):
    path = bundle / "policy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_policy(str(bundle), pirate)


@pytest.mark.parametrize("file", ["policy.json", "policy.onnx"])
def test_a_file_cut_short_is_refused(pirate, bundle, file):
    (bundle / file).write_bytes((bundle / file).read_bytes()[:500])
    with pytest.raises(InputError, match=f"{file}.*cut short"):
        load_policy(str(bundle), pirate)


def test_an_argument_that_a_bundle_does_not_name_must_have_its_default(pirate, bundle):
    path = bundle / "policy.json"
    manifest = json.loads(path.read_text())
    del manifest["build"]["backlash"]
    path.write_text(json.dumps(manifest))
    assert load_policy(str(bundle), pirate)
    with pytest.raises(InputError, match="backlash"):
        load_policy(str(bundle), load_spec("pirate", base={"backlash": 2}))


def test_a_bundle_survives_windows_and_sorted_keys(slar, tmp_path):
    folder = shutil.copytree(SHIPPED / "slar-ga", tmp_path / "copy")
    (folder / "policy.csv").write_bytes((folder / "policy.csv").read_bytes().replace(b"\n", b"\r\n"))
    (folder / "policy.json").write_text(
        json.dumps(json.loads((folder / "policy.json").read_text()), sort_keys=True), "utf-8-sig"
    )
    assert load_policy(str(folder), slar).manifest == load_policy("slar-ga", slar).manifest


def test_a_folder_with_a_shipped_name_is_not_silently_passed_over(slar, gait, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(gait, "slar-qtable")
    with pytest.raises(InputError, match=r"Write \./slar-qtable"):
        load_policy("slar-qtable", slar)
    assert load_policy("./slar-qtable", slar).manifest.seed == 3
