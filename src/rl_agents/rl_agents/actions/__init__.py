"""Action mappings, from N policies' outputs to the (frames, N, joints) commands that are spread over a decision."""

from typing import Annotated

from crawlers_core.files import by_kind
from rl_agents.actions.continuous import JointActions, WaveActions
from rl_agents.actions.grid import GridActions
from rl_agents.actions.high_level import HighLevelActions
from rl_agents.actions.mixed import HierarchyActions, MixedActions
from rl_agents.actions.zigzag import ZigzagActions

Actions = Annotated[
    JointActions | ZigzagActions | GridActions | WaveActions | HighLevelActions | HierarchyActions | MixedActions,
    by_kind(
        joints=JointActions,
        zigzag=ZigzagActions,
        grid=GridActions,
        waves=WaveActions,
        high_level=HighLevelActions,
        mixed=MixedActions,
        hierarchy=HierarchyActions,
    ),
]
