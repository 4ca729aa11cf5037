"""Run a program under `supervisor.py`, which forwards its ports and leaves no process behind."""

import asyncio
import math
import os
import re
import shutil
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skill_lens_core.environment.confinement import Sandbox
from skill_lens_core.environment.policy import Policy
from skill_lens_core.environment.process import ProcessResult, StopSignal, run_process
from skill_lens_core.environment.usage import bytes_used, processes_beside, use_more_memory_than

_SUPERVISOR = str(Path(__file__).resolve().with_name("supervisor.py"))
_INTERPRETER = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
BARE_PYTHON = (_INTERPRETER, "-I", "-S")
"""Starts in any sandbox that `run_supervised` makes, with the standard library alone."""

SUPERVISOR_PATHS = (
    _SUPERVISOR,
    _INTERPRETER,
    *(os.path.realpath(f"{sys.base_prefix}/{name}") for name in ("lib", sys.platlibdir)),
    *([os.path.realpath(sys.base_prefix)] if ".framework" in sys.base_prefix else []),
)
_DISK_CHECK_SECONDS = 0.1
_PROCESS_CHECK_SECONDS = 0.05
# The kernel's limit counts threads too. It only has to hold a fork bomb until the next check.
_THREADS_PER_PROCESS = 8
_BLOCK_BYTES = 512
_LEAST_FREE_BYTES = 10_000_000
# bubblewrap's --die-with-parent misses a parent that dies while the sandbox starts. So a process on
# each side of it waits for a pipe of ours to end, and then kills what it can reach. Outside that is
# its process group. Inside it is every process, once it is sure of a namespace of its own.
_ON_THE_END_OF_THE_PIPE = "( {{ read _ < /proc/self/fd/{}; kill -9 {}; }} > /dev/null 2>&1 & ); "
DISK_IS_FULL = "was stopped, since this machine's disk is full"


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessLimits:
    """What a supervised program may use before it is stopped."""

    timeout_seconds: float
    max_output_bytes: int
    max_disk_bytes: int
    max_memory_bytes: int | None = None
    max_processes: int | None = None
    """These two hold under bubblewrap only."""
    timeout_setting: str = "timeout_seconds"
    """The config key that sets `timeout_seconds`."""


class PortForwarder:
    """Connects skill-lens with the ports of a sandbox that has a network of its own.

    `on_listening` gets a listening socket for each of the policy's ports, and must close it.
    """

    def __init__(self, on_listening: Callable[[int, socket.socket], object]) -> None:
        self._on_listening = on_listening
        self._control: socket.socket | None = None
        self._lock = asyncio.Lock()

    async def connect_inside(self, port: int) -> socket.socket | None:
        """A connection to a server that the confined program started, if there is one."""
        async with self._lock:
            if self._control is None:
                return None
            with suppress(ConnectionError):
                await asyncio.get_running_loop().sock_sendall(self._control, port.to_bytes(2))
                return await _receive_socket(self._control)
            return None

    async def open(self, control: socket.socket, ports: Sequence[int]) -> None:
        """Receive the listening socket of each port from the supervisor."""
        async with self._lock:
            self._control = control
            for port in ports:
                if listener := await _receive_socket(control):
                    self._on_listening(port, listener)


