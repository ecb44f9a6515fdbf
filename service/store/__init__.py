"""Plans, episodes, their pictures and the robots, in SQLite or PostgreSQL."""
