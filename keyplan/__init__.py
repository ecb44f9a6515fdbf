"""Open-vocabulary push planning for tabletop robots."""
