"""Call a plugin's method, whether it is `def` or `async def`."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")

# Threads start on demand, so the run's concurrency bounds them; asyncio's own pool is too small.
_THREADS = ThreadPoolExecutor(max_workers=1024, thread_name_prefix="skill-lens")


async def call(method: Callable[..., Result | Awaitable[Result]], *args: Any) -> Result:
    """Call a plugin's method. A `def` runs in a thread, so that it holds up no other case."""
    with plugin_failures():
        return await _call(method, *args)


@contextmanager
def plugin_failures() -> Iterator[None]:
    """Make ordinary errors of a plugin's exits and cancellations, which would end the whole run."""
    try:
        yield
    except SystemExit as exit:
        raise RuntimeError(f"it tried to exit with {exit.code!r}") from None
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task is None or task.cancelling():
            raise
        raise RuntimeError("it raised CancelledError") from None


async def _call(method: Callable[..., Result | Awaitable[Result]], *args: Any) -> Result:
    result: Any
    if inspect.iscoroutinefunction(method):
        result = method(*args)
    else:
        context = contextvars.copy_context()
        loop = asyncio.get_running_loop()
        result = await loop.run_in_executor(_THREADS, context.run, method, *args)
    value: Result = await result if inspect.isawaitable(result) else result
    return value
