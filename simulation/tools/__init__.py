"""Hand tools for grasping: their generator, their pictures, and a gripper that lifts them."""
