"""From a scene and an instruction to pushes. Planners return data and move nothing."""
