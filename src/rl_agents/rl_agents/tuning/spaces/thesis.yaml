# Table 4.4 of the PIRATE thesis, for a PPO recipe.
samples: 2
set: {robots: 10, learner.epochs: 30}

searches:
  - vary:
      learner.learning_rate: [1e-4, 1e-5, 1e-6]
    halvings: 0 # the thesis uses Hyperband in its larger searches only
  - vary:
      learner.clip: [0.1, 0.2]
      learner.gae_lambda: [0.99, 0.95]
      learner.entropy: [0.005, 0.01]
  - vary:
      learner.rollout: [50, 100, 200] # with 10 robots, train batches of 500, 1000 and 2000
      learner.minibatch: [300, 100]
