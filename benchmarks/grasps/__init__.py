"""`keyplan bench grasps`."""
