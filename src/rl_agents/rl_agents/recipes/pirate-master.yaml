# Grefte's hierarchy: three sub-policies that are trained apart, and then a master over them.
extends: pirate-vision
worlds: sharp

action:
  kind: hierarchy
  period: 0.05
  turn: 30
  joints:
    J1: &speed {velocity: [-3.14, 3.14]}
    J2: *speed
    J3: {position: [-1.57, 1.57]}
    J4: *speed
    J5: *speed
    J6: {position: [-1.57, 1.57]}
    W1: &wheel {one_of: [-4, 0, 4]}
    W2: *wheel
    W3: *wheel
    W4: *wheel
    W5: *wheel
    W6: *wheel
  sub_policies:
    # All clamp in one direction, or a change of turns would drop the robot.
    clamp-drive: {J1: &clamp {velocity: [0, 3.14]}, J5: *clamp}
    # Table 3.2, and its mirror image.
    enter-turn: {J1: *clamp, J2: &angle {position: [-2.35, 2.35]}, J4: *angle, J5: *angle, W4: &still {one_of: [0]}, W5: *still, W6: *still}
    outward-turn: {J5: *clamp, J4: *angle, J2: *angle, J1: *angle, W3: *still, W2: *still, W1: *still}

hierarchy:
  trained: apart
  # A clamp's reward is below 0, so `upright` makes up for it: falling must never pay.
  roles:
    clamp-drive:
      place: straight
      world: straight
      rewards: {main: 1, clamp_front: 5, clamp_rear: 5, depth: 2, upright: 1.6}
    enter-turn:
      place: entering
      world: entry
      rewards: {main: 1, clamp_rear: 5, upright: 0.9}
    outward-turn:
      place: leaving
      after: enter-turn
      rewards: {main: 1, clamp_front: 5, depth: 2, upright: 0.8}
  master_share: 0.4
  master:
    kind: ppo
    shared_layer: 128
    image_features: 20
    rollout: 4
    minibatch: 128
    epochs: 6
    learning_rate: [6e-4, 1e-4]
    entropy: 0.01
    discount: 0.8
    gae_lambda: 0.8
