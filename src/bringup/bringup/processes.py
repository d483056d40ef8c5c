"""Which processes run: the one answer for `crawl up` and `ros2 launch`."""

import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from bringup import stock
from bringup.emulation.wiring import emulated_calibration
from bringup.settings import EMULATED, Settings
from bringup.teleop.keys import open_terminal
from bringup.trials.trial import RECORD, describe_trial
from crawlers_core import plugins
from crawlers_core.description import describe, load_spec, load_world
from crawlers_core.errors import InputError
from crawlers_core.files import make_new_folder, to_yaml, write_text
from crawlers_core.network import ros_environment
from crawlers_core.process import Process, python_node
from crawlers_core.spec import RobotSpec
from crawlers_core.state import blank_state
from crawlers_core.world import Scene
from hw_drivers.backend import load_calibration
from hw_drivers.buses import check_baud
from hw_drivers.midi.panel import read_panel
from rl_agents.catalogue import load_policy, robot_of, spec_to_drive
from rl_agents.own_terms import load_terms


def _sensors(settings: Settings, spec: RobotSpec) -> set[str]:
    """Those that the robot will really have. This also checks a hardware file."""
    if settings.simulated:
        if settings.backend == EMULATED:
            emulated_calibration(spec, settings.hardware, "port")
        return spec.sensors
    calibration = load_calibration(spec, settings.hardware)
    check_baud(calibration)
    return {"joints", *calibration.hardware.sensors.named()}


def _partners(settings: Settings, spec: RobotSpec, scratch: Path) -> list[Process]:
    """The nodes that must be listening before the robot's time starts."""
    namespace, nodes, full_speed = settings.namespace, [], 0.0
    sensors = _sensors(settings, spec)
    if settings.policy:
        if settings.terms:
            load_terms(Path(settings.terms))
        policy = load_policy(settings.policy, spec)
        if missing := sorted(set(policy.sensors) - sensors):
            needed = ", ".join(missing).replace("odom", "tracker")
            raise InputError(
                f"the policy {settings.policy} needs the sensors {needed}. Name them in {settings.hardware}."
            )
        full_speed = policy.full_speed
        driving = {
            "policy": settings.policy,
            "terms": settings.terms or "",
            "speed": settings.speed,
            "world": settings.world or "",
            "seed": settings.seed,
        }
        nodes.append(python_node("agent", "rl_agents.agent_node", namespace, **driving))
    if settings.teleop == "midi":
        read_panel(settings.panel).fitted(spec)
        nodes.append(
            python_node(
                "midi", "hw_drivers.midi.midi_node", namespace, full_speed=full_speed, panel=settings.panel or ""
            )
        )
    elif settings.teleop:
        if not (settings.policy or describe(spec.name).manual(spec, blank_state(spec)).actions):
            raise InputError(f"teleop steers {spec.name} through a policy. Add policy:=, such as a shipped one.")
        nodes.append(python_node("teleop", "bringup.teleop.teleop_node", namespace, full_speed=full_speed))
    if settings.record:
        nodes.append(
            python_node(
                "recorder",
                "bringup.trials.recorder_node",
                namespace,
                folder=settings.record,
                about=str(scratch / RECORD),
                use_clock=settings.simulated,
            )
        )
    return nodes


def _controls(settings: Settings) -> list[Process]:
    """Whatever publishes `joy`."""
    if settings.teleop == "keyboard":
        open_terminal().close()
        return [python_node("keyboard", "bringup.teleop.keyboard_node", settings.namespace)]
    if settings.teleop == "joy":
        if gamepad := stock.gamepad(settings.namespace):
            return [gamepad]
        print("ROS's joy package is not installed, so something else must publish `joy`.", file=sys.stderr)
    return []


def _backend_helpers(settings: Settings, spec: RobotSpec, scene: Scene, scratch: Path) -> list[Process]:
    """A backend may register processes of its own under `crawlers.helpers`, and then has its own viewer too."""
    if settings.backend in plugins.available("helper"):
        return plugins.load("helper", settings.backend)(spec, scene, scratch, settings.namespace, settings.gui)
    viewer = python_node(
        "viewer", "bringup.viewer_node", settings.namespace, world=settings.world or "", seed=settings.seed
    )
    return [replace(viewer, essential=False)] if settings.gui else []


def plan(settings: Settings, scratch: Path) -> list[Process]:
    """Check everything that can be checked, make the trial's folder, and list what to start.

    `scratch` is a folder that lasts as long as the launch. Processes are stopped in the order of the list.
    """
    if not find_spec("rclpy"):
        raise InputError("rclpy is not installed. Source a ROS 2 installation, or see docs/install.md.")
    if settings.policy:
        spec = spec_to_drive(settings.policy, settings.robot or robot_of(settings.policy), settings.build)
    else:
        spec = load_spec(settings.robot or "pirate", settings.build)
    write_text(build := scratch / "build.yaml", to_yaml(spec.build))
    scene = load_world(spec, settings.world)(settings.seed)
    partners = _partners(settings, spec, scratch)
    robot = python_node(
        "robot",
        "crawlers_core.robot_node",
        settings.namespace,
        robot=spec.name,
        build=str(build),
        backend=settings.backend,
        hardware=settings.hardware or "",
        world=settings.world or "",
        seed=settings.seed,
        armed=settings.armed,
        duration=settings.duration or 0.0,
        wait_for=" ".join(partner.name for partner in partners),
    )
    processes = [
        robot,
        *partners,
        *_controls(settings),
        *_backend_helpers(settings, spec, scene, scratch),
        *stock.display(spec, settings, scratch),
    ]
    if (settings.gui or settings.rviz) and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(
            "gui:=true and rviz:=true need a display, and DISPLAY is not set. Record, and use crawl report."
        )
    if settings.record:
        make_new_folder(Path(settings.record))
        write_text(scratch / RECORD, describe_trial(settings, spec, scene).model_dump_json() + "\n")
    shared = ros_environment(settings.network)
    return [replace(process, environment=shared | process.environment) for process in processes]
