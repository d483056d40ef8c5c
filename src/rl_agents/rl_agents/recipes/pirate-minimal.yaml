# Grefte's flat policy: the minimal observations (equation 3.1), the actions of table 3.1 and the main reward.
# The learner's settings are ours, and were not searched; --set preset=thesis gives those of table 4.5.
robot: pirate
worlds: wide
robots: 64
steps: 1000000
episode: {seconds: 250, negative_reward: 30}  # 5,000 decisions

observations:
  - joint_positions
  - {name: wheel_positions, every: 5}
  - {name: joint_orientations, every: 5}
  - last_command

action:
  kind: mixed
  period: 0.05
  joints:
    J1: {velocity: [-3.14, 3.14]}
    J2: {velocity: [-3.14, 3.14]}
    J3: {position: [-1.57, 1.57]}
    J4: {velocity: [-3.14, 3.14]}
    J5: {velocity: [-3.14, 3.14]}
    J6: {position: [-1.57, 1.57]}
    W1: {one_of: [-4, 0, 4]}
    W2: {one_of: [-4, 0, 4]}
    W3: {one_of: [-4, 0, 4]}
    W4: {one_of: [-4, 0, 4]}
    W5: {one_of: [-4, 0, 4]}
    W6: {one_of: [-4, 0, 4]}

rewards:
  main: 1.0

learner:
  kind: ppo
  shared_layer: 128
  layers: [128, 128]
  rollout: 32
  minibatch: 512
  epochs: 3
  learning_rate: [6e-4, 5e-5]
  exploration: [0.5, 0.15]
  entropy: 0.005
  discount: 0.98
  gae_lambda: 0.9
