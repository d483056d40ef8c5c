"""The launch arguments. This imports the standard library alone, so that `ros2 launch`'s own Python can load it."""

ARGUMENTS = {
    # name: (default, description)
    "robot": ("auto", "pirate or slar; auto is the policy's robot, or else pirate"),
    "backend": (
        "mujoco",
        "What moves: mujoco, gazebo, hardware, or emulated (the hardware drivers on emulated servos)",
    ),
    "policy": ("none", "A shipped policy's name, a run's or a bundle's folder, or none"),
    "terms": ("none", "Your own Python file of observation terms, for a policy that was trained with it"),
    "world": ("auto", "PIRATE: static, wide, sharp (auto), tight or a course file. SLAR: flat (auto), rough or slope"),
    "build": ("none", "Your own robot, as a YAML file of xacro arguments: lengths, masses, servo model"),
    "hardware": ("none", "The robot's wiring and calibration, as a YAML file; for emulated, also a bus's kind"),
    "teleop": ("none", "none, keyboard (this terminal), joy (a gamepad) or midi (a panel)"),
    "panel": ("none", "For teleop:=midi, a YAML map of any panel; none is a Korg nanoKONTROL2"),
    "record": ("none", "A new folder for the trial, which is a rosbag2 folder (MCAP)"),
    "armed": ("auto", "Whether the robot obeys commands from the start; auto is true, but false on hardware"),
    "speed": (
        "auto",
        "The share of full speed, -1 to 1, until a cmd_vel comes; auto is 1, but 0 on hardware",
    ),
    "network": ("local", "local (loopback only) or lan (other machines see and command the robot)"),
    "duration": ("none", "Seconds of robot time after which everything stops cleanly"),
    "seed": ("0", "Draws the scene from the world"),
    "namespace": ("none", "Where the robot's topics and services go; /clock and /tf move into it"),
    "rviz": ("false", "Whether to open rviz2"),
    "gui": ("false", "Whether to open the simulator's own viewer"),
}
