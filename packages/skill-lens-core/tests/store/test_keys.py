"""Every field that can act on a run is in the store's key, or is declared harmless."""

import sqlite3
from contextlib import closing
from dataclasses import fields, replace
from typing import get_args

import pytest

from simulated import Model, run_on
from skill_lens_core import EvalCase, RunResult, Settings, Skill, run_evals
from skill_lens_core.cache.keys import StoreKeys
from skill_lens_core.cache.run_inputs import CASE_LABELS, HARMLESS_SETTINGS, without_checks
from skill_lens_core.llm.chat import Reply, Usage
from skill_lens_core.models.case import CaseInputs, InputFile, WorkspaceSpec
from skill_lens_core.models.checks import Budget, Trajectory
from skill_lens_core.models.conditions import LimitName
from skill_lens_core.models.fake_programs import FakeProgram
from skill_lens_core.models.guards import Guard
from skill_lens_core.models.mcp_servers import McpServerSpec
from skill_lens_core.models.mocks import MockTool
from skill_lens_core.models.results import ItemId
from skill_lens_core.models.simulated_user import UserSpec
from skill_lens_core.models.skill import AgentPlugin, Bundle
from skill_lens_core.planning.plan import WorkItem
from skills import Plain, case, cases_of, contains, skill, write

OTHER_CASE_VALUES = {
    "name": "other",
    "task": "other",
    "sessions": ["a", "b"],
    "turns": ["a", "b"],
    "mode": "offered",
    "tags": ["t"],
    "skills": ["n"],
    "tools": [MockTool(name="t")],
    "workspace": WorkspaceSpec(files={"a": "a"}),
    "limits": {"max_calls": 1},
    "inputs": (InputFile("a", Skill("").path),),
    "build_context": (InputFile("Dockerfile", Skill("").path),),
    "listed_files": ("a",),
    "max_turns": 1,
    "decision_turns": 1,
    "stop_on_load": ("",),
    "lists_skills": True,
    "commands": [FakeProgram(name="gh", returns=[{}])],
    "skill_uses_bash": True,
    "mcp_servers": {"db": McpServerSpec(command="serve")},
    "user": UserSpec(answers=[{"say": "yes"}]),
}
OTHER_SETTINGS = {
    "reasoning_effort": "low",
    "service_tier": "flex",
    "model": "a:b",
    "base_url": "http://a",
    "temperature": 1.0,
    "max_output_tokens": 1,
    "max_requests": 1,
    "max_file_bytes": 1,
    "max_files": 1,
    "max_total_bytes": 1,
    "allow_scripts": True,
    "script_sandbox": "off",
    "script_timeout_seconds": 1.0,
    "max_script_output_bytes": 1,
    "script_interpreters": {},
    "product_sandbox": "off",
    "prices": {"m": {"input": 1, "output": 1}},
    "runners": {"plain": {"a": 1}},
    "allow_shell": False,
    "setup_hosts": ["example.com"],
    "setup_timeout_seconds": 1.0,
    "command_timeout_seconds": 1.0,
    "max_disk_bytes": 1,
    "max_memory_bytes": 1,
    "max_processes": 1,
}
OTHER_SKILL_VALUES = {
    "name": "other",
    "description": "other",
    "instructions": "other",
    "frontmatter": "other",
    "bundle": Bundle(("a",)),
    "plugin": AgentPlugin("p", Skill("").directory, (), (), ()),
    "place": "skills/s",
}
# The version is read from the frontmatter, files count by content, and guards are in the case.
HARMLESS_SKILL_FIELDS = {"version", "path", "guards"}
A_CASE = EvalCase(name="c", task="t")


def key(case=A_CASE, skill=Skill("s"), **settings):  # noqa: B008
    item = WorkItem(ItemId(skill_name="s", case_name="c", runner="plain"), skill, case)
    keys = StoreKeys([], (), Settings(), judge=None)
    options = {"reads_only_inputs": False, "installs_plugins": True}
    return keys.of(item, "agent", Settings(**settings), **options).digest


@pytest.fixture
def live_guard(tmp_path) -> Guard:
    guard = '{"evals": [{"name": "g", "check": "path_restrict", "allow": ["a"]}]}'
    return cases_of(skill(tmp_path, case(), files={"evals.yaml": guard}))[0].guards[0]


@pytest.mark.parametrize("field", sorted(CaseInputs.model_fields.keys() | CASE_LABELS))
def test_each_input_and_label_of_a_case_is_in_the_key(field, live_guard):
    values = OTHER_CASE_VALUES | {"guards": (live_guard,)}
    assert field in values, "give it another value here"
    assert key(A_CASE.model_copy(update={field: values[field]})) != key()


