"""A new attempt at one case cannot undo a confirmed regression."""

import pytest

from skill_lens_core import Check, JudgeVerdict, RunResult, UserError, run_evals, stored_history
from skills import SKILL_MD, Plain, case, commit, git, skill, write


class World:
    """A runner and a judge, under which the edited skill fails `fragile` unless it is lucky."""

    name = "judge"

    def __init__(self, root, is_judged):
        self.root, self.is_judged, self.is_lucky = root, is_judged, False
        self.runner = Plain(self.play)
        self.runner.fingerprint = self.fingerprint

    def fingerprint(self):
        return 1

    def play(self, skill, case, context):
        is_broken = "BAD" in skill.instructions and case.name == "fragile"
        return RunResult(
            output="no" if is_broken and (self.is_judged or not self.is_lucky) else "ok"
        )

    def judge(self, request):
        passed = request.output == "ok" or self.is_lucky
        checks = [Check(name, passed, request.output) for name in request.statements]
        return JudgeVerdict(checks=checks)

    def run(self, **options):
        return run_evals(self.root, runner=self.runner, judge=self, **options)

    def gate(self, **options):
        return self.run(pr=True, baseline_ref="main", blame=False, **options)


@pytest.fixture(params=["assertion", "rubric"])
def regressed(tmp_path, request):
    checks = {"judge": {"rubric": ["It agrees"]}} if request.param == "rubric" else {}
    skill(tmp_path, case("fragile", task="x", tags=["t"], **checks), case("sturdy"))
    commit(tmp_path)
    git(tmp_path, "switch", "-c", "edit")
    write(tmp_path, {"demo/SKILL.md": SKILL_MD.format(name="demo") + "BAD"})
    world = World(tmp_path, is_judged=bool(checks))
    assert world.gate().confirmation.verdict == "regressed"
    world.is_lucky = True
    return world


@pytest.mark.parametrize(
    "narrowed", [{"only": ["demo::fragile"]}, {"case": "frag"}, {"tags": ["t"]}]
)
def test_a_lucky_attempt_passes_and_the_whole_gate_still_fails(regressed, narrowed):
    for attempt in (regressed.gate, regressed.run):
        report = attempt(fresh=True, **narrowed)
        assert (report.summary.passed, report.reuse.reused) == (1, 0)
        assert "does not replace them" in report.notices[0].text
    again = regressed.gate()
    assert (again.gate.passed, again.confirmation.verdict, again.reuse.fresh) == (
        False,
        "regressed",
        0,
    )


def test_neither_can_a_run_of_the_failed_cases(regressed):
    assert regressed.run(failed=True).gate.passed
    assert not regressed.gate().gate.passed
    with pytest.raises(UserError, match="would leave cases out of the gate"):
        regressed.gate(failed=True)


def test_a_fresh_run_of_every_case_does_replace_them(regressed):
    assert regressed.gate(fresh=True).gate.passed
    assert regressed.gate().gate.passed
    assert regressed.run(fresh=True, only=["demo::fragile"]).notices == []


def test_a_lucky_attempt_does_not_move_the_start_of_the_failure(regressed):
    (before,) = stored_history().series[0].failing
    regressed.run(fresh=True, only=["demo::fragile"])
    regressed.gate()
    assert stored_history().series[0].failing == [before]
