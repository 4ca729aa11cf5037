"""How many products fit in the memory that this process may still use."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The rest is for the harness, and for what agents start.
_SHARE = 0.75
_WHEN_UNKNOWN = 4 * 2**30


def how_many_fit(megabytes_each: int, root: Path = Path("/")) -> int:
    """Return how many processes of this size can run at once, which is at least one."""
    free = min([_free_on_machine(root), *_free_in_cgroups(root)])
    return max(1, int(free * _SHARE) // (megabytes_each * 10**6))


def _free_on_machine(root: Path) -> int:
    with suppress(OSError):
        if found := re.search(r"MemAvailable:\s*(\d+)", (root / "proc/meminfo").read_text()):
            return int(found[1]) * 1024
    with suppress(AttributeError, ValueError):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    return _WHEN_UNKNOWN


def _free_in_cgroups(root: Path) -> Iterator[int]:
    """Yield the free bytes under the limit of this process's cgroup and of each above it."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers in ("", "memory"):
                group = Path(path.lstrip("/"))
                for level in (group, *group.parents):
                    yield from _free_in(root / "sys/fs/cgroup" / controllers / level)


def _free_in(group: Path) -> Iterator[int]:
    """Yield the free bytes in one cgroup, if it has a limit.

    Page cache is given back on demand, so only anonymous and shared memory count as used.
    """
    for name in ("memory.max", "memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limit, stat = int((group / name).read_text()), (group / "memory.stat").read_text()
            used = re.findall(r"^(?:anon|shmem|total_rss) (\d+)$", stat, re.M)
            yield limit - sum(map(int, used))
