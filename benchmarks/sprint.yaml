# SLAR learns to run from nothing. The shipped slar-ppo starts from a gait that is already faster than the tripod.
robot: slar
worlds: [flat]
robots: 256
steps: 2000000
episode: {seconds: 10}
observations: [last_command, gravity, angular_velocity, {name: clock, decisions: 10}, heading_error]
action: {kind: joints, period: 0.04}
rewards: {progress: 0.1, failure: -10}
learner:
  kind: ppo
  layers: [64, 64]
  rollout: 16
  minibatch: 1024
  epochs: 3
  learning_rate: [1e-3, 1e-4]
  exploration: [0.4, 0.15]
  discount: 0.95
  gae_lambda: 0.9
