"""The planner and its models alone, on the simulator's true state with noise in place of a camera."""
