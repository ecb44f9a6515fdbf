"""Wire types, camera geometry and errors, on numpy, pydantic and Pillow alone."""
