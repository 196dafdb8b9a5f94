"""Makes glibc give freed memory back to the system. With another C library, it does nothing.

glibc keeps a heap for each of many threads, and lets each keep more the larger the blocks that it
has seen freed. Every restore of history opens a Kafka client with new threads, and frees large
blocks, so a worker would grow with each rebalance.
"""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "gnu_get_libc_version")

# These are the numbers of mallopt's settings.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8

_MOST_HEAPS = 2
# A fetch fits in this, so its memory is used again and not asked of the system each time.
_LARGEST_KEPT_BYTES = 4_000_000


def limit_what_is_kept() -> None:
    """Call it before any Kafka client is made."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, _MOST_HEAPS)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BYTES)


def give_back_freed_memory() -> None:
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
