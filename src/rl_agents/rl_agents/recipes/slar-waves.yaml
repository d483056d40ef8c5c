# The GA evolves a continuous gait, a sine wave for each servo. It is the policy for a robot with no IMU.
robot: slar
worlds: [flat, rough]
robots: 32
steps: 240000
episode: {seconds: 5}

observations: [{name: beat, length: 1}]
action: {kind: waves, period: 0.2}
rewards: {progress: 1.0, crowding: -1.0}

learner:
  kind: ga
  mutation: 0.4
  nudge: [0.3, 0.01]
  selection: 16
