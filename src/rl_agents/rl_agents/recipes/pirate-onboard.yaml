robot: pirate
worlds: [plant, drill, drill, tight, wide, tees, tees, tees, tees, tees, tees, tees, tees, tees, tees, tees]
robots: 512
steps: 18000000
episode: {seconds: 90, patience: 3.5, retries: 0.5}
randomise: perturb
cmd_vel: {seconds: 45, back_seconds: 14}

observations:
  - joint_positions
  - joint_velocities
  - joint_efforts
  - gravity
  - angular_velocity
  - {name: nearness, size: 8}
  - arm
  - trail
  - backwards
  - last_command
  - {name: joint_positions, smooth: 2.0}
  - {name: joint_velocities, smooth: 1.0}
  - {name: joint_efforts, smooth: 0.5}
  - {name: angular_velocity, smooth: 1.5}
  - {name: nearness, smooth: 1.0}
  - {name: nearness, ago: 0.6}
  - {name: nearness, ago: 1.5}
  - {name: nearness, ago: 3.0}
  - {name: last_command, smooth: 1.0}
  - {name: joint_positions, ago: 0.4}
  - {name: joint_positions, ago: 1.0}
  - {name: joint_positions, ago: 2.2}
  - {name: clock, decisions: 10}

action: {kind: zigzag}

rewards:
  driven_progress: 1.0
  failure: -50.0
  command_change: -0.3
  folded: -0.5

learner:
  kind: ppo
  layers: [192, 128, 128]
  imitation: [0.12, 0.7]
  rollout: 32
  minibatch: 2048
  epochs: 2
  optimiser: muon
  learning_rate: [2.5e-4, 1e-5]
  exploration: [0.12, 0.05]
  persistence: 0.7
  discount: 0.99
  gae_lambda: 0.93
