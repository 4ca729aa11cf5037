"""What tells one product's agent from another, so that the store can reuse its results."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from skill_lens_core.provisional import is_random_token, is_secret_name
from skill_lens_products.access import LoginAccess
from skill_lens_products.installation import Installation
from skill_lens_products.launch_identity import launch_identity

_MOST_FILES = 10_000
_MOST_BYTES = 100 * 2**20


def fingerprint(installation: Installation) -> Any:
    """Return the data that identifies this product's agent in the store's key.

    It is None where something that we cannot see could have changed the agent.
    """
    prepared, options, settings = installation.prepared, installation.options, installation.settings
    if not (prepared and prepared.version and prepared.layout.isolated) or options.command:
        return None
    endpoint = prepared.provider.identity(installation.model_name) if prepared.provider else ""
    shown = _content_digests(installation.read_paths, prepared.layout.hidden)
    if endpoint is None or shown is None:
        return None
    identity = {
        "version": prepared.version,
        # Every option counts. `read_paths` does by its contents, since a key holds no path.
        "options": options.model_dump(mode="json", exclude={"read_paths"}),
        "read_paths": shown,
        "max_disk_bytes": installation.limits.max_disk_bytes,
        "sandbox": [settings.product_sandbox, prepared.layout.sandbox.backend],
        "endpoint": endpoint,
        "login": prepared.access.source if isinstance(prepared.access, LoginAccess) else "",
        # A stored cost was worked out at the configured prices.
        "prices": repr(sorted(settings.prices.items())),
        "variables": _variable_digests(installation),
        "launch": launch_identity(installation, prepared),
    }
    # Stores that predate it keep their results, as long as it is left unset.
    if settings.service_tier:
        identity["service_tier"] = settings.service_tier
    return identity


def _variable_digests(installation: Installation) -> dict[str, str]:
    """Digest each passed value, since any may change the agent, apart from rotating tokens."""
    digests = {}
    for name in sorted(installation.options.pass_env or ()):
        if (value := os.environ.get(name)) is not None:
            is_a_token = is_secret_name(name) and is_random_token(value)
            digests[name] = "" if is_a_token else hashlib.sha256(os.fsencode(value)).hexdigest()
    return digests


def _content_digests(roots: Iterable[str], hidden: Collection[str]) -> list[str] | None:
    """Digest what the agent can read under each root, or return None if that is too much."""
    digests = []
    try:
        for root in map(os.path.realpath, roots):
            files = list(islice(_files(root, hidden), _MOST_FILES + 1))
            if len(files) > _MOST_FILES or sum(map(os.path.getsize, files)) > _MOST_BYTES:
                return None
            digest = hashlib.sha256()
            for file in sorted(files):
                digest.update(os.fsencode(file.removeprefix(root)) + b"\0")
                digest.update(hashlib.sha256(Path(file).read_bytes()).digest())
            digests.append(digest.hexdigest())
    except OSError:
        return None
    return digests


def _files(root: str, hidden: Collection[str]) -> Iterator[str]:
    unseen = set(map(os.path.realpath, hidden))
    if os.path.isfile(root):
        yield root
    for parent, directories, names in os.walk(root):
        directories[:] = [name for name in directories if os.path.join(parent, name) not in unseen]
        paths = (os.path.join(parent, name) for name in names)
        yield from (path for path in paths if path not in unseen and os.path.isfile(path))
