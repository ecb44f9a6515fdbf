"""Where keyplan keeps what users store."""

import os
from pathlib import Path


def default_data_dir() -> Path:
    return Path(os.environ.get("KEYPLAN_DATA_DIR") or Path.home() / ".keyplan")
