"""A recipe: everything that decides what a training run learns."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from crawlers_core import plugins
from crawlers_core.description import describe
from crawlers_core.errors import InputError, unknown_name
from crawlers_core.files import AnyCase, Model, by_kind, lower_keys, within
from crawlers_core.spec import RobotSpec
from rl_agents.actions.mixed import HierarchyActions
from rl_agents.pilot import Interface
from rl_agents.randomisation import Randomisation
from rl_agents.requests import Requests, Share
from rl_agents.rewards import FOR_ROBOT, REWARDS

Schedule = Annotated[
    tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value)),
]
"""A value at the start of training and at its end. One number stands for both."""
Width = Annotated[int, Field(ge=1, le=4096)]


def _known_rewards(rewards: dict[str, float]) -> dict[str, float]:
    for name in (rewards := lower_keys(rewards)):
        if name not in REWARDS and "@" not in name:  # a stored recipe can be read without its author's terms
            raise unknown_name("reward", name, {known.partition("@")[0] for known in REWARDS})
    return rewards


Rewards = Annotated[dict[str, float], Field(min_length=1), AfterValidator(_known_rewards)]


class PpoSettings(Model):
    kind: Literal["ppo"]
    layers: list[Width] = Field([128, 128], min_length=1, max_length=8)
    rollout: int = Field(32, ge=2, le=8192)
    """Decisions of each robot between updates."""
    minibatch: int = Field(1024, ge=2)
    epochs: int = Field(4, ge=1)
    optimiser: Annotated[Literal["adam", "muon"], AnyCase] = "adam"
    learning_rate: Schedule = (5e-4, 5e-5)
    exploration: Schedule = (0.3, 0.05)
    """The standard deviation of the actions. It ends small, because the exported policy has none."""
    persistence: float = Field(0.0, ge=0, le=0.99)
    """The correlation of that noise from one decision to the next. Weak servos hardly follow noise that has none."""
    discount: Share = 0.99
    gae_lambda: Share = 0.95
    clip: float = Field(0.2, gt=0)
    entropy: float = Field(0.0, ge=0, le=1)
    """The weight of the bonus for keeping actions random."""
    learn_exploration: bool = False
    """Whether the standard deviation is learned, from the first `exploration` on."""
    imitation: tuple[Share, Share] | None = None
    """The shares of the run until which the policy only imitates a teacher, and by which it has ceased to."""
    shared_layer: Width | None = None
    """The width of a first layer that the actor and the critic share."""
    image_features: Width | None = None
    """How many numbers two convolutions make of the `depth` term."""
    lstm: Width | None = None
    device: Annotated[str, AnyCase, Field(pattern=r"^(cpu|cuda(:(0|[1-9]\d?))?)$")] = "cpu"
    """Where the networks learn. The physics stays on the CPU."""

    @property
    def privileged(self) -> bool:
        """Whether the critic sees more than the actor. It cannot through a layer that they share."""
        return not (self.shared_layer or self.lstm)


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
    retries: Share = 0.0
    """For a reversible policy: how often an episode that ran out of patience is followed by one that backs off."""
    negative_reward: float | None = Field(None, gt=0)
    """What the reward `main` may add up to below 0, over the decisions in which it is negative."""


class Role(Model):
    """What one sub-policy is trained for. Trained apart, it starts in its `world`, or `after` another has finished."""

    place: Annotated[str, AnyCase]
    """Where it belongs."""
    rewards: Rewards
    world: Annotated[str, AnyCase, Field(pattern=r"^[a-z]+$")] | None = None
    """A tier's name."""
    after: Annotated[str | None, AnyCase] = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if (self.world is None) == (self.after is None):
            raise ValueError("give either `world` or `after`.")
        return self


