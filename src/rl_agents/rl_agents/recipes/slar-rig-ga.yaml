# Löwe's genetic algorithm on his two-legged rig. benchmarks/tune_thesis.py chose what the thesis leaves open.
robot: slar
rig: true
worlds: [flat]
robots: 20
steps: 400000
episode: {seconds: 160}

observations: [{name: beat, length: 10}]
action: {kind: grid, period: 0.4, start: 14}
rewards: {progress: 1.0}

learner:
  kind: ga
  mutation: 0.2
  selection: 1
