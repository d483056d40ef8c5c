"""Ways of learning a policy from an environment."""

from crawlers_core.state import Array
from rl_agents.environment import Environment
from rl_agents.learners.base import Learner
from rl_agents.learners.genetic import Genetic
from rl_agents.learners.model_based import ModelBased
from rl_agents.learners.problem import Problem
from rl_agents.learners.qtable import QTable
from rl_agents.recipe import GeneticSettings, ModelSettings, QTableSettings


def make_learner(environment: Environment, start: Array | None = None) -> Learner:
    """`start` is a Q-table to start from, or the bytes of a hierarchy's finished sub-policies."""
    match settings := environment.recipe.learner:
        case QTableSettings():
            return QTable(settings, environment, start)
        case ModelSettings():
            return ModelBased(settings, environment, start)
        case GeneticSettings():
            return Genetic(settings, environment)
    from rl_agents.learners.hierarchical import Hierarchical  # torch takes seconds to import
    from rl_agents.learners.ppo import Ppo

    if environment.recipe.hierarchy:
        return Hierarchical(settings, environment, start)
    return Ppo(settings, Problem(environment))
