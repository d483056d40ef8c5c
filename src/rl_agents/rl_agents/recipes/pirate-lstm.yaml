# The vision observations, with an LSTM before the fully connected layers.
extends: pirate-vision
learner: {lstm: 64}
