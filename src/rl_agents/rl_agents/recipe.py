"""A recipe: everything that decides what a training run learns."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from crawlers_core import plugins
from crawlers_core.description import describe
from crawlers_core.errors import InputError, unknown_name
from crawlers_core.files import AnyCase, Model, by_kind, lower_keys, within
from crawlers_core.spec import RobotSpec
from rl_agents.pilot import Interface
from rl_agents.randomisation import Randomisation
from rl_agents.requests import Requests, Share
from rl_agents.rewards import REWARDS

Schedule = Annotated[
    tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value)),
]
"""A value at the start of training and at its end. One number stands for both."""


class PpoSettings(Model):
    kind: Literal["ppo"]
    layers: list[Annotated[int, Field(ge=1, le=4096)]] = Field([128, 128], min_length=1, max_length=8)
    rollout: int = Field(32, ge=2, le=8192)
    """Decisions of each robot between updates."""
    minibatch: int = Field(1024, ge=2)
    epochs: int = Field(4, ge=1)
    learning_rate: Schedule = (5e-4, 5e-5)
    exploration: Schedule = (0.3, 0.05)
    """The standard deviation of the actions. It ends small, because the exported policy has none."""
    discount: Share = 0.99
    gae_lambda: Share = 0.95
    clip: float = Field(0.2, gt=0)


class QTableSettings(Model):
    kind: Literal["qtable"]
    learning_rate: Schedule = (0.3, 0.05)
    exploration: Share = 0.5
    """How often a random action is taken."""
    discount: Share = 0.95
    test_runs: bool = False
    """Whether a greedy episode follows each one that explores. It teaches nothing, and its steps are not counted."""


class ModelSettings(Model):
    kind: Literal["model"]
    discount: float = Field(0.95, ge=0, le=0.99)
    curiosity: float = Field(0.3, ge=0)
    """The bonus for a move that was measured once, as a share of the best move's reward."""


class GeneticSettings(Model):
    """The population is the recipe's `robots`."""

    kind: Literal["ga"]
    mutation: Share = 0.1
    """How often a gene is drawn anew, or nudged if it is continuous."""
    nudge: Schedule = (0.4, 0.05)
    """The standard deviation of a nudge."""
    selection: float = Field(1.0, gt=0, le=20)
    """A parent's chance goes with its fitness to this power."""


Settings = Annotated[
    PpoSettings | QTableSettings | ModelSettings | GeneticSettings,
    by_kind(ppo=PpoSettings, qtable=QTableSettings, model=ModelSettings, ga=GeneticSettings),
]


class Episode(Model):
    """When a training episode ends, if the robot has neither arrived nor fallen."""

    seconds: float = Field(60.0, gt=0, le=3600)
    patience: float | None = Field(None, gt=0)
    """Seconds without a centimetre of progress."""


class Recipe(Interface):
    robot: Annotated[str, AnyCase]
    build: dict[str, Any] = Field(default_factory=dict)
    rig: bool = False
    """Whether to learn on the robot's training rig. The policy is for the robot itself."""
    worlds: Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = Field(min_length=1)
    """Each episode is in one of these."""
    robots: int = Field(ge=1, le=16_384)
    steps: int = Field(ge=1)
    """Decisions to learn from, over all robots."""
    episode: Episode = Episode()
    cmd_vel: Requests = Requests()
    """For a policy that steers."""
    randomise: Randomisation | None = None
    tracker_noise: Annotated[float, within(0, 0.05, "metres")] = 0.0
    """The standard deviation added to the positions from which progress is rewarded."""
    rewards: dict[str, float] = Field(min_length=1)
    learner: Settings

    @field_validator("robot")
    @classmethod
    def _known_robot(cls, robot: str) -> str:
        return plugins.find("robot", robot).name

    @field_validator("rewards")
    @classmethod
    def _known_rewards(cls, rewards: dict[str, float]) -> dict[str, float]:
        for name in (rewards := lower_keys(rewards)):
            if name not in REWARDS and "@" not in name:  # a stored recipe can be read without its author's terms
                raise unknown_name("reward", name, {known.partition("@")[0] for known in REWARDS})
        return rewards

    def spec(self, to_learn_on: bool = False) -> RobotSpec:
        return describe(self.robot).spec(self.build, rig=self.rig and to_learn_on)

    def check_backend(self, backend: str) -> None:
        if self.rig and backend != "mujoco":
            raise InputError(
                f"the rig exists only in mujoco. To learn on {backend}'s whole robot, add --set rig=false."
            )

    def stored(self) -> dict[str, Any]:
        """As runs and bundles keep it, with no path of the trainer's machine."""
        return self.model_dump(mode="json") | {"worlds": [Path(world).name for world in self.worlds]}

    @model_validator(mode="after")
    def _learner_fits(self) -> Self:
        kind, action = self.learner.kind, self.action.kind
        if kind == "ppo" and action != "joints":
            raise ValueError("the learner ppo needs actions of the kind joints.")
        if kind != "ppo" and not (self.table_rows and (action == "grid" or (kind, action) == ("ga", "waves"))):
            kinds = "grid or waves" if kind == "ga" else "grid"
            raise ValueError(
                f"the learner {kind} needs actions of the kind {kinds}, and one observation: cell or beat."
            )
        if kind == "model" and (self.robots, self.observations[0].name) != (1, "cell"):
            raise ValueError("the learner model needs robots: 1, and the observation cell.")
        if kind == "model" and not set(self.rewards) <= {"progress", "late_progress"}:
            raise ValueError(
                "the learner model takes a move back to undo a move's reward, so it can only reward progress."
            )
        if "crowding" in self.rewards and (self.robot != "slar" or self.rig):
            raise ValueError("the reward crowding is for SLAR's six legs.")
        if self.rig and not (describe(self.robot).rig and action == "grid"):
            raise ValueError("only SLAR has a rig, and only actions of the kind grid carry over from it.")
        if kind == "ga" and self.robots < 2:
            raise ValueError("the learner ga needs a population: set robots to 2 or more.")
        return self