async def _receive_socket(control: socket.socket) -> socket.socket | None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    number = control.fileno()
    loop.add_reader(number, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(number)
    _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
    return socket.socket(fileno=descriptors[0]) if descriptors else None


async def run_supervised(
    sandbox: Sandbox,
    argv: Sequence[str],
    policy: Policy,
    limits: ProcessLimits,
    *,
    env: Mapping[str, str],
    stdin: bytes | socket.socket = b"",
    stop_signal: StopSignal | None = None,
    port_forwarder: PortForwarder | None = None,
    has_sh: bool = False,
) -> ProcessResult:
    """Run a program in the sandbox, within its limits. `argv[0]` is a full path.

    If the program passes a limit it is stopped, and `stop_signal.reason` says which. `has_sh`
    promises a /bin/sh, which can set the limits in a tenth of the supervisor's time.
    """
    stop_signal = stop_signal or StopSignal()
    with ExitStack() as cleanup:
        descriptors, supervisor, info_fd = [], [], None
        watchers = [asyncio.create_task(_watch_disk(policy, limits, stop_signal))]
        outside: list[str] = []
        if sandbox.backend == "bwrap":
            descriptors.append(pipe := _pipe_held_open(cleanup))
            outside = ["/bin/sh", "-c", _ON_THE_END_OF_THE_PIPE.format(pipe, 0) + 'exec "$@"', "sh"]
        if has_sh and sandbox.backend == "bwrap" and not policy.ports:
            inside = "[ $$ = 2 ] && " + _ON_THE_END_OF_THE_PIPE.format(pipe, -1)
            argv = ["/bin/sh", "-c", inside + _ulimits(sandbox, limits), "sh", *argv]
        elif hasattr(os, "fork"):
            ours, theirs = map(cleanup.enter_context, socket.socketpair())
            ours.setblocking(False)
            descriptors.append(theirs.fileno())
            ports = policy.ports if sandbox.has_own_network else ()
            supervisor = _supervisor_command(theirs, sandbox, limits, ports)
            if port_forwarder and ports:
                watchers.append(asyncio.create_task(port_forwarder.open(ours, ports)))
                # With the supervisor holding the only other end, its death is noticed at once.
                watchers[-1].add_done_callback(lambda _: theirs.close())
        if sandbox.backend == "bwrap" and (limits.max_processes or limits.max_memory_bytes):
            info, info_sender = map(cleanup.enter_context, socket.socketpair())
            info_fd = info_sender.fileno()
            descriptors.append(info_fd)
            watchers.append(asyncio.create_task(_watch_processes(info, limits, stop_signal)))
        if not policy.root:
            policy = replace(policy, readable=(*policy.readable, *SUPERVISOR_PATHS))
        try:
            process = await run_process(
                [*outside, *sandbox.wrap(argv, policy, supervisor=supervisor, info_fd=info_fd)],
                cwd=policy.source_of(policy.cwd),
                env=env,
                timeout=limits.timeout_seconds,
                output_limit=limits.max_output_bytes,
                stdin=stdin,
                stop_signal=stop_signal,
                pass_fds=descriptors,
            )
        finally:
            for watcher in watchers:
                watcher.cancel()
            await asyncio.wait(watchers)
    await _check_disk(policy, limits, stop_signal)
    if process.exit_code is None:
        stop_signal.stop(f"was stopped at {limits.timeout_setting} ({limits.timeout_seconds:g})")
    return process


def _pipe_held_open(cleanup: ExitStack) -> int:
    """The reading end of a pipe that ends with `cleanup`, or with this process."""
    ends = os.pipe()
    for end in ends:
        cleanup.callback(os.close, end)
    return ends[0]


def _supervisor_command(
    control: socket.socket, sandbox: Sandbox, limits: ProcessLimits, ports: Sequence[int]
) -> list[str]:
    numbers = map(str, (control.fileno(), *_kernel_limits(sandbox, limits)))
    return [*BARE_PYTHON, _SUPERVISOR, *numbers, " ".join(map(str, ports))]


def _ulimits(sandbox: Sandbox, limits: ProcessLimits) -> str:
    """A script that sets the supervisor's limits, unless they are lower, and runs its arguments."""
    file_bytes, threads = _kernel_limits(sandbox, limits)
    commands = ["ulimit -c 0", f"ulimit -f {math.ceil(file_bytes / _BLOCK_BYTES)}"]
    if threads:
        # dash has the second spelling.
        commands.append(f"ulimit -u {threads} || ulimit -p {threads}")
    return f'{{ {"; ".join(commands)}; }} 2> /dev/null; exec "$@"'


def _kernel_limits(sandbox: Sandbox, limits: ProcessLimits) -> tuple[int, int]:
    """The most bytes in one file, and the most threads or 0."""
    threads = 0
    # Outside a user namespace the kernel would count all of the user's threads.
    if sandbox.backend == "bwrap" and limits.max_processes:
        threads = limits.max_processes * _THREADS_PER_PROCESS
    # A file may pass the cap by one byte, so that the disk check sees it and can say why.
    return limits.max_disk_bytes + 1, threads


async def _watch_processes(
    info: socket.socket, limits: ProcessLimits, stop_signal: StopSignal
) -> None:
    """Stop a sandbox that has too many processes, or whose processes hold too much memory."""
    info.setblocking(False)
    said = b""
    while not (first := re.search(rb'"child-pid": (\d+)\D', said)):
        said += await asyncio.get_running_loop().sock_recv(info, 4096)
    most, most_bytes = limits.max_processes, limits.max_memory_bytes
    while not stop_signal.reason:
        await asyncio.sleep(_PROCESS_CHECK_SECONDS)
        processes = processes_beside(int(first[1]))
        if most and len(processes) > most:
            stop_signal.stop(f"was stopped for running more than max_processes ({most:,})")
        elif most_bytes and await asyncio.to_thread(use_more_memory_than, processes, most_bytes):
            stop_signal.stop(f"was stopped for using more than max_memory_bytes ({most_bytes:,})")


async def _watch_disk(policy: Policy, limits: ProcessLimits, stop_signal: StopSignal) -> None:
    clock = asyncio.get_running_loop().time
    pause = _DISK_CHECK_SECONDS
    while not stop_signal.reason:
        await asyncio.sleep(pause)
        started = clock()
        await _check_disk(policy, limits, stop_signal)
        # Counting a large tree must not take the processor from the program.
        pause = max(_DISK_CHECK_SECONDS, 4 * (clock() - started))


async def _check_disk(policy: Policy, limits: ProcessLimits, stop_signal: StopSignal) -> None:
    most = limits.max_disk_bytes
    directories = policy.measured or [policy.source_of(path) for path in policy.writable]
    allowed = most + policy.inherited_bytes
    try:
        if await asyncio.to_thread(bytes_used, directories, allowed) > allowed:
            stop_signal.stop(f"was stopped for writing more than max_disk_bytes ({most:,})")
        elif any(map(_is_full, directories)):
            stop_signal.stop(DISK_IS_FULL)
    except OSError as error:
        stop_signal.stop(f"was stopped, since its disk use cannot be measured: {error.strerror}")


def _is_full(directory: str) -> bool:
    try:
        usage = shutil.disk_usage(directory)
    except FileNotFoundError:
        return False
    # Some file systems give no size at all.
    return usage.free < min(_LEAST_FREE_BYTES, usage.total / 100)
