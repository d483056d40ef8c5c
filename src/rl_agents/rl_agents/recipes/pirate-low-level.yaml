# The second test of feasibility: three speeds for each joint and wheel. As in the first, nothing rolls.
extends: pirate-high-level
action:
  kind: mixed
  joints:
    J1: &three {one_of: [-2, 0, 2]}
    J2: *three
    J3: {one_of: [0]}
    J4: *three
    J5: *three
    J6: {one_of: [-0.6]}
    W1: *three
    W2: *three
    W3: *three
    W4: *three
    W5: *three
    W6: *three
