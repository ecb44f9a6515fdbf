"""The HTTP client and the robot daemon. Nothing here imports torch."""