def test_every_other_field_of_a_case_is_hidden_from_the_runner():
    others = EvalCase.model_fields.keys() - CaseInputs.model_fields.keys() - CASE_LABELS
    assert without_checks(A_CASE.model_copy(update=dict.fromkeys(others, "seen"))) == A_CASE


@pytest.mark.parametrize("limit", get_args(LimitName))
def test_each_limit_is_in_the_key(limit):
    one, two = (key(A_CASE.model_copy(update={"limits": {limit: most}})) for most in (1, 2))
    assert one != two


@pytest.mark.parametrize("field", sorted(Settings.model_fields.keys() - HARMLESS_SETTINGS))
def test_each_setting_is_in_the_key_or_declared_harmless(field):
    assert field in OTHER_SETTINGS, "give it another value here, or add it to HARMLESS_SETTINGS"
    assert key(**{field: OTHER_SETTINGS[field]}) != key()


@pytest.mark.parametrize("field", sorted({f.name for f in fields(Skill)} - HARMLESS_SKILL_FIELDS))
def test_each_field_of_a_skill_is_in_the_key_or_declared_harmless(field):
    assert key(skill=replace(Skill("s"), **{field: OTHER_SKILL_VALUES[field]})) != key()


@pytest.mark.parametrize("checks", [Trajectory, Budget])
def test_a_runner_sees_no_check_but_the_limits_that_are_in_the_key(tmp_path, checks):
    seen = []
    runner = Plain(lambda skill, case, context: seen.append(case) or RunResult(output="ok"))
    runner.fingerprint = lambda: 1
    limits = {"max_tokens": 1, "max_cost_usd": 1, "max_latency_ms": 1}
    trajectory = {"max_calls": 1, "called": ["t"]}
    written = case(assertions=[contains("ok")], budget=limits, trajectory=trajectory)
    run_evals(skill(tmp_path, written), runner=runner)
    shown = getattr(seen[0], checks.__name__.lower()).model_dump(exclude_defaults=True)
    assert shown.keys() == {"max_tokens", "max_cost_usd", "max_calls"} & checks.model_fields.keys()
    assert (seen[0].assertions, seen[0].file) == ([], None)


def test_a_key_is_the_one_that_existing_stores_hold(tmp_path):
    runner = Plain(lambda *_: RunResult(output="ok", tokens=1))
    runner.fingerprint = lambda: 1
    limited = case(workspace={}, budget={"max_tokens": 5}, trajectory={"max_calls": 2})
    run_evals(skill(tmp_path, limited), runner=runner, store=tmp_path / "store")
    with closing(sqlite3.connect(tmp_path / "store/store.sqlite3")) as store:
        ((parts,),) = store.execute("SELECT parts FROM results")
    # The runner's part is left out, as a new setting rightly changes it.
    assert parts.split()[:2] == ["e27765f0", "378dcc5d"]


def test_a_runner_that_reads_tags_gets_no_stale_pass(tmp_path):
    runner = Plain(lambda skill, case, context: RunResult(output=case.tags[0]))
    runner.fingerprint = lambda: 1
    passes = [
        run_evals(skill(tmp_path, case(tags=[tag])), runner=runner).gate.passed
        for tag in ("ok", "no")
    ]
    assert passes == [True, False]


def answering(names):
    model = Model(lambda _: Reply("ok", usage=Usage(1, 1), model=names[len(model.requests) % 2]))
    model.served = "weights"
    return model


def test_a_model_runner_pays_nothing_for_a_new_name_or_tag(tmp_path):
    run_on(answering("aa"), skill(tmp_path, case("old")))
    assert run_on(answering("aa"), skill(tmp_path, case("new", tags=["t"]))).reuse.reused == 1


def test_an_endpoint_that_answers_under_two_names_keeps_its_results(tmp_path):
    path = skill(tmp_path, case())
    reused = [run_on(answering("ab"), path, repeat=n).reuse.reused for n in (6, 7, 8, 8)]
    assert reused == [0, 6, 7, 8]


def test_a_skill_that_chooses_its_own_model_replaces_no_other(tmp_path):
    def run(skill, case, context):
        asked = "haiku" if skill.name == "b" else "sonnet"
        return RunResult(output="ok", requested_model=asked, model=f"{asked}-{release}")

    runner, release = Plain(run), 1
    runner.fingerprint = lambda: 1
    run_evals(skill(tmp_path, case(), name="a"), runner=runner)
    skill(tmp_path, case(), name="b")
    assert run_evals(tmp_path, runner=runner).reuse.reused == 1
    write(skill(tmp_path, case(), name="c"), {"notes": ""})
    release = 2
    ages = [o.age_seconds is not None for o in run_evals(tmp_path, runner=runner).outcomes]
    assert ages == [False, True, False]
