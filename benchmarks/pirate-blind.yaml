# pirate-onboard with no camera among its observations. Its rule for an open end still looks.
extends: pirate-onboard
observations:
  - joint_positions
  - joint_velocities
  - joint_efforts
  - gravity
  - angular_velocity
  - arm
  - trail
  - backwards
  - last_command
  - {name: joint_positions, smooth: 2.0}
  - {name: joint_velocities, smooth: 1.0}
  - {name: joint_efforts, smooth: 0.5}
  - {name: angular_velocity, smooth: 1.5}
  - {name: last_command, smooth: 1.0}
  - {name: joint_positions, ago: 0.4}
  - {name: joint_positions, ago: 1.0}
  - {name: joint_positions, ago: 2.2}
  - {name: clock, decisions: 10}
