"""Other physics that a table might have. A push is checked against them, and an episode picks the likeliest."""

from keyplan.dynamics.bodies import Physics

FACTORS = (
    {"tool_friction": 0.45, "mutual_friction": 0.4, "gyration": 0.85, "bend_length": 1.6},
    {"tool_friction": 1.8, "mutual_friction": 1.6, "gyration": 1.2, "bend_length": 1.6},
    {"tool_friction": 0.45, "mutual_friction": 1.6, "gyration": 1.2, "bend_length": 0.55},
    {"tool_friction": 1.8, "mutual_friction": 0.4, "gyration": 0.85, "bend_length": 0.55},
)


def scaled(physics: Physics, factors: dict[str, float]) -> Physics:
    return Physics(*(value * factors.get(name, 1.0) for name, value in zip(Physics._fields, physics, strict=True)))