class Hierarchy(Model):
    """The recipe's `learner` trains the sub-policies, and its `rewards` are the master's."""

    trained: Annotated[Literal["apart", "together", "relay"], AnyCase] = "apart"
    """Each from its own starts; on whole courses under a random master; or on those, each in its own place."""
    slips: Share = 0.1
    """How often a relay hands over at random."""
    roles: Annotated[dict[str, Role], AfterValidator(lower_keys)]
    master: Annotated[PpoSettings, by_kind(ppo=PpoSettings)]
    master_share: float = Field(0.5, gt=0, lt=1)
    """Of the run's decisions or minutes. It comes last."""
    guidance: float = Field(0.0, ge=0)
    """The master's further reward for progress by a sub-policy that belongs where the robot is."""

    @model_validator(mode="after")
    def _every_start_exists(self) -> Self:
        for name, role in self.roles.items():
            if role.after and not (role.after in self.roles and self.roles[role.after].world):
                raise ValueError(f"roles, {name}: `after` must name a sub-policy that has a `world`.")
        return self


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
    rewards: Rewards
    learner: Settings
    hierarchy: Hierarchy | None = None

    @field_validator("robot")
    @classmethod
    def _known_robot(cls, robot: str) -> str:
        return plugins.find("robot", robot).name

    @property
    def all_rewards(self) -> list[str]:
        roles = self.hierarchy.roles.values() if self.hierarchy else ()
        return [*self.rewards, *(term for role in roles for term in role.rewards)]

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
        if kind == "ppo" and action in ("grid", "waves"):
            raise ValueError(
                "the learner ppo needs actions of the kind joints, zigzag, mixed, high_level or hierarchy."
            )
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
        for term in self.all_rewards:
            if term in FOR_ROBOT and (self.robot != FOR_ROBOT[term] or self.rig):
                raise ValueError(
                    f"the reward {term} is for the whole of {FOR_ROBOT[term].upper()}, and no other robot."
                )
        if self.episode.negative_reward and "main" not in self.all_rewards:
            raise ValueError("episode, negative_reward adds up the reward main, so add that to the rewards.")
        if self.rig and not (describe(self.robot).rig and action == "grid"):
            raise ValueError("only SLAR has a rig, and only actions of the kind grid carry over from it.")
        if kind == "ga" and self.robots < 2:
            raise ValueError("the learner ga needs a population: set robots to 2 or more.")
        return self

    @model_validator(mode="after")
    def _networks_fit(self) -> Self:
        names = self.action.names if isinstance(self.action, HierarchyActions) else []
        if names != sorted(self.hierarchy.roles if self.hierarchy else ()):
            raise ValueError(
                "the section hierarchy goes with an action of that kind, and has a role for each sub-policy."
            )
        if names and self.robot != "pirate":
            raise ValueError("a hierarchy's master is told PIRATE's main reward, so it is for PIRATE only.")
        if names and self.hierarchy and self.hierarchy.trained == "apart" and self.robots < len(names):
            raise ValueError(f"to train {len(names)} sub-policies apart, set robots to {len(names)} or more.")
        if names and isinstance(self.learner, PpoSettings) and self.learner.lstm:
            raise ValueError("a sub-policy is cut off after each turn, so it has no LSTM. Set hierarchy.master.lstm.")
        if self.hierarchy and self.hierarchy.master.device != "cpu":
            raise ValueError("a master learns where its sub-policies do. Set learner.device.")
        size = next(((term.model_extra or {})["size"] for term in self.observations if term.name == "depth"), 1)
        for settings in (self.learner, self.hierarchy and self.hierarchy.master):
            if (
                isinstance(settings, PpoSettings)
                and settings.image_features
                and (size % 8 or not self.observations[1:])
            ):
                raise ValueError(
                    "image_features needs the observation depth, at a size such as 8 or 64, and one other."
                )
        return self

    @model_validator(mode="after")
    def _teacher_fits(self) -> Self:
        learners = [each for each in (self.learner, self.hierarchy and self.hierarchy.master) if each]
        for settings in (each for each in learners if isinstance(each, PpoSettings) and each.imitation):
            if not self.reversible or settings.lstm or settings.entropy:
                raise ValueError(
                    "imitation needs actions of the kind zigzag, no lstm and no entropy. Set it to null to do without."
                )
        return self
