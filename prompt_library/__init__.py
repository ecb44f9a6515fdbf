"""Worked examples for the VLM, and their retrieval."""
