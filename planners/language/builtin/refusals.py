"""The ways in which the built-in interpreter declines."""

from keyplan.core.errors import PlanError

NO_GOAL = "it does not say where or how things should end up"
VLM_HINT = "Reword it, or turn on a VLM by setting KEYPLAN_VLM_MODEL, OPENAI_BASE_URL and OPENAI_API_KEY."


class Misreading(Exception):
    """This reading of a clause makes no goal; another may. The message, if any, says why."""


class Unclear(Exception):
    """The reading is sound, but the scene does not settle what it means."""


def not_understood(clause: str, reason: str = "") -> PlanError:
    because = f": {reason}" if reason else ""
    return PlanError("not_understood", f'The built-in interpreter cannot act on "{clause[:200]}"{because}. {VLM_HINT}')
