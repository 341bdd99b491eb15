"""Refusing work that cannot fit in memory, before it starts."""

from pathlib import Path

import psutil
from rich.filesize import decimal

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Asking the system costs more than a request this small.
_ALWAYS_FITS = 16 << 20


def available_memory() -> int:
    """The bytes that this process can still take, within its container's and its own limits."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for path in map(Path, _CGROUP_LIMITS):
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            room.append(int(limit) - (used.rss - used.shared))
    if hasattr(process, "rlimit") and (space := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(space - used.vms)
    return max(0, min(room))


def require_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Raise a MemoryError that names `what`, its size and `remedy`, if it cannot fit."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(
            f"{what} would take {format_bytes(n_bytes)} of memory, "
            f"but {format_bytes(available)} is free; {remedy}"
        )


def format_bytes(n_bytes: int) -> str:
    return decimal(n_bytes)
