"""Every check and chore. With no session named, lint, types and the everyday tests run."""

import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
# The tests start the command hundreds of times, and each start would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

CORE, BRIDGE = "skill-lens-core", "skill-lens-mcp-bridge"
FRAMEWORKS = "skill-lens-runners-frameworks"
EVERY_EXTRA = "[pydantic-ai,langchain]"

# Siblings are always named by path: on the public index, these names belong to others.
NEEDS = {
    "core": [CORE],
    "mcp-bridge": [BRIDGE],
    "runners-frameworks": [CORE, FRAMEWORKS + EVERY_EXTRA],
    "products": [CORE, BRIDGE, "skill-lens-products"],
    "cli": [CORE, BRIDGE, FRAMEWORKS, "skill-lens-products", "skill-lens-cli"],
}
EVERYTHING = [name + EVERY_EXTRA if name == FRAMEWORKS else name for name in NEEDS["cli"]]
# The SDK bundles Claude Code, 300 MB, so only the sessions that import it get it.
WITH_AGENT_SDK = [name + "[claude-agent-sdk]" * name.endswith("products") for name in EVERYTHING]
TEST_GROUPS = {"mcp-bridge": ["mcp"], "runners-frameworks": ["cassette"]}


# Most tests wait for a child process or a server, so there are more workers than cores.
IN_PARALLEL = [f"--numprocesses={min((os.cpu_count() or 1) + 1, 8)}", "--dist=worksteal"]


