"""How well and how fast objects are found and tracked."""
