"""Everything between a robot's state and a learner's input and output. The trainer and the agent node share it."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from crawlers_core.errors import InputError
from crawlers_core.files import Model
from crawlers_core.spec import RobotSpec
from crawlers_core.state import Array, State
from pirate_description.reversal import end_for_end, swapped
from rl_agents.actions import Actions
from rl_agents.actions.continuous import JointActions
from rl_agents.memory import Memory
from rl_agents.observations import Senses, Term
from rl_agents.requests import within_reach


class Interface(Model):
    """What a policy sees, and what its output means."""

    observations: list[Term] = Field(min_length=1, max_length=64)
    action: Actions

    @model_validator(mode="after")
    def _a_gait_is_steered(self) -> Self:
        if isinstance(self.action, JointActions) and self.action.gait and not self.told_cmd_vel:
            raise ValueError("an action's gait follows cmd_vel, so add cmd_vel to the observations.")
        if self.reversible and self.told_cmd_vel:
            raise ValueError(
                "actions of the kind zigzag follow cmd_vel by themselves. Observe arm and backwards instead."
            )
        return self

    @property
    def needed_sensors(self) -> list[str]:
        for_master: set[str] = {"odom"} if self.action.kind == "hierarchy" else set()  # it is told its reward
        for_conduct = {"joints", "imu", "depth"} if self.reversible else set()
        return sorted({term.sensor for term in self.observations if term.sensor} | for_master | for_conduct)

    @property
    def told_cmd_vel(self) -> bool:
        return any(term.name == "cmd_vel" for term in self.observations)

    @property
    def steers(self) -> bool:
        """Whether it obeys `cmd_vel` by itself."""
        return self.told_cmd_vel or self.action.kind == "waves"

    @property
    def reversible(self) -> bool:
        return self.action.kind == "zigzag"

    @property
    def table_rows(self) -> int | None:
        """How many different observations there are, if they are one whole number."""
        return self.observations[0].choices if len(self.observations) == 1 else None


class Pilot:
    """N robots' controllers. Call `restart`, then `observe` and `plan` in turn, and `ask` at any time."""

    def __init__(self, spec: RobotSpec, interface: Interface, count: int) -> None:
        if missing := set(interface.needed_sensors) - spec.sensors:
            raise InputError(f"the observations need the sensor {', '.join(sorted(missing))}, which {spec.name} lacks.")
        self._spec, self._terms, self._action = spec, interface.observations, interface.action
        self._rest, self._told_cmd_vel = self._action.rest(spec), interface.told_cmd_vel
        self._reversible = interface.reversible
        self.memory = Memory(count, len(spec.joints))
        self._averages: dict[int, Array] = {}
        self._pasts: dict[int, Array] = {}
        self.widths: list[int] = []
        """Of each term, in the last observation."""

    def restart(self, ids: Array, state: State) -> None:
        self.memory.restart(self._spec, ids, state, self._rest)

    def ask(self, asked: ArrayLike, ids: Array | slice = slice(None)) -> None:
        """Set the `cmd_vel`. A network is given the one that makes it go so, among those that it was trained on."""
        if self._told_cmd_vel:
            top, asked = self._spec.top_cmd_vel, within_reach(self._spec, asked)
            if isinstance(self._action, JointActions) and (response := self._action.response):
                speed, turn = response.for_turning(*(asked / top).T)
                asked = within_reach(self._spec, np.stack([response.share_for(speed), turn], axis=-1) * top)
        self.memory.asked[ids] = asked

    def observe(
        self, state: State, ids: Array | slice = slice(None), noise: np.random.Generator | None = None
    ) -> Array:
        """(len(ids), k) float32. Call it once for each decision of a robot, since smoothed terms remember."""
        memory, parts = self.memory, []
        if self._reversible:
            memory.trail.follow(self._spec, state, memory.backwards, np.linalg.norm(memory.arm, axis=1) > 0, ids)
            turned = (memory.asked[:, 0] < 0) != memory.backwards
            memory.backwards, memory.last_command = memory.backwards ^ turned, swapped(memory.last_command, turned)
            memory.decisions[turned] = 0
            state = end_for_end(state, memory.backwards)
        memory.joint_positions = state.joint_positions
        if self._told_cmd_vel:
            memory.forgive_heading(state)
        senses = Senses(self._spec, state, memory)
        for index, term in enumerate(self._terms):
            values = term(senses)[ids]
            if noise is not None and term.noise:
                values = values + term.noise * noise.standard_normal(values.shape, dtype=np.float32)
            if term.smooth:
                average = self._averages.setdefault(index, np.zeros((len(memory.decisions), values.shape[1])))
                kept = np.exp(-self._action.period / term.smooth) * (memory.decisions[ids, None] > 0)
                values = average[ids] = kept * average[ids] + (1 - kept) * values
            if term.ago:
                values = self._delayed(index, values, ids, round(term.ago / self._action.period))
            parts.append(values)
        self.widths = [part.shape[1] for part in parts]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _delayed(self, index: int, values: Array, ids: Array | slice, lag: int) -> Array:
        """`values` as they were `lag` decisions ago, or at the first."""
        robots, now = np.arange(len(self.memory.decisions))[ids], self.memory.decisions[ids]
        if index not in self._pasts:
            self._pasts[index] = np.zeros((len(self.memory.decisions), lag + 1, values.shape[1]), dtype=np.float32)
        self._pasts[index][robots, now % (lag + 1)] = values
        return self._pasts[index][robots, np.maximum(now - lag, 0) % (lag + 1)]

    def plan(self, action: Array) -> Array:
        """(frames, N, joints) the commands that carry out one decision, evenly spaced over its period."""
        commands = self._action.commands(self._spec, action, self._rest, self.memory)
        self.memory.decided(commands[-1], self._action.period)
        return swapped(commands, self.memory.backwards) if self._reversible else commands
