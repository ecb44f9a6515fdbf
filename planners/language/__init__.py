"""From words to a goal: the goal language, and the interpreters that write it."""
