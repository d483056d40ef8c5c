"""Reward terms: pure functions from one decision of N robots to (N,) numbers. A recipe gives each a weight."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, Command, State
from pirate_description.high_level import FRONT, REAR, Half, holding
from pirate_description.posture import Posture, advance, posture
from rl_agents.memory import Memory
from rl_agents.tasks.base import Task
from slar_description.legs import foot_gaps


@dataclass(frozen=True)
class Outcome:
    spec: RobotSpec
    task: Task
    state: State
    """After the decision."""
    speed: Array
    """(N,) m/s of progress during it."""
    late_speed: Array
    """The same, during its last quarter."""
    error: Array
    """(N, 3) m/s forward and to the left, and rad/s, beyond what was asked for, averaged over the last few steps."""
    memory: Memory
    previous_command: Command
    before: State
    """When the decision was made."""
    seconds: float
    """How long it lasted."""

    @cached_property
    def posture(self) -> Posture:
        """PIRATE's."""
        return posture(self.spec, self.state)


Reward = Callable[[Outcome], Array]
REWARDS: dict[str, Reward] = {}


def reward(function: Reward) -> Reward:
    """Register a term under its function's name."""
    REWARDS[function.__name__] = function
    return function


@reward
def progress(outcome: Outcome) -> Array:
    """Speed in units of the task's reference speed."""
    return outcome.speed / outcome.task.reference_speed


@reward
def late_progress(outcome: Outcome) -> Array:
    """Löwe's reward: progress in the last 5 of a decision's 20 frames, when the move before has died away."""
    return outcome.late_speed / outcome.task.reference_speed


@reward
def driven_progress(outcome: Outcome) -> Array:
    """Progress that wheels could have made: sliding earns nothing more, and falling costs."""
    share = progress(outcome)
    return np.where(share > 2, -1.0, np.clip(share, -3, 1.2))


def _shortfall(outcome: Outcome, axis: int, error: Array) -> Array:
    """An error in units of the top speed or turn. It weighs up to three times as much when little is asked for."""
    top = outcome.spec.top_cmd_vel
    demand = np.abs(outcome.memory.asked / top).sum(axis=1)
    return np.abs(error) / top[axis] * 1.5 / (0.5 + demand)


@reward
def speed_error(outcome: Outcome) -> Array:
    """How far the forward speed is from `cmd_vel`'s."""
    return _shortfall(outcome, 0, outcome.error[:, 0])


@reward
def turn_error(outcome: Outcome) -> Array:
    """How far the rate of turn is from `cmd_vel`'s."""
    return _shortfall(outcome, 1, outcome.error[:, 2])


@reward
def drift(outcome: Outcome) -> Array:
    """The sideways speed."""
    return _shortfall(outcome, 0, outcome.error[:, 1])


@reward
def heading_error(outcome: Outcome) -> Array:
    """rad between the heading and where the turns that were asked for lead."""
    return np.abs(outcome.memory.heading_error(outcome.state))


@reward
def crowding(outcome: Outcome) -> Array:
    """For SLAR: 0 while neighbouring feet are 3 cm apart, and 1 for each pair that is level, where they can hook."""
    return np.maximum(1 - foot_gaps(outcome.spec, outcome.state.joint_positions) / 0.03, 0).sum(axis=1)


@reward
def upright(outcome: Outcome) -> Array:
    """1 until it falls. Without this, a robot that is paid only in penalties learns to end its episode."""
    return 1.0 - outcome.task.failed


@reward
def failure(outcome: Outcome) -> Array:
    """1 on falling."""
    return outcome.task.failed.astype(float)


@reward
def command_change(outcome: Outcome) -> Array:
    """The mean square of the commands' change, in units of full scale."""
    return np.square((outcome.memory.last_command - outcome.previous_command) / outcome.spec.full_scale).mean(axis=1)


@reward
def effort(outcome: Outcome) -> Array:
    """The mean square of the torques, in units of what each servo can hold."""
    return np.square(outcome.state.joint_efforts / outcome.spec.per_joint("hold_torque")).mean(axis=1)


def power(spec: RobotSpec, state: State) -> Array:
    """(N,) watts that ideal DC motors would draw: the work they do, never recovered, and their copper loss."""
    work = np.maximum(state.joint_efforts * state.joint_velocities, 0)
    return (work + state.joint_efforts**2 / spec.per_joint("velocity_gain")).sum(axis=1)


@reward
def energy(outcome: Outcome) -> Array:
    """Minus the watts that the motors draw."""
    return -power(outcome.spec, outcome.state)


def main_reward(spec: RobotSpec, before: State, after: State, seconds: float) -> Array:
    """(N,) as `main`, from poses alone: a master in the agent node is told it too."""
    share = advance(spec, before, after) / (seconds * spec.measures["rim_speed"])
    return np.where(share <= 2, share, -1.0)


@reward
def main(outcome: Outcome) -> Array:
    """Grefte's: how fast PIRATE's middle advances along itself, in rim speeds. Over 2 is falling, and earns −1."""
    return main_reward(outcome.spec, outcome.before, outcome.state, outcome.seconds)


def _span(outcome: Outcome, half: Half) -> Array:
    """(N,) metres between a half's outer wheels."""
    first, _, last = (outcome.posture.wheels[:, wheel - REAR.wheels[0]] for wheel in half.wheels)
    return np.nan_to_num(np.linalg.norm(last - first, axis=1))


@reward
def clamp_front(outcome: Outcome) -> Array:
    """Minus the metres between the front V's outer wheels: a tighter V scores higher."""
    return -_span(outcome, FRONT)


@reward
def clamp_rear(outcome: Outcome) -> Array:
    """The same for the rear V."""
    return -_span(outcome, REAR)


@reward
def loose(outcome: Outcome) -> Array:
    """1 while neither V is pressing on the wall."""
    return 1.0 - (holding(outcome.spec, outcome.state, FRONT) | holding(outcome.spec, outcome.state, REAR))


@reward
def folded(outcome: Outcome) -> Array:
    """rad by which PIRATE's pitch joints are within 0.3 of their stops: a V that has folded up blocks the way."""
    joints = [REAR.apex, REAR.root, FRONT.root, FRONT.apex]
    room = outcome.spec.position_range[1, joints] - np.abs(outcome.state.joint_positions[:, joints])
    return np.nan_to_num(np.maximum(0.3 - room, 0).sum(axis=1))


@reward
def stretch(outcome: Outcome) -> Array:
    """The metres between the front V's outer wheels."""
    return _span(outcome, FRONT)


@reward
def depth(outcome: Outcome) -> Array:
    """The least depth in the image, in metres: most when the camera looks along the pipe."""
    return np.clip(np.fmin(outcome.state.depth, 1.0).min(axis=(1, 2)), 0, 1)


FOR_ROBOT = {"crowding": "slar"} | dict.fromkeys(
    ("main", "clamp_front", "clamp_rear", "loose", "folded", "stretch", "depth"), "pirate"
)
"""The terms that fit one robot only."""
