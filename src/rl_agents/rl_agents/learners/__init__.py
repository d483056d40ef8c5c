"""Ways of learning a policy from an environment."""

from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.learners.base import Learner
from rl_agents.learners.genetic import Genetic
from rl_agents.learners.model_based import ModelBased
from rl_agents.learners.qtable import QTable
from rl_agents.recipe import GeneticSettings, ModelSettings, QTableSettings


def make_learner(environment: Environment, table: Array | None = None) -> Learner:
    """`table` is a Q-table to start from, for a learner that has one."""
    match settings := environment.recipe.learner:
        case QTableSettings():
            return QTable(settings, environment, table)
        case ModelSettings():
            return ModelBased(settings, environment, table)
        case GeneticSettings():
            return Genetic(settings, environment)
    from rl_agents.learners.ppo import Ppo  # torch takes seconds to import

    return Ppo(settings, environment)
