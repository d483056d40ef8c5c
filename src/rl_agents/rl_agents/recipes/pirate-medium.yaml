# The medium observations (equation 3.2).
extends: pirate-minimal
observations: [joint_positions, joint_velocities, wheel_positions, joint_orientations, camera_pose, last_command]
