"""Measures the interpreters, and makes the shipped examples."""
