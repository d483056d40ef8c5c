# slar-ppo for a robot with no IMU. It cannot know its heading, so it is only paid for its rate of turn.
robot: slar
worlds: [flat, flat, flat, rough, rough, slope]
robots: 256
steps: 4000000
episode: {seconds: 10}
cmd_vel: {flat_out: 0.25, standing: 0.02, seconds: 10}
randomise: {mass: [0.85, 1.2], friction: [0.7, 1.25], strength: [0.9, 1.1], delay: [0, 0.03], calibration: 2}

observations:
  - cmd_vel
  - gait_phase
  - last_command

action:
  kind: joints
  period: 0.04
  # The policy corrects this gait. CMA-ES found it on rough ground, among those that slar-waves can evolve.
  gait: [-0.142, -0.042, 0.955, -0.077, 0.651, 0.028, 0.189, -0.323, 0.227, -0.28,
         0.96, -0.267, -0.273, -0.15, -0.06, 0.503, 0.624, 0.143, 0.283]

rewards:
  upright: 1.0
  speed_error: -1.0
  turn_error: -1.0
  drift: -0.1
  crowding: -0.1
  failure: -10

learner:
  kind: ppo
  layers: [64, 64]
  rollout: 24
  minibatch: 1024
  epochs: 3
  learning_rate: [4e-4, 1e-5]
  exploration: [0.21, 0.05]
  discount: 0.95
  gae_lambda: 0.9
