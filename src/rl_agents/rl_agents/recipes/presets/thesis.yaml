# Table 4.5 of Grefte's thesis. Ten robots with a rollout of 100 make its batch of 1,000.
robots: 10
learner:
  kind: ppo
  learning_rate: 1e-5
  gae_lambda: 0.99
  rollout: 100
  minibatch: 300
  epochs: 30
  clip: 0.2
  entropy: 0.005
  learn_exploration: true
  exploration: 1.0
