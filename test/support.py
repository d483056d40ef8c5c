"""Helpers that several test files share."""

import ipaddress
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

import mujoco
import numpy as np
import psutil
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from crawlers_core import messages, topics
from crawlers_core.node import CrawlerNode
from crawlers_core.process import ros_arguments
from hw_drivers.config import read_hardware
from pirate_description.course import Course
from pirate_description.pipe import Pipe

CRAWL = [sys.executable, "-m", "bringup"]
PATIENCE = 90
"""Seconds before a wait is a failure. No test depends on being fast."""


def crawl(*words, cwd=None):
    return subprocess.run([*CRAWL, *map(str, words)], capture_output=True, text=True, cwd=cwd, timeout=600)


def assert_refused(result, *phrases):
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    assert result.stderr.lower().count("error:") == 1, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr


def write_own_recipe(folder):
    """walk.yaml, with a reward from a file of its own."""
    terms = "from rl_agents.rewards import reward\n\n@reward\ndef ahead(outcome):\n    return outcome.speed\n"
    (folder / "terms.py").write_text(terms)
    (folder / "walk.yaml").write_text("extends: slar-qtable\nterms: terms.py\nrewards: {progress: null, ahead: 10}")


def make_pipe(*segments, **settings):
    """A number is a straight, and a tuple is a bend's angle, radius and direction. A dict is as in a file."""
    described = [
        {"bend": dict(zip(("angle", "radius", "direction"), s, strict=True))}
        if isinstance(s, tuple)
        else s
        if isinstance(s, dict)
        else {"straight": s}
        for s in segments
    ]
    return Pipe(Course.model_validate({"diameter": 0.1, "segments": described, **settings}))


def start(backend, *scenes):
    return backend.reset(np.arange(len(scenes)), scenes)


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if running(process)]


def hosts_of(processes):
    """The addresses at both ends of their sockets."""
    ends = [end for process in alive(processes) for s in process.net_connections() for end in (s.laddr, s.raddr) if end]
    assert ends
    return {ipaddress.ip_address(end.ip.removeprefix("::ffff:")) for end in ends}


def emulating(robot, folder, *words):
    process = subprocess.Popen(
        [*CRAWL, "emulate", robot, "--out", "robot.yaml", *words],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    port = process.stdout.readline().strip()
    assert read_hardware(folder / "robot.yaml").bus.port == port
    return process


class Launch:
    def __init__(self, words, cwd, command=(*CRAWL, "up"), stdin=subprocess.DEVNULL):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (closed on exit)
        self.process = subprocess.Popen([*command, *words], cwd=cwd, stdin=stdin, stdout=self._log, stderr=self._log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(PATIENCE)
        print(self.output())
        self._log.close()

    def output(self):
        with open(f"/proc/self/fd/{self._log.fileno()}") as log:  # noqa: PTH123 (a file position of its own)
            return log.read()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


class Probe(CrawlerNode):
    """A user's own node."""

    def __init__(self, namespace):
        super().__init__("probe", namespace=f"/{namespace}")
        self.heard = defaultdict(list)
        self.out = {}

    def hear(self, *wanted):
        for topic in wanted:
            self.listen(topic, self.heard[topic].append, depth=200)
        return self

    def speak(self, *wanted):
        self.out |= {topic: self.publish_on(topic) for topic in wanted}
        self.until(lambda: all(out.get_subscription_count() for out in self.out.values()), "a subscriber")
        return self

    def until(self, condition, what, each=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            each()
            self.serve_until(time.monotonic() + 0.02)

    def latest(self, topic):
        self.until(lambda: self.heard[topic], topic.name)
        return self.heard[topic][-1]

    def robot_time(self):
        return messages.time_of(self.latest(topics.JOINT_STATES)) / messages.SECOND

    def run_for(self, seconds, sending=None):
        """Let robot time pass, publishing each of `sending`'s messages on its topic all the while."""

        def send():
            for topic, message in (sending or {}).items():
                self.out[topic].publish(message)

        self.serve_until(time.monotonic() + 0.1)  # what is queued is older than now
        end = self.robot_time() + seconds
        self.until(lambda: self.robot_time() >= end, "robot time", send)

    def state(self, spec):
        sensors = {name: topic for name, topic in topics.BY_SENSOR.items() if topic in self.heard}
        return messages.to_state(spec, {name: self.latest(topic) for name, topic in sensors.items()})

    def call(self, service, data=None):
        kind = Trigger if data is None else SetBool
        client = self.create_client(kind, service)
        self.until(client.service_is_ready, service)
        answer = client.call_async(kind.Request() if data is None else kind.Request(data=data))
        self.until(answer.done, f"{service}'s answer")
        return answer.result()

    def statuses(self, node):
        name = f"{self.get_namespace().rstrip('/')}/{node}"
        return [s.message for array in self.heard[topics.DIAGNOSTICS] for s in array.status if s.name == name]


AGENT = (sys.executable, "-m", "rl_agents.agent_node")


class Robot:
    """A test in the part of the robot node."""

    def __init__(self, probe, spec, sensors):
        self.probe, self.spec, self.sensors, self.time = probe, spec, sensors, 0
        probe.hear(topics.JOINT_COMMANDS, topics.DIAGNOSTICS)
        probe.speak(topics.ROBOT_DESCRIPTION).out[topics.ROBOT_DESCRIPTION].publish(String(data=spec.urdf))
        probe.speak(topics.CONTROL, *(topics.BY_SENSOR[name] for name in sensors))
        probe.out[topics.CONTROL].publish(String(data="policy"))
        self.settle(0.5)

    def settle(self, seconds=0.02):
        self.probe.serve_until(time.monotonic() + seconds)

    def send(self, state, seconds, sensors=None):
        """Publish a state `seconds` after the last, with the joints in another order."""
        self.time += round(seconds * messages.SECOND)
        for name in sensors or self.sensors:
            message = messages.BY_SENSOR[name](self.spec, state, self.time)
            if name == "joints":
                self.settle()
                for field in ("name", "position", "velocity", "effort"):
                    setattr(message, field, list(getattr(message, field))[::-1])
            self.probe.out[topics.BY_SENSOR[name]].publish(message)

    def answer(self):
        heard = self.probe.heard[topics.JOINT_COMMANDS]
        self.probe.until(lambda: heard and messages.time_of(heard[-1]) == self.time, "a command")
        return np.where(self.spec.by_position, heard[-1].position, heard[-1].velocity)


def agent(policy, tmp_path):
    return Launch(ros_arguments("", {"policy": str(policy), "speed": 1.0}), tmp_path, AGENT)


def ray_caster(vertices, triangles):
    world = mujoco.MjSpec()
    world.add_mesh(
        name="surface",
        uservert=vertices.ravel(),
        userface=triangles.ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
    world.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="surface", contype=0, conaffinity=0)
    model = world.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return lambda point, direction: mujoco.mj_ray(model, data, point, direction, None, True, -1, None)
