# The hierarchy, tuned for this robot. Each sub-policy learns in its own place, from where the last one left the robot.
extends: pirate-master
build: {depth_pixels: 8}
worlds: [sharp, drill]
robots: 128
steps: 12000000
episode: {seconds: 90, patience: 8, negative_reward: null}

# Poses in odom say little in a pipe that is never the same twice. Only the master's last reward needs them.
observations:
  - {name: joint_positions, noise: 0.01}
  - {name: joint_velocities, noise: 0.15}
  - {name: joint_efforts, noise: 0.015}
  - {name: gravity, noise: 0.02}
  - {name: angular_velocity, noise: 0.05}
  - {name: depth, size: 4, noise: 0.03}
  - last_command
  - {name: joint_velocities, noise: 0.15, smooth: 1.0}
  - {name: angular_velocity, noise: 0.05, smooth: 1.5}
  - {name: clock, decisions: 30}

action:
  stuck: 0.1
  sub_policies:
    enter-turn: {J2: &angle {position: [-1.7, 1.7]}, J4: *angle, J5: *angle}
    outward-turn: {J4: *angle, J2: *angle, J1: *angle}

rewards: {main: null, driven_progress: 1, failure: -150}

learner:
  shared_layer: null
  image_features: null
  rollout: 64
  minibatch: 1024
  epochs: 3
  learning_rate: [5e-4, 3e-5]
  exploration: [0.42, 0.08]
  entropy: 0.002
  discount: 0.99
  gae_lambda: 0.93

hierarchy:
  trained: relay
  slips: 0.1
  # Falls come as one clamp hands over to the other, above a drop. They are too rare to learn from, and `loose` is not.
  roles:
    clamp-drive: {rewards: {main: null, driven_progress: 1, loose: -1, failure: -150, command_change: -0.3}}
    enter-turn: {rewards: {main: null, driven_progress: 1, loose: -1, failure: -150, command_change: -0.3}}
    outward-turn: {rewards: {main: null, driven_progress: 1, loose: -1, failure: -150, command_change: -0.3}}
  master_share: 0.25
  guidance: 0.5
  master: {shared_layer: null, image_features: null, rollout: 4, learning_rate: [1e-3, 5e-5], entropy: 0.005, discount: 0.85}