def install(session: nox.Session, packages: list[str], *groups: str, editable: bool = True) -> None:
    paths = [f"{'--editable=' * editable}./packages/{package}" for package in packages]
    options = ["--no-sources", "--constraint=constraints.txt", "--compile-bytecode", "--exact"]
    if not editable:  # uv would not notice a change to the source.
        options += [f"--reinstall-package={package.partition('[')[0]}" for package in packages]
    session.install(*options, *paths, *(f"--group={group}" for group in groups))
    session.run("uv", "pip", "check", "--quiet", external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """Style, and the arrows between packages and stages."""
    install(session, NEEDS["cli"], "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", silent=True)


@nox.session
def typecheck(session: nox.Session) -> None:
    """mypy --strict on the source."""
    install(session, WITH_AGENT_SDK, "typecheck", "bootstrap")
    session.run("mypy", "--num-workers=auto")


@nox.session
@nox.parametrize("package", [nox.param(name, id=name) for name in NEEDS])
def tests(session: nox.Session, package: str) -> None:
    """One package's tests, with only that package and its dependencies installed."""
    install(session, NEEDS[package], "test", *TEST_GROUPS.get(package, []))
    session.run(
        "pytest", "-q", *IN_PARALLEL, f"packages/skill-lens-{package}/tests", *session.posargs
    )


@nox.session
def integration(session: nox.Session) -> None:
    """The packages together, through the real command."""
    install(session, EVERYTHING, "test", "mcp")
    session.run("pytest", "-q", *IN_PARALLEL, "tests/integration", *session.posargs)


@nox.session(default=False)
def cluster(session: nox.Session) -> None:
    """`--cluster` on a real Dask scheduler, with worker processes on loopback."""
    install(session, [name + "[cluster]" * (name == CORE) for name in EVERYTHING], "test")
    session.run("pytest", "-q", "tests/cluster", *session.posargs)


@nox.session(default=False)
def build(session: nox.Session) -> None:
    """Build every package into dist/, and try each way to install them."""
    install(session, [], "test")
    shutil.rmtree("dist", ignore_errors=True)
    session.run("uv", "build", "--quiet", "--all-packages", external=True)
    for unpublished in Path("dist").glob("skill_lens_monorepo-*"):
        unpublished.unlink()
    # The tests of a file share one slow install, which each worker would otherwise repeat.
    session.run(
        "pytest", "-q", *IN_PARALLEL, "--dist=loadfile", "tests/packaging", *session.posargs
    )


@nox.session(default=False)
def products(session: nox.Session) -> None:
    """The five pinned agent products, each in the real sandbox, on the scripted server."""
    install(session, WITH_AGENT_SDK, "test", "mcp")
    env = {"SKILL_LENS_PRODUCTS_DIR": str(install_products(session)), "CI": "true"}
    session.run(
        "pytest", "-q", *IN_PARALLEL, "tests/products", "-m", "products", *session.posargs, env=env
    )


@nox.session(default=False)
def browser(session: nox.Session) -> None:
    """The HTML report in the Chromium on PATH."""
    install(session, NEEDS["core"], "test", "browser")
    session.run("pytest", "-q", "tests/browser", *session.posargs)


@nox.session(default=False)
def simulate(session: nox.Session) -> None:
    """Measure the comparison gate's false alarms, power and cost on simulated agents."""
    install(session, NEEDS["core"], "test")
    session.run("python", "-u", "tests/support/gate_simulation.py", *session.posargs)


def install_products(session: nox.Session) -> Path:
    directory = session.cache_dir.resolve() / "products"
    directory.mkdir(exist_ok=True)
    shutil.copy("tests/products/package.json", directory)
    options = ["--no-package-lock", "--no-audit", "--no-fund", f"--prefix={directory}"]
    session.run("npm", "install", *options, external=True, silent=True)
    return directory


@nox.session(default=False)
def stress(session: nox.Session) -> None:
    """Thousands of runs against a failing server, some with environments, and dozens of kills."""
    install(session, EVERYTHING, "test")
    env = {"SKILL_LENS_STRESS_ITEMS": "5000", "SKILL_LENS_KILLS": "50"}
    env |= {"SKILL_LENS_STRESS_RUNS": "2000", "SKILL_LENS_STRESS_KILLS": "20"}
    files = [
        f"tests/integration/test_{name}.py" for name in ("stress", "stress_with_kills", "store")
    ]
    session.run("pytest", "-q", *files, *session.posargs, env=env)


@nox.session(default=False)
def demo(session: nox.Session) -> None:
    """Evaluate examples/ against a baseline: offline, or with the `run` flags given."""
    install(session, EVERYTHING if session.posargs else NEEDS["cli"])
    flags = session.posargs or ["--config", "examples/offline.toml"]
    session.run("skill-lens", "run", "examples/skills", "--baseline", "none", *flags)


@nox.session(default=False)
def live(session: nox.Session) -> None:
    """Call a real model, which may cost money. The environment gives a key or a base URL."""
    install(session, EVERYTHING, "test")
    session.run(
        "pytest", "-q", "tests/live", "-m", "live", "--force-enable-socket", *session.posargs
    )


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Run benchmarks by name: `nox -s bench -- --help` lists them."""
    install(session, EVERYTHING, "test", "browser", editable=False)
    products = [install_products(session)] if session.posargs[:1] == ["products"] else []
    session.run("python", "benchmarks/run.py", *session.posargs, *products)


@nox.session(default=False, venv_backend="none")
def release(session: nox.Session) -> None:
    """Bump, build and tag one package: `nox -s release -- core minor`."""
    session.run("python", "scripts/release.py", *session.posargs)


@nox.session(default=False, venv_backend="none")
def pin(session: nox.Session) -> None:
    """Refresh constraints.txt."""
    groups = ["bootstrap", "browser", "cassette", "lint", "mcp", "test", "typecheck"]
    session.run(
        *("uv", "pip", "compile", "--quiet", "--universal", "--python-version=3.11"),
        *("--no-header", "--no-annotate", "--output-file=constraints.txt"),
        *("packages/skill-lens-cli/pyproject.toml", "--all-extras"),
        "packages/skill-lens-products/pyproject.toml",
        *(f"--group=pyproject.toml:{group}" for group in groups),
        *(f"--no-emit-package={package}" for package in NEEDS["cli"]),
        *session.posargs,
    )
