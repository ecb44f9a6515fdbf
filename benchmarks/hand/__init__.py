"""The benchmark of dexterous grasps under prohibitions."""
