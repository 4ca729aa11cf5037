"""The variables that any program in a sandbox needs, whether a script or a product."""

import os
import sys

from skill_lens_core.environment import macos

CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")


def base_variables(temporary: str) -> dict[str, str]:
    """The variables for a program whose own temporary directory is `temporary`.

    On macOS they include PATH.
    """
    env = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), temporary)
    # zsh writes here-documents under this prefix, and ignores TMPDIR.
    env["TMPPREFIX"] = os.path.join(temporary, "zsh")
    # A Python that was moved after it was built, as in a CI job's container, needs it to start.
    if libraries := os.environ.get("LD_LIBRARY_PATH"):
        env["LD_LIBRARY_PATH"] = libraries
    if sys.platform == "darwin":
        env |= macos.variables(temporary)
    return env
