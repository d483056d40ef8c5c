# A quick recipe for trying ideas: sharp bends only, on its own sensors. PPO learns what to add to clamping and driving.
robot: pirate
worlds: [sharp, drill, drill]
robots: 256
steps: 6000000
episode: {seconds: 90, patience: 10}

observations:
  - {name: joint_positions, noise: 0.01}
  - {name: joint_velocities, noise: 0.15}
  - {name: joint_efforts, noise: 0.015}
  - {name: gravity, noise: 0.02}
  - {name: angular_velocity, noise: 0.05}
  - {name: depth, size: 4, noise: 0.03}
  - last_command
  - {name: joint_velocities, noise: 0.15, smooth: 1.0}
  - {name: angular_velocity, noise: 0.05, smooth: 1.0}
  - {name: clock, decisions: 20}

action:
  kind: joints
  period: 0.1
  offset: {J1: 1, J5: 1, J6: -0.4, W1: 1, W2: -1, W3: 1, W4: 1, W5: -1, W6: 1}
  scale: 2

rewards:
  driven_progress: 1.0
  failure: -80.0
  command_change: -0.3

learner:
  kind: ppo
  layers: [128, 128]
  rollout: 32
  minibatch: 1024
  epochs: 4
  learning_rate: [5e-4, 3e-5]
  exploration: [0.3, 0.06]
  discount: 0.99
  gae_lambda: 0.93
