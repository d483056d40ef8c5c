import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

from bringup.supervisor import spare_domain
from crawlers_core.description import load_spec
from crawlers_core.node import start_ros
from rl_agents.recipe_files import load_recipe
from rl_agents.training import train
from support import Launch, Probe

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pirate():
    return load_spec("pirate")


@pytest.fixture(scope="session")
def slar():
    return load_spec("slar")


@pytest.fixture(scope="session")
def gait(tmp_path_factory):
    """A run of the shipped Q-table recipe."""
    folder = tmp_path_factory.mktemp("gait")
    train(load_recipe("slar-qtable"), folder, name="slar-qtable", seed=3)
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_domain():
    """Whatever the tests start stays on loopback, in a domain where no robot of the user's is."""
    with ExitStack() as held:
        os.environ.update(ROS_DOMAIN_ID=spare_domain(held), CRAWLERS_NETWORK="local")
        yield


@pytest.fixture(scope="session")
def ros(own_domain):
    import rclpy

    start_ros()
    yield
    rclpy.shutdown()


@pytest.fixture
def probe(ros):
    """Makes nodes that listen in a namespace."""
    with ExitStack() as stack:

        def make(namespace=""):
            node = Probe(namespace)
            stack.callback(node.destroy_node)
            return node

        yield make


@pytest.fixture
def launch(tmp_path):
    """Starts `crawl up`, and stops it after the test."""
    with ExitStack() as stack:
        yield lambda *words: stack.enter_context(Launch(words, tmp_path))
