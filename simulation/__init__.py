"""Simulated tabletops: physics, rendering and a robot behind the daemon's interfaces."""
