"""What all the environments of one run share on this machine."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skill_lens_core.environment.confinement import Sandbox, probe_sandbox
from skill_lens_core.environment.digests import FileDigests, digest_of
from skill_lens_core.environment.errors import SetupError
from skill_lens_core.environment.host_programs import host_digest
from skill_lens_core.environment.images.image import Image, ImageConfig, ImageSource
from skill_lens_core.environment.kept import cache_directory, kept_environments
from skill_lens_core.environment.overlays import MountNamespace
from skill_lens_core.environment.policy import (
    HostPaths,
    Policy,
    host_tool_paths,
)
from skill_lens_core.environment.scratch import ScratchDirectory
from skill_lens_core.environment.scripts import ScriptSandbox
from skill_lens_core.models.case import EvalCase
from skill_lens_core.models.settings import Settings

if TYPE_CHECKING:
    from skill_lens_core.environment.images.provider import ImageProvider
    from skill_lens_core.environment.setup import Setup, StartingState

_LAYOUT_REVISION = 4
"""Raise it when a kept environment would now be built differently."""


class Machine:
    """The sandbox, the toolchains and the kept environments. Each is looked up on first use."""

    def __init__(
        self, settings: Settings, private: Iterable[str] = (), scripts: ScriptSandbox | None = None
    ) -> None:
        """`private` paths are hidden from every shell."""
        self.scripts = scripts
        """Set if the run is known to need a sandbox."""
        self.unfit_for_overlays: set[str] = set()
        """The starting states in which an overlay has made a command fail, by workspace."""
        self._settings, self._private = settings, private
        self._since = time.time() - (0 if settings.fresh else settings.max_age)
        self._digests = FileDigests()
        # By identity, which is safe while the case is held beside its key.
        self._keys: dict[int, tuple[EvalCase, asyncio.Task[tuple[str, ImageConfig | None]]]] = {}
        self._fixtures: dict[int, asyncio.Task[str]] = {}
        self._failures: dict[str, str] = {}

    @cached_property
    def sandbox(self) -> Sandbox:
        if self.scripts:
            return self.scripts.sandbox
        if self._settings.script_sandbox == "off":
            return Sandbox("none", "it is off")
        return probe_sandbox()

    @cached_property
    def images(self) -> "ImageProvider":
        # Imported late, as few runs have an image.
        from skill_lens_core.environment.images.provider import ImageProvider

        return ImageProvider(is_allowed=self._settings.allow_images)

    @cached_property
    def host_paths(self) -> HostPaths:
        private = [*self._private, os.path.realpath(tempfile.gettempdir()), str(cache_directory())]
        readable = host_tool_paths(private)
        policy = Policy(cwd="/", readable=tuple(readable), hidden=tuple(private)).simplified()
        return HostPaths(policy.readable, policy.hidden)

    @cached_property
    def has_overlays(self) -> bool:
        """Whether an overlay can be mounted here, and a sandbox started on it."""
        # A product that is not confined could not enter the overlay's namespace.
        wanted = self._settings.overlay and self._settings.product_sandbox != "off"
        if not (wanted and self.sandbox.moves_paths):
            return False
        try:
            with ScratchDirectory() as scratch, MountNamespace() as namespace:
                (scratch / "empty").mkdir()
                sources = {"/tmp": namespace.mount(str(scratch / "empty"), scratch)}
                policy = Policy(cwd="/tmp", writable=("/tmp",), sources=sources)
                trial = self.sandbox.wrap(["/bin/sh", "-c", ": > file"], policy)
                subprocess.run(trial, capture_output=True, timeout=10, env={}, check=True)
        except (OSError, subprocess.SubprocessError):
            return False
        return True

    async def kept_state(self, case: EvalCase, cleanup: ExitStack) -> "StartingState":
        """The case's starting state, which is built unless it is kept. Raises SetupError."""
        # Imported late, as most runs have no setup.
        from skill_lens_core.environment.setup import StartingState

        if id(case) not in self._keys:
            self._keys[id(case)] = case, asyncio.create_task(self._identify(case))
        key, config = await asyncio.shield(self._keys[id(case)][1])

        async def build(directory: Path) -> None:
            # A setup that has failed, perhaps after minutes, is not tried again in this run.
            if key in self._failures:
                raise SetupError(self._failures[key])
            try:
                with ExitStack() as held:
                    image = await self.images.unpacked(config, held) if config else None
                    await self.setup(case, image).build(directory)
                if self._digests.any_edited(file.source for file in case.inputs):
                    raise SetupError("its files were edited during the run")
            except SetupError as error:
                self._failures[key] = str(error)
                raise

        kept = kept_environments()
        try:
            return StartingState.read(await kept.get(key, build, cleanup, since=self._since))
        except OSError as error:
            fix = "set XDG_CACHE_HOME to a directory that can be written"
            raise SetupError(f"it cannot be kept in {kept.root}: {error.strerror}; {fix}") from None

    def setup(self, case: EvalCase, image: Image | None) -> "Setup":
        from skill_lens_core.environment.setup import Setup

        return Setup(case, self._settings, self.sandbox, self.host_paths, image)

    async def _identify(self, case: EvalCase) -> tuple[str, ImageConfig | None]:
        """The key of all that the case's starting state depends on, and its image."""
        spec, image = case.workspace, None
        assert spec is not None
        if spec.has_image:
            image = await self.images.identify(ImageSource.of(case))
        # Cases with one fixture share its list of files.
        if id(case.inputs) not in self._fixtures:
            digesting = asyncio.to_thread(self._inputs_digest, case)
            self._fixtures[id(case.inputs)] = asyncio.create_task(digesting)
        files = await self._fixtures[id(case.inputs)]
        parts: list[object] = [_LAYOUT_REVISION, str(cache_directory()), self.host_paths.readable]
        parts += [files, spec.files, spec.git, spec.image, image and image.digest]
        if spec.setup:
            parts += [spec.setup, spec.env, self._settings.setup_hosts, self.sandbox.backend]
        if spec.setup and not image:
            parts.append(self._host_digest)
        return digest_of(parts), image

    @cached_property
    def _host_digest(self) -> str:
        return host_digest()

    def _inputs_digest(self, case: EvalCase) -> str:
        return digest_of([(file.target, self._digests.of(file.source)) for file in case.inputs])
