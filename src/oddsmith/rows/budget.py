"""How much memory a fit may use, when the user does not say."""

from contextlib import suppress
from pathlib import Path

# Each version of Linux's control groups: its folder, and its names for the limit, the use, and the
# part of that use which is only cached files.
_CONTROL_GROUPS = [
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
]


def available_memory(root: Path = Path("/")) -> int:
    """The bytes that the machine has to spare, or fewer under a container's or a job's limit."""
    import psutil

    room, listing = [psutil.virtual_memory().available], root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        own = Path(line.split(":", 2)[2].lstrip("/"))
        for group in own, *own.parents:
            for mount, *names in _CONTROL_GROUPS:
                # Most of these folders do not exist, or give their limit as "max".
                with suppress(OSError, ValueError):
                    room.append(_room_in(root / "sys/fs/cgroup" / mount / group, *names))
    return min(room)


def _room_in(folder: Path, limit: str, used: str, cached: str) -> int:
    figures = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
    spare = int((folder / limit).read_text()) - int((folder / used).read_text())
    return spare + int(figures.get(cached, 0))
