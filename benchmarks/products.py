"""Time a one-reply case under skill-lens beside the bare product, against the scripted server."""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from model_server import ModelProcess
from skill_lens_core import Outcome, run_evals
from skill_lens_products.presets import claude_code, copilot
from skill_lens_products.product import LaunchContext, Product, RelayEndpoint

_SKILL = (
    "---\nname: orders\ndescription: Answers questions about orders\n---\nAnswer in one line.\n"
)
_CASE = """\
cases:
  - name: one reply
    task: Where is order 42?
    tools: [{name: track_order, returns: in Ghent}]
    assertions: [{kind: contains, value: done}]
"""
# A case that unpacked its product would pass this, and end the benchmark.
_MAX_DISK_BYTES = 20_000_000


@dataclass(frozen=True)
class Row:
    product: Product
    key_variable: str
    base_url_variable: str
    base_path: str
    target: float


ROWS = (
    Row(claude_code.PRODUCT, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", 1.75),
    Row(copilot.PRODUCT, "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL", "/v1", 1.0),
)
_MODEL = "claude-sonnet-5-6"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="holds the products' node_modules")
    parser.add_argument("--runs", type=int, default=15, help="the median is shown (default 15)")
    options = parser.parse_args()
    path = f"{options.directory.resolve() / 'node_modules' / '.bin'}:{os.environ['PATH']}"
    print("| Product | Bare | Under skill-lens | Ratio | Target | Bare writes | Start-up, once |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for row in ROWS:
        with TemporaryDirectory() as name, ModelProcess("model_server:answer") as server:
            url = server.url + row.base_path
            os.environ.clear()
            os.environ.update({"PATH": path, row.key_variable: "key", row.base_url_variable: url})
            print(_compare(row, Path(name), url, options.runs), flush=True)


def _compare(row: Row, directory: Path, url: str, runs: int) -> str:
    """The bare product runs between cases, so that a busy spell on the machine slows both."""
    (directory / "evals").mkdir()
    (directory / "SKILL.md").write_text(_SKILL)
    (directory / "evals" / "cases.yaml").write_text(_CASE)
    ours: list[float] = []
    bare: list[tuple[float, int]] = []
    resumed = time.perf_counter()

    def between(outcome: Outcome) -> None:
        nonlocal resumed
        ours.append(time.perf_counter() - resumed)
        if outcome.status != "passed":
            sys.exit(f"{row.product.name}: a case {outcome.status}: {outcome.error}")
        bare.append(_bare(row, url))
        resumed = time.perf_counter()

    name, table = row.product.name, {"model": _MODEL, "max_disk_bytes": _MAX_DISK_BYTES}
    settings = {"runners": {name: table}, "repeat": runs + 1, "concurrency": 1}
    run_evals(directory, runner=name, on_outcome=between, store="", **settings)
    each, alone = median(ours[1:]), median(seconds for seconds, _ in bare[1:])
    verdict = "met" if each / alone <= row.target else "missed"
    return (
        f"| {name} | {alone:.2f} s | {each:.2f} s | {each / alone:.2f} | {row.target:g}, {verdict} "
        f"| {bare[-1][1] / 1e6:.0f} MB | {ours[0] - each:.1f} s |"
    )


def _bare(row: Row, url: str) -> tuple[float, int]:
    """The same flags and a fresh home, with no sandbox, relay or bridge. Seconds and bytes."""
    with TemporaryDirectory() as home, TemporaryDirectory() as work:
        skill = Path(work, row.product.skills_dir, "orders", "SKILL.md")
        skill.parent.mkdir(parents=True)
        skill.write_text(_SKILL)
        direct = RelayEndpoint(url, "key", row.key_variable, own_server=True)
        context = LaunchContext(
            model=_MODEL, relay=direct, logged_in=False, environment={}, home=home, confined=True
        )
        launch, started = row.product.launch(context), time.perf_counter()
        subprocess.run(
            [*row.product.command, *launch.args],
            input=b"/orders Where is order 42?",
            env={"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, **launch.env},
            cwd=work,
            capture_output=True,
            check=True,
        )
        seconds = time.perf_counter() - started
        return seconds, sum(file.lstat().st_size for file in Path(home).rglob("*"))


if __name__ == "__main__":
    main()
