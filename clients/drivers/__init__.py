"""Drivers for cameras and arms. Each imports its vendor's package only when it connects."""
