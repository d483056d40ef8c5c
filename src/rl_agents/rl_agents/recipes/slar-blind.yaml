# slar-ppo for a robot with no IMU. It cannot know its heading, so it is only paid for its rate of turn.
extends: slar-ppo
steps: 4000000
cmd_vel: {flat_out: 0.25}
observations: [cmd_vel, gait_phase, last_command]
rewards: {turn_error: -1.0, heading_error: null}
learner: {layers: [64, 64]}
