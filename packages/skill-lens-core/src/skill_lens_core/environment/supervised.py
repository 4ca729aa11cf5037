"""Run a program under `supervisor.py`, which forwards its ports and leaves no process behind."""

import asyncio
import os
import socket
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skill_lens_core.environment.confinement import Sandbox
from skill_lens_core.environment.policy import Policy
from skill_lens_core.environment.process import ProcessResult, StopSignal, run_process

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
_SMALLEST_ENTRY_BYTES = 4096


@dataclass(frozen=True, slots=True, kw_only=True)
class ProcessLimits:
    """What a supervised program may use before it is stopped."""

    timeout_seconds: float
    max_output_bytes: int
    max_disk_bytes: int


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
    stdin: bytes = b"",
    stop_signal: StopSignal | None = None,
    port_forwarder: PortForwarder | None = None,
) -> ProcessResult:
    """Run a program in the sandbox, within its limits. `argv[0]` is a full path.

    If the program passes a limit it is stopped, and `stop_signal.reason` says which.
    """
    stop_signal = stop_signal or StopSignal()
    written = [policy.source_of(path) for path in policy.writable]
    with ExitStack() as cleanup:
        descriptors = []
        watchers = [asyncio.create_task(_watch_disk(written, limits, stop_signal))]
        if hasattr(os, "fork"):
            ours, theirs = map(cleanup.enter_context, socket.socketpair())
            ours.setblocking(False)
            descriptors = [theirs.fileno()]
            ports = policy.ports if sandbox.has_own_network else ()
            argv = [*_supervisor_command(theirs, limits, ports), *argv]
            if port_forwarder and ports:
                watchers.append(asyncio.create_task(port_forwarder.open(ours, ports)))
                # With the supervisor holding the only other end, its death is noticed at once.
                watchers[-1].add_done_callback(lambda _: theirs.close())
        policy = replace(policy, readable=(*policy.readable, *SUPERVISOR_PATHS))
        try:
            process = await run_process(
                sandbox.wrap(argv, policy),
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
    await _check_disk(written, limits, stop_signal)
    if process.exit_code is None:
        stop_signal.stop(f"was stopped at timeout_seconds ({limits.timeout_seconds:g})")
    return process


def _supervisor_command(
    control: socket.socket, limits: ProcessLimits, ports: Sequence[int]
) -> list[str]:
    # A file may pass the cap by one byte, so that the disk check sees it and can say why.
    file_bytes = limits.max_disk_bytes + 1
    port_list = " ".join(map(str, ports))
    return [*BARE_PYTHON, _SUPERVISOR, str(control.fileno()), str(file_bytes), port_list]


async def _watch_disk(
    directories: list[str], limits: ProcessLimits, stop_signal: StopSignal
) -> None:
    clock = asyncio.get_running_loop().time
    pause = _DISK_CHECK_SECONDS
    while not stop_signal.reason:
        await asyncio.sleep(pause)
        started = clock()
        await _check_disk(directories, limits, stop_signal)
        # Counting a large tree must not take the processor from the program.
        pause = max(_DISK_CHECK_SECONDS, 4 * (clock() - started))


async def _check_disk(
    directories: list[str], limits: ProcessLimits, stop_signal: StopSignal
) -> None:
    most = limits.max_disk_bytes
    try:
        if await asyncio.to_thread(_bytes_used, directories, most) > most:
            stop_signal.stop(f"was stopped for writing more than max_disk_bytes ({most:,})")
    except OSError as error:
        stop_signal.stop(f"was stopped, since its disk use cannot be measured: {error.strerror}")


def _bytes_used(directories: Iterable[str], enough: int) -> int:
    """The bytes under the directories. Counting stops once it has passed `enough`."""
    pending, total = list(directories), 0
    while pending and total <= enough:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    total += max(_size(entry), _SMALLEST_ENTRY_BYTES)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
    return total


def _size(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat(follow_symlinks=False).st_size
    except FileNotFoundError:
        return 0
