"""Launch arguments, checked."""

import os
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from bringup.arguments import ARGUMENTS
from crawlers_core import plugins
from crawlers_core.errors import InputError
from crawlers_core.files import AnyCase, Model, validate
from crawlers_core.world import FIRST_TRAINING_SEED

REAL, EMULATED = "hardware", "emulated"
PATHS = "policy", "terms", "world", "build", "hardware", "panel", "record"
"""The arguments that may be paths."""


class Settings(Model):
    robot: Annotated[str | None, AnyCase]
    backend: Annotated[str, AnyCase]
    policy: str | None
    terms: str | None
    world: str | None
    build: str | None
    hardware: str | None
    teleop: Annotated[Literal["keyboard", "joy", "midi"] | None, AnyCase]
    panel: str | None
    record: str | None
    armed: bool
    speed: float = Field(ge=-1, le=1)
    network: Annotated[Literal["local", "lan"], AnyCase]
    duration: float | None = Field(gt=0, le=1e9)
    seed: int = Field(ge=0, lt=FIRST_TRAINING_SEED)
    namespace: str
    rviz: bool
    gui: bool

    @property
    def simulated(self) -> bool:
        return self.backend != REAL

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.hardware and self.backend not in (REAL, EMULATED):
            raise ValueError(f"hardware:= goes with backend:={REAL} or backend:={EMULATED}.")
        if self.terms and not self.policy:
            raise ValueError("terms:= goes with policy:=.")
        if self.panel and self.teleop != "midi":
            raise ValueError("panel:= goes with teleop:=midi.")
        return self

    @field_validator("backend")
    @classmethod
    def _known_backend(cls, backend: str) -> str:
        return plugins.find("backend", backend).name

    @field_validator("namespace", mode="before")
    @classmethod
    def _plain_namespace(cls, namespace: str | None) -> str:
        namespace = (namespace or "").strip("/")
        if (namespace and not re.fullmatch(r"[A-Za-z]\w*(/[A-Za-z]\w*)*", namespace, re.ASCII)) or len(namespace) > 80:
            raise ValueError("use up to 80 letters, digits and underscores, and start with a letter.")
        return namespace


def parse_settings(words: Sequence[str]) -> Settings:
    """From `name:=value` words."""
    given: dict[str, str] = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not separator:
            raise InputError(f"{word!r} is not a launch argument. Write name:=value, such as robot:=slar.")
        if name.lower() in given:
            raise InputError(f"the argument {name} is given twice. Keep one.")
        given[name.lower()] = value
    values: dict[str, str | None] = {name: default for name, (default, _) in ARGUMENTS.items()}
    values |= given
    for name, (default, _) in ARGUMENTS.items():
        if default in ("none", "auto") and str(values[name]).lower() in (default, ""):
            values[name] = None
    real = str(values["backend"]).strip().lower() == REAL
    values["armed"] = values["armed"] or str(not real)
    values["speed"] = values["speed"] or ("0" if real else "1")
    for name in PATHS:  # a shell does not expand a tilde after :=
        if path := values[name]:
            values[name] = os.path.expanduser(path)  # noqa: PTH111 (Path would drop a leading ./)
    return validate(Settings, values, "launch arguments")


def ros_domain() -> str:
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    if not re.fullmatch(r"[0-9]{1,3}", domain) or int(domain) > 232:
        raise InputError(f"ROS_DOMAIN_ID must be a number from 0 to 232, not {domain!r}.")
    return str(int(domain))
