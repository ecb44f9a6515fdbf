"""Measuring known objects again in a new frame."""
