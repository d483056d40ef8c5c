"""What a description package provides: a xacro, the range of its arguments, and its worlds."""

import threading
import xml.etree.ElementTree as ET
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import xacro
from pydantic import BeforeValidator, Field, create_model

from crawlers_core import plugins
from crawlers_core.files import Model, read_yaml, validate, within
from crawlers_core.manual import Manual
from crawlers_core.spec import RobotSpec
from crawlers_core.state import State
from crawlers_core.world import World

_XACRO = threading.Lock()
"""xacro keeps its arguments in globals."""


def between(low: float, high: float, unit: str) -> Any:
    """The type of a number in a build file."""
    return Annotated[float, within(low, high, unit)]


def one_of(*models: str) -> Any:
    """The type of a part's name, in any letter case."""
    return Annotated[Literal[models], BeforeValidator(lambda name: str(name).strip().upper())]


IMPERFECTIONS = {
    "servo_gain": between(0.2, 3, "times the data sheet's"),
    "joint_friction": between(0, 0.5, "N·m"),
    "command_delay": between(0, 0.3, "seconds"),
    "backlash": between(0, 10, "degrees"),
}
"""The xacro arguments that `crawl identify` fits."""


@dataclass(frozen=True)
class Description:
    """Registered under the entry point group `crawlers.robots`."""

    xacro: Path
    arguments: Mapping[str, Any]
    """The type of each xacro argument. Only checked numbers and known names reach xacro, which evaluates text."""
    world: Callable[[RobotSpec, str], World]
    """From a world's name or file."""
    default_world: str
    rviz: Path | None = None
    rig: Path | None = None
    """A simpler robot to learn on, as a xacro with the same arguments."""
    poses: Callable[[str], tuple[str, str]] = lambda joint: ("as the URDF has it", "by the right-hand rule")
    """For calibrating a joint: what its zero looks like, and which way is positive."""
    reckon: Callable[[RobotSpec, State], tuple[float, float]] | None = None
    """One robot's m/s forward and rad/s to the left, from its joints alone."""
    manual: Callable[[RobotSpec, State], Manual] = Manual
    """Makes the controls by which an operator takes the joints over from a robot in that state."""

    def spec(self, build: Any = None, source: object = "build", rig: bool = False) -> RobotSpec:
        """The robot with `build`'s xacro arguments in place of the defaults."""
        defaults = {e.attrib["name"]: e.attrib["default"] for e in ET.parse(self.xacro).iterfind("{*}arg")}
        fields: dict[str, Any] = {
            name: (kind, Field(defaults[name], validate_default=True)) for name, kind in self.arguments.items()
        }
        checked = validate(create_model("Build", __base__=Model, **fields), {} if build is None else build, source)
        values = {name: str(value) for name, value in checked}
        with _XACRO:
            root = ET.fromstring(
                xacro.process_file(str(self.rig if rig else self.xacro), mappings=dict(values)).toxml()
            )
        for name, value in values.items():
            ET.SubElement(root, "crawlers_build", name=name, value=value)
        ET.indent(root)
        return RobotSpec(ET.tostring(root, encoding="unicode"))


def describe(robot: str) -> Description:
    return plugins.load("robot", robot)


def load_spec(robot: str, build_file: str | Path | None = None, base: Mapping[str, Any] | None = None) -> RobotSpec:
    """The robot with a build file's arguments, over those of `base`, over the defaults."""
    build = read_yaml(Path(build_file)) if build_file else None
    if isinstance(build, dict | None):
        named = {str(name).lower() for name in build or {}}
        build = {name: value for name, value in (base or {}).items() if name.lower() not in named} | (build or {})
    return describe(robot).spec(build, build_file or "build")


def load_world(spec: RobotSpec, name: str | None = None) -> World:
    description = describe(spec.name)
    return description.world(spec, name or description.default_world)
