# The first test of feasibility: the eight actions of table 4.3, through one bend into a riser.
extends: pirate-minimal
worlds: riser
steps: 100000
action: {kind: high_level, wheel_speed: 2}
