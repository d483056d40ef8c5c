"""SLAR, a cheap hexapod with twelve hobby servos, and the ground that it walks on."""

from pathlib import Path

from crawlers_core.description import IMPERFECTIONS, Description, between, one_of
from slar_description.legs import reckon
from slar_description.terrain import terrain_world


def _poses(joint: str) -> tuple[str, str]:
    if joint.endswith("knee"):
        return "the shin straight down", "the foot outward"
    return "the leg square to the body", "the leg forward"


SLAR = Description(
    xacro=Path(__file__).parent / "urdf" / "slar.urdf.xacro",
    arguments={
        "body_length": between(0.1, 0.6, "metres"),
        "body_width": between(0.05, 0.4, "metres"),
        "upper_leg_length": between(0.02, 0.2, "metres"),
        "shin_length": between(0.04, 0.3, "metres"),
        "body_mass": between(0.02, 5, "kilograms"),
        "upper_leg_mass": between(0.001, 0.5, "kilograms"),
        "shin_mass": between(0.001, 0.5, "kilograms"),
        "servo": one_of("MG996R", "MG90S", "AX-12A", "XL430-W250"),
        **IMPERFECTIONS,
    },
    world=terrain_world,
    default_world="flat",
    rig=Path(__file__).parent / "urdf" / "rig.urdf.xacro",
    poses=_poses,
    reckon=reckon,
    rviz=Path(__file__).parent / "rviz" / "slar.rviz",
)
