"""Deciding what kind of object each blob is."""
