"""The steps of the GitHub Action: `steps.py inputs`, then `prepare`, then `run`."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from workflow import COMMENT_FILE, Inputs, read_event, read_inputs, warn, write_outputs

CHECKOUT = Path(__file__).resolve().parents[1]
REPORTS = ("json", "junit", "markdown", "html")
SWITCHES = ("keep-workspace", "full-output", "allow-scripts", "allow-images", "blame")
OPTIONS = (
    *("evals", "model", "base-url", "judge", "judge-model", "tag", "case", "config", "baseline"),
    *("repeat", "min-pass-rate", "min-delta", "concurrency", "max-spend", "product-sandbox"),
    *("delta-metric", *(f"{kind}-output" for kind in REPORTS)),
)
# GitHub refuses a step summary of over 1 MiB, and a character may take four bytes.
SUMMARY_CHARACTERS = 250_000
# GitHub refuses a comment of over 65,536 characters, and the summary gains a marker and a footer.
COMMENT_CHARACTERS = 64_000


def pass_on_inputs(inputs: Inputs, temporary: Path) -> int:
    """Give later steps the inputs without the token, which no agent or installer may see."""
    if inputs.pop("github-token", "") and "pull_request" in read_event():
        inputs["comment"] = "true"
    # An earlier use of the action in this job may have left one.
    (temporary / COMMENT_FILE).unlink(missing_ok=True)
    write_outputs({"json": json.dumps(inputs), "comment": inputs["comment"]})
    return 0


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
    elif inputs["command"] == "pr":
        fetch_history(f"origin/{base_branch()}")
        ref = str(base_in_event() or f"origin/{base_branch()}")
    if ref:
        fetch_squashed_pull_requests(as_fetched(ref))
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
    # A shallow clone that reaches the base can still lack commits, and their accept trailers.
    if has_merge_base(ref) and not is_shallow():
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


def fetch_squashed_pull_requests(base: str) -> None:
    """A squash merge may drop the commit messages that accept a failure, but GitHub keeps them."""
    log = ["git", "log", "--no-merges", "--format=%s", "--end-of-options", f"{base}..HEAD", "--"]
    subjects = subprocess.run(log, capture_output=True, text=True, errors="replace").stdout
    numbers = dict.fromkeys(re.findall(r"(?m)\(#(\d+)\)$", subjects))
    # The number may be an issue's, and only a pattern is allowed to match nothing.
    patterns = [f"+refs/pull/{number}/head*:refs/pull/{number}/head*" for number in numbers]
    if patterns and (error := fetch("origin", *patterns)):
        warn(f"The accept trailers of squashed pull requests could not be fetched. {error}")


def has_merge_base(ref: str) -> bool:
    return attempt("git", "merge-base", "--end-of-options", ref, "HEAD")


def is_shallow() -> bool:
    return subprocess.check_output(["git", "rev-parse", "--is-shallow-repository"]) == b"true\n"


def fetch(*arguments: str) -> str:
    """Run `git fetch`, and return any error that it gave."""
    command = ["git", "fetch", "--quiet", "--no-tags", *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    except OSError as error:
        return f"git did not start: {error}"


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
    if inputs["command"] not in ("pr", "run", "route"):
        raise ValueError("the input `command` must be pr, run or route")
    yield inputs["command"]
    yield from (f"--{name}={inputs[name]}" for name in OPTIONS if inputs[name])
    yield from (f"--runner={name.strip()}" for name in inputs["runner"].split(",") if name.strip())
    yield from (f"--accept={name}" for name in lines(inputs["accept"]))
    for name in SWITCHES:
        if (value := inputs[name].lower()) not in ("", "true", "false"):
            raise ValueError(f"the input `{name}` must be true or false")
        if value:
            yield f"--{name}" if value == "true" else f"--no-{name}"
    if ref := baseline_ref(inputs):
        flag = "--base" if inputs["command"] == "pr" else "--baseline-ref"
        yield f"{flag}={as_fetched(ref)}"
    if inputs["comment"]:
        yield f"--report=markdown={temporary / COMMENT_FILE}"
    if limit := markdown_limit(inputs):
        yield f"--markdown-max-chars={limit}"
    yield f"--store={temporary / 'skill-lens-store'}"
    yield "--"
    yield from lines(inputs["path"])


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def markdown_limit(inputs: Inputs) -> str:
    asked = inputs["markdown-max-chars"]
    if inputs["comment"] and (not asked or asked.isdecimal()):
        return str(min(int(asked or COMMENT_CHARACTERS), COMMENT_CHARACTERS))
    if inputs["markdown-output"] and not asked:
        return str(SUMMARY_CHARACTERS)
    return asked


def publish(inputs: Inputs, code: int, written: dict[str, Path]) -> None:
    rate = ""
    with suppress(KeyError, OSError, ValueError):
        summary = json.loads(written["json"].read_bytes())["summary"]
        # A change that needs no run passes, and has no rate.
        if summary["total"] or code:
            rate = summary["pass_rate"]
    outputs = {"exit-code": code, "passed": str(code == 0).lower(), "pass-rate": rate}
    outputs |= {f"{kind}-report": path for kind, path in reports(inputs).items()}
    write_outputs(outputs)
    if inputs["step-summary"].lower() == "true":
        with suppress(KeyError, OSError), open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as page:
            page.write(written["markdown"].read_bytes())


def reports(inputs: Inputs) -> dict[str, Path]:
    named = {kind: inputs[f"{kind}-output"] for kind in REPORTS}
    return {kind: Path(name).absolute() for kind, name in named.items() if name}


def baseline_ref(inputs: Inputs) -> str:
    ref = inputs["baseline-ref"]
    # GitHub gives zeros for the commit before a branch's first push.
    if inputs["baseline"] or set(ref) == {"0"}:
        return ""
    # The input's default can lag behind the true base, which `pr` finds for itself.
    if inputs["command"] == "pr" and ref == base_in_event():
        return ""
    return ref


def base_in_event() -> object:
    """The commit that `baseline-ref` has as its default."""
    event = read_event()
    if "pull_request" in event:
        return event["pull_request"]["base"]["sha"]
    if "merge_group" in event:
        return event["merge_group"]["base_sha"]
    return event.get("before") if event.get("ref") == f"refs/heads/{base_branch()}" else None


def base_branch() -> str:
    """The branch that the change is meant for."""
    event = read_event()
    if "pull_request" in event:
        return str(event["pull_request"]["base"]["ref"])
    if "merge_group" in event:
        return str(event["merge_group"]["base_ref"]).removeprefix("refs/heads/")
    return str(event.get("repository", {}).get("default_branch", "HEAD"))


def program(temporary: Path, name: str) -> str:
    return str(temporary / "skill-lens" / ("Scripts" if os.name == "nt" else "bin") / name)


def main(step: str) -> int:
    inputs = read_inputs()
    temporary = Path(os.environ["RUNNER_TEMP"]).absolute()
    os.chdir(inputs["working-directory"] or ".")
    return {"inputs": pass_on_inputs, "prepare": prepare, "run": run}[step](inputs, temporary)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
