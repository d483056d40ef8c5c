# Learn to walk in two minutes of one robot's time: the recipe for crawl train --backend hardware.
robot: slar
worlds: [flat]
robots: 1
steps: 300
episode: {seconds: 40}

observations: [cell]
action: {kind: grid, period: 0.4}
rewards: {progress: 1.0}

learner:
  kind: model
  discount: 0.95
  curiosity: 0.3
