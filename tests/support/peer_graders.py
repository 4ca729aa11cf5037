"""Grade generated work with our checks and with the real Vally and skillgrade, and count.

`python tests/support/peer_graders.py DIRECTORY` needs `@microsoft/vally-cli` and `skillgrade` to be
installed there with npm.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from foreign_suites import agent, repository, skillgrade, vally
from skill_lens_core import Settings, run_evals
from skill_lens_core.model_adapter import ModelRunner
from skills import write

WORDS = ["alpha", "Beta", "GAMMA", "é", "É", "42", "٣", "a.b", "_x", "\n", "\r\n", " ", "İ"]
PATTERNS = [r"\bbeta\b", r"(?i)\bbeta", r"^\w+$", r"(?m)^\w+$", r"\d", r"(?s)a.*B", r"a.*B", r"é\b"]
PATTERNS += [r"(?i)é", r"\s$", r"(?<=a)\.b", r"[^\x00-\x7f]{2}", r"(a)\1|42$"]
PATHS = ["a.txt", "b.md", "src/c.py", "src/deep/d.py", ".hidden.txt", "src/.e/f.md"]
GLOBS = [*PATHS[:3], "*.txt", "**/*.py", "src/*", "src/**", "**/*.{md,py}", "?.md", "[ab].*", "src"]
COMMANDS = ["cat a.txt", "ls src; exit 2", "false; echo alpha", "echo Beta >&2"]


def text(rng):
    return "x" + "".join(rng.choices(WORDS, k=rng.randint(1, 6))) + "x"[: rng.randint(0, 1)]


def work(rng):
    return text(rng), {path: text(rng) for path in rng.sample(PATHS, rng.randint(1, 4))}


def vally_grader(rng):
    word, pattern, path = rng.choice(WORDS[:9]), rng.choice(PATTERNS), rng.choice(GLOBS)
    options = {
        key: rng.random() < 0.5 for key in ("case_sensitive", "negate") if rng.random() < 0.4
    }
    no, call = (
        rng.choice(["", "not-"]),
        {"name": rng.choice(["create", "^view$"]), "path": r"\.py$"},
    )
    return rng.choice(
        [
            (f"output-{no}contains", {"substring": word} | options),
            (f"output-{no}matches", {"pattern": pattern, "negate": rng.random() < 0.5}),
            (f"file-{no}exists", {"path": path}),
            (f"file-{no}contains", {"path": path, "value": word}),
            (f"file-{no}matches", {"path": path, "pattern": pattern}),
            ("tool-calls", {rng.choice(["required", "disallowed", "sequence"]): [call]}),
            ("tool-call-count", {"max": rng.randint(1, 4)}),
            ("run-command", {"command": rng.choice(COMMANDS), "stdout_matches": pattern}),
        ]
    )


def ours(root, reply, files):
    runner = ModelRunner(agent(reply, files), Settings())
    return run_evals(root, runner=runner, store="").outcomes[0]


def run_tool(command, cwd, stdin=""):
    env = {"PATH": os.environ["PATH"], "HOME": str(cwd), "DO_NOT_TRACK": "1"}
    return subprocess.run(command, cwd=cwd, env=env, input=stdin, text=True, capture_output=True)


def against_vally(rng, root, programs):
    (reply, files), graders = work(rng), [vally_grader(rng) for _ in range(20)]
    weights = {kind: rng.randint(1, 5) for kind, _ in graders}
    weights = {kind: weight / sum(weights.values()) for kind, weight in weights.items()}
    suite = vally(*graders, scoring={"threshold": 0.5, "weights": weights})
    write(repository(root, {"evals/demo/eval.yaml": suite}) / "work", files)
    made = [
        {"tool_call_id": path, "function_name": "create", "arguments": {"path": path}}
        for path in files
    ]
    results = {"results": [{"source_call_id": path, "content": "ok"} for path in files]}
    steps = [
        {"step_id": 1, "source": "user", "message": "Go."},
        {
            "step_id": 2,
            "source": "agent",
            "message": "",
            "tool_calls": made,
            "observation": results,
        },
        {"step_id": 3, "source": "agent", "message": reply},
    ]
    trace = {"schema_version": "ATIF-v1.6", "session_id": "s", "steps": steps}
    trace["agent"] = {"name": "a", "version": "1"}
    flags = ["-e", "evals/demo/eval.yaml", "--stimulus=s", "--workspace=work", "--output=jsonl"]
    done = run_tool([programs / "vally", "grade", *flags], root, json.dumps(trace))
    theirs, outcome = json.loads(done.stdout)["gradeResult"], ours(root, reply, files)
    for grader, their, our in zip(
        graders, theirs["details"], outcome.scores[0].checks, strict=True
    ):
        yield (
            "Vally's graders",
            (their["passed"], their["score"]) == (our.passed, our.passed or our.credit),
            (grader, their["evidence"], their["score"], our.evidence),
        )
    yield (
        "Vally's scores",
        abs(theirs["score"] - outcome.score) < 1e-6,
        (theirs["score"], outcome.score),
    )


def against_skillgrade(rng, root, programs):
    reply, files = work(rng)
    graders = []
    for _ in range(4):
        score = rng.choice([0, 0.25, 1, 7, -1, '"0.5"'])
        printed = rng.choice(['{"score": %s}', 'noise {"score": %s} more'])
        test = rng.choice([f"test -f {rng.choice(PATHS)} &&", "false;", "grep -qs alpha *.txt &&"])
        run = f"{test} echo '{printed % score}'; exit {rng.randint(0, 1)}"
        graders.append({"type": "deterministic", "run": run, "weight": rng.randint(1, 4) / 10})
    write(root / "work", files)
    copy = {"agent": "command", "command": f"cp -r {root}/work/. .", "trials": 1, "threshold": 0.3}
    repository(root, {"skills/demo/eval.yaml": skillgrade(*graders, **copy)})
    done = run_tool([programs / "skillgrade", "--ci", f"--output={root}/out"], root / "skills/demo")
    theirs = json.loads(next(root.glob("out/*/results/*.json")).read_bytes())["pass_rate"]
    outcome = ours(root / "skills", reply, files)
    yield (
        "skillgrade's scores",
        abs(theirs - outcome.score) < 1e-6,
        (graders, theirs, outcome.score),
    )
    yield "skillgrade's verdicts", (done.returncode == 0) == (outcome.status == "passed"), graders


if __name__ == "__main__":
    agreements = {}
    for seed in range(100, 130):
        for compare in (against_vally, against_skillgrade):
            with tempfile.TemporaryDirectory() as scratch:
                programs = Path(sys.argv[1], "node_modules/.bin").resolve()
                for what, agrees, detail in compare(random.Random(seed), Path(scratch), programs):
                    agreements.setdefault(what, []).append(agrees)
                    if not agrees:
                        print("differs:", what, detail)
    for what, found in agreements.items():
        print(f"{what}: {sum(found)} of {len(found)} agree")
