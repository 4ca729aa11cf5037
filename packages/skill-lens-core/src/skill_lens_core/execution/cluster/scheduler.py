"""Reach a Dask scheduler, or start one here."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from importlib import import_module
from typing import Any

from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.errors import UserError

LOCAL = "local"
_CONNECT_SECONDS = 10
_MOST_LOCAL_WORKERS = 8
PATIENCE_SECONDS = 60.0
MANAGED_PATIENCE_SECONDS = 900.0
# Ctrl-C reaches the whole process group, and the client must be the one to stop the work.
_IGNORE_INTERRUPTS = """\
import signal, sys
signal.signal(signal.SIGINT, lambda *_: None)
if sys.platform != "win32":
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
"""


async def connect(address: str, cleanup: AsyncExitStack) -> Any:
    """Return a Dask client. Raises UserError if there is no Dask, or no scheduler."""
    try:
        import distributed
    except ImportError:
        fix = "reinstall skill-lens with its [cluster] extra"
        raise UserError(f"--cluster needs Dask, which is not installed; {fix}") from None
    dask: Any = distributed
    try:
        target = await _local(dask, cleanup) if address == LOCAL else address
        client = dask.Client(
            target, asynchronous=True, set_as_default=False, timeout=_CONNECT_SECONDS
        )
        await client
    except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise UserError(f"--cluster {address}: no Dask scheduler was reached: {error}") from None
    cleanup.push_async_callback(client.close)
    return client


async def patience_seconds(client: Any) -> float:
    """How long a run waits while the cluster has no fit worker."""
    configured = import_module("dask.config").get("distributed.scheduler.no-workers-timeout")
    if configured:
        return float(import_module("dask.utils").parse_timedelta(configured))
    # Dask does not tell a client whether a cluster adapts, only whether it has a manager. A
    # manager may have to wait for a batch queue, or for a machine to boot.
    is_ours = client.cluster is not None
    if not is_ours and await client.get_metadata("cluster-manager-info", default=None):
        return MANAGED_PATIENCE_SECONDS
    return PATIENCE_SECONDS


async def _local(dask: Any, cleanup: AsyncExitStack) -> Any:
    scratch = str(cleanup.enter_context(ScratchDirectory()))
    config = {"temporary-directory": scratch, "distributed.scheduler.allowed-failures": 2}
    cleanup.enter_context(import_module("dask.config").set(config))
    cluster = dask.LocalCluster(
        n_workers=min(os.cpu_count() or 1, _MOST_LOCAL_WORKERS),
        threads_per_worker=1,
        host="127.0.0.1",
        # Throwaway certificates, or any user of this machine could run code with our keys.
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        memory_limit=0,
        preload=[_IGNORE_INTERRUPTS],
        silence_logs=logging.CRITICAL,
        asynchronous=True,
    )
    with _interrupts_blocked():
        starting = asyncio.create_task(cleanup.enter_async_context(cluster))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            # Dask cannot close a cluster that has half started.
            await asyncio.gather(starting, return_exceptions=True)
            raise


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Block Ctrl-C in this thread. A worker inherits the block, and lifts it in its preload."""
    if sys.platform == "win32":
        yield
        return
    # The first process to be spawned would start the tracker, which lifts the block.
    import_module("multiprocessing.resource_tracker").ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
