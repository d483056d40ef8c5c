# The hierarchy, with an LSTM in the master that is unrolled over 15 turns.
extends: pirate-master
hierarchy:
  master: {lstm: 64, rollout: 15, minibatch: 120, epochs: 10}
