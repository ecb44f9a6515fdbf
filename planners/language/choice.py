"""Whether instructions go to a VLM. It imports nothing heavy, so any planner can ask."""

import os


def vlm_is_on() -> bool:
    """Only KEYPLAN_VLM_MODEL turns it on, and never a key alone."""
    return bool(os.environ.get("KEYPLAN_VLM_MODEL", "").strip())
