# Löwe's Q-learning on his two-legged rig. benchmarks/tune_thesis.py chose what the thesis leaves open.
robot: slar
rig: true
worlds: [flat]
robots: 1
steps: 4000
episode: {seconds: 160}

observations: [cell]
action: {kind: grid, period: 0.4, start: 14}
rewards: {late_progress: 1.0}

learner:
  kind: qtable
  learning_rate: 0.1
  exploration: 0.8
  discount: 0.8
  test_runs: true
