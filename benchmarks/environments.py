"""Each peer, pinned, in an environment of its own."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".nox" / ".cache" / "bench"
OURS = Path(sys.executable).with_name("skill-lens")

_PYTHON = {
    "skill-lens": ["skill-lens[pydantic-ai,langchain]==0.25.0"],
    "inspect": ["inspect-ai==0.3.299", "openai"],
    "bridge": ["--reinstall", str(ROOT / "packages" / "skill-lens-mcp-bridge")],
}
_HARBOR = "harbor==0.26.0"
_NODE = {
    "promptfoo": ["promptfoo@0.126.0", "node@22.24.0"],
    "vally": ["@microsoft/vally-cli@0.19.0", "node@22.24.0"],
}


def executable(environment: str, name: str) -> Path:
    return CACHE / environment / ("node_modules/.bin" if environment in _NODE else "bin") / name


def install(environment: str) -> None:
    directory = CACHE / environment
    if environment in _PYTHON:
        _run("uv", "venv", "--quiet", "--allow-existing", f"--python={sys.executable}", directory)
        # Our own pins, so that a peer runs on the same frameworks and SDKs as we do.
        pins = [f"--constraint={ROOT / 'constraints.txt'}"] * (environment != "inspect")
        options = ["--quiet", "--no-sources", "--compile-bytecode", f"--python={directory}", *pins]
        _run("uv", "pip", "install", *options, *_PYTHON[environment])
    elif environment == "harbor":
        _run("uv", "venv", "--quiet", "--allow-existing", "--python=>=3.12", directory)
        options = ["--quiet", "--no-sources", "--compile-bytecode", f"--python={directory}"]
        _run("uv", "pip", "install", *options, _HARBOR)
    else:
        directory.mkdir(parents=True, exist_ok=True)
        options = ["--silent", "--no-audit", "--no-fund", "--save-exact", f"--prefix={directory}"]
        _run("npm", "install", *options, *_NODE[environment])


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
