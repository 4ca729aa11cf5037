"""The Chromium on PATH, with none of its own traffic."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    if not (path := next(filter(None, map(shutil.which, _NAMES)), None)):
        raise FileNotFoundError(f"none of {', '.join(_NAMES)} is on PATH")
    quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
