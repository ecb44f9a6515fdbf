"""Runs stored plans and steps through the pipeline, off the event loop."""
