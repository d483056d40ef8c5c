# The medium observations and a 64 × 64 depth image, which two convolutions bring down to 20 features.
extends: pirate-medium
build: {depth_pixels: 64}
observations: [..., {name: depth, size: 64}]
learner: {image_features: 20}
