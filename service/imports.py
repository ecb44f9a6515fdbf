"""The heavy modules load after the server has begun to answer, in whichever thread first needs them."""

import threading

importing = threading.Lock()
"""Held round each such import: two threads that enter one large package at once can each see it half made."""
