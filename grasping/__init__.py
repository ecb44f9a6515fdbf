"""Task-specific grasping: which tool to take, and where."""
