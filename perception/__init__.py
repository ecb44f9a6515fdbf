"""From a frame to objects, keypoints and particles, and from one frame to the next."""
