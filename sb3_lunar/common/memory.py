"""Handing freed memory back to the system.

Box2D leaks a few small blocks in each episode. Before glibc 2.38, each can pin a hole that a tensor has just left and
that is a few bytes too small for the next one, so a lander's run can grow by a megabyte per episode.
"""

import ctypes
import sys
import time

SECONDS_BETWEEN_TRIMS = 2

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_last_trim = time.monotonic()


def trim_now_and_then() -> None:
    global _last_trim
    if _malloc_trim and time.monotonic() - _last_trim > SECONDS_BETWEEN_TRIMS:
        _malloc_trim(ctypes.c_size_t(0))
        _last_trim = time.monotonic()
