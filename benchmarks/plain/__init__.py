"""The plain stack: a Gymnasium environment for each robot, on MuJoCo's geoms and renderer, under Stable-Baselines3.

It borrows the robots, their servos, the solver's settings and the courses, so that both stacks solve one problem.
"""
