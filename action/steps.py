"""The steps of the GitHub Action: `steps.py prepare`, then `steps.py run`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import uuid
import venv
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
REPORTS = ("json", "junit", "markdown", "html")
SWITCHES = ("keep-workspace", "full-output", "allow-scripts")
OPTIONS = (
    *("evals", "model", "base-url", "judge", "judge-model", "tag", "case", "config", "baseline"),
    *("repeat", "min-pass-rate", "min-delta", "concurrency", "max-spend", "product-sandbox"),
    *("markdown-max-chars", *(f"{kind}-output" for kind in REPORTS)),
)
# GitHub refuses a step summary of over 1 MiB, and a character may take four bytes.
SUMMARY_CHARACTERS = 250_000

Inputs = dict[str, str]


def prepare(inputs: Inputs, temporary: Path) -> int:
    for report in reports(inputs).values():
        # skill-lens itself refuses a path that is one of its inputs, but may not get to run.
        if report.is_file() and report.name.startswith("skill-lens-"):
            report.unlink()
    venv.create(temporary / "skill-lens", with_pip=True)
    own = [
        f"--constraint={CHECKOUT / 'constraints.txt'}",
        "--",
        f"{CHECKOUT}[pydantic-ai,langchain]",
    ]
    wanted = ["--", inputs["install-spec"]] if inputs["install-spec"] else own
    if subprocess.call(
        [program(temporary, "python"), "-I", "-m", "pip", "install", "--quiet", *wanted]
    ):
        return 1
    if sys.platform == "linux":
        set_up_sandbox()
    if ref := baseline_ref(inputs):
        fetch_history(ref)
    return 0


def set_up_sandbox() -> None:
    """A failure here is reported, with its fix, by a run that needs the sandbox."""
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not shutil.which("bwrap"):
        attempt(*sudo, "apt-get", "update", "-qq")
        attempt(*sudo, "apt-get", "install", "-y", "-qq", "bubblewrap")
    # A self-hosted machine outlives the job, so its security settings are its owner's to change.
    is_disposable = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    if is_disposable and not attempt("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"):
        attempt(*sudo, "sysctl", "kernel.apparmor_restrict_unprivileged_userns=0")


def fetch_history(ref: str) -> None:
    if has_merge_base(ref):
        return
    name = ref.removeprefix("origin/")
    # Either may fail harmlessly: the checkout may be whole, and `HEAD~1` is no ref to fetch.
    errors = [
        fetch("--unshallow", "origin", os.environ.get("GITHUB_SHA", "HEAD")),
        fetch("origin", f"+{name}:refs/remotes/origin/{name}"),
    ]
    if not has_merge_base(as_fetched(ref)):
        warn(
            f"The history back to {ref} could not be fetched, so there is no baseline. Check "
            f"`baseline-ref`, or give actions/checkout `fetch-depth: 0`. {' '.join(errors)}"
        )


def has_merge_base(ref: str) -> bool:
    return attempt("git", "merge-base", "--end-of-options", ref, "HEAD")


def fetch(*arguments: str) -> str:
    """Run `git fetch`, and return any error that it gave."""
    command = ["git", "fetch", "--quiet", "--no-tags", *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    except OSError as error:
        return f"git did not start: {error}"


def warn(message: str) -> None:
    """Annotate the job. On one line, no part of the message can be a workflow command."""
    print(f"::warning title=skill-lens::{' '.join(message.split()).replace('%', '%25')}")


def as_fetched(ref: str) -> str:
    """A job's checkout has no local `main`."""
    for name in (ref, f"origin/{ref}"):
        if attempt("git", "rev-parse", "--verify", "--end-of-options", name):
            return name
    return ref


def attempt(*command: str) -> bool:
    with suppress(OSError):
        return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    return False


def run(inputs: Inputs, temporary: Path) -> int:
    code, before = 1, {kind: stamp(path) for kind, path in reports(inputs).items()}
    try:
        code = wait_for([program(temporary, "skill-lens"), *arguments(inputs, temporary)])
    except (OSError, ValueError) as error:
        print(f"skill-lens did not run: {error!r}", file=sys.stderr)
    written = {kind: path for kind, path in reports(inputs).items() if stamp(path) != before[kind]}
    publish(inputs, code, written)
    return code


def stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if os.path.isfile(path) else None


def wait_for(command: list[str]) -> int:
    """A cancelled job is passed on, so that partial reports are written and results are kept."""
    process = subprocess.Popen(command)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: process.send_signal(number))
    code = process.wait()
    return code if code >= 0 else 1


def arguments(inputs: Inputs, temporary: Path) -> Iterator[str]:
    if inputs["command"] not in ("run", "route"):
        raise ValueError("the input `command` must be run or route")
    yield inputs["command"]
    yield from (f"--{name}={inputs[name]}" for name in OPTIONS if inputs[name])
    yield from (f"--runner={name.strip()}" for name in inputs["runner"].split(",") if name.strip())
    for name in SWITCHES:
        if (value := inputs[name].lower()) not in ("", "true", "false"):
            raise ValueError(f"the input `{name}` must be true or false")
        if value:
            yield f"--{name}" if value == "true" else f"--no-{name}"
    if ref := baseline_ref(inputs):
        yield f"--baseline-ref={as_fetched(ref)}"
    if inputs["markdown-output"] and not inputs["markdown-max-chars"]:
        yield f"--markdown-max-chars={SUMMARY_CHARACTERS}"
    yield f"--store={temporary / 'skill-lens-store'}"
    yield "--"
    yield from filter(None, map(str.strip, inputs["path"].splitlines()))


def publish(inputs: Inputs, code: int, written: dict[str, Path]) -> None:
    rate = ""
    with suppress(KeyError, OSError, ValueError):
        rate = json.loads(written["json"].read_bytes())["summary"]["pass_rate"]
    outputs = {"exit-code": code, "passed": str(code == 0).lower(), "pass-rate": rate}
    outputs |= {f"{kind}-report": path for kind, path in reports(inputs).items()}
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        for name, value in outputs.items():
            end = uuid.uuid4().hex
            file.write(f"{name}<<{end}\n{value}\n{end}\n")
    if inputs["step-summary"].lower() == "true":
        with suppress(KeyError, OSError), open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as page:
            page.write(written["markdown"].read_bytes())


def reports(inputs: Inputs) -> dict[str, Path]:
    named = {kind: inputs[f"{kind}-output"] for kind in REPORTS}
    return {kind: Path(name).absolute() for kind, name in named.items() if name}


def baseline_ref(inputs: Inputs) -> str:
    ref = inputs["baseline-ref"]
    # GitHub gives zeros for the commit before a branch's first push.
    return "" if inputs["baseline"] or set(ref) == {"0"} else ref


def program(temporary: Path, name: str) -> str:
    return str(temporary / "skill-lens" / ("Scripts" if os.name == "nt" else "bin") / name)


def main(step: str) -> int:
    given = json.loads(os.environ["SKILL_LENS_INPUTS"])
    inputs = defaultdict(str, {name: str(value or "").strip() for name, value in given.items()})
    temporary = Path(os.environ["RUNNER_TEMP"]).absolute()
    os.chdir(inputs["working-directory"] or ".")
    return {"prepare": prepare, "run": run}[step](inputs, temporary)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
