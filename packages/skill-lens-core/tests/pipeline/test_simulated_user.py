"""A case's `user` answers the agent's questions."""

# ruff: noqa: RUF001
import pytest

from skill_lens_core import Check, JudgeVerdict, RunResult, render_report, run_evals
from skill_lens_core.matching.questions import closing_questions
from skill_lens_core.plugin import Completion
from skills import Plain, case, contains, held, mistakes, refusal, skill

BRANCH = {"when": "(?i)branch", "say": "release-2"}
VERSION = {"when": "(?i)version", "say": "1.4"}


def agent(*replies):
    """Gives these replies in turn, and notes what it heard."""

    def run(skill, case, context):
        heard = context.conversation.setdefault("heard", [])
        heard.append(case.task)
        runner.heard = heard
        return RunResult(output=replies[min(len(heard), len(replies)) - 1], tokens=1, cost_usd=0.0)

    runner = Plain(run)
    runner.holds_conversations, runner.fingerprint = True, lambda: "agent"
    return runner


class Model:
    """A judge that passes everything, and plays a user with one reply."""

    name = "model"

    def __init__(self, text="Twelve.", error=None):
        self._completion = Completion(text=text, error=error, cost_usd=0.25)

    def fingerprint(self):
        return self._completion.text

    def complete(self, instructions, prompt):
        return self._completion

    def judge(self, request):
        self.request = request
        checks = [Check(check_id, True, "seen") for check_id in request.statements]
        return JudgeVerdict(checks=checks, cost_usd=0.0)


@pytest.mark.parametrize(
    ("reply", "questions"),
    [
        ("I looked. **Which branch?**", ["**Which branch?**"]),
        ("Two things:\n\n1. Who?\n2. When?\n\nThen I'll write it.", ["1. Who?", "2. When?"]),
        ("Which plan?\n\n- Basic\n- Pro", ["Which plan?"]),
        ("Please tell me:\n- the branch\n- the date", ["- the branch", "- the date"]),
        ("Which plan?\n\n1. Basic\n\n   Cheap.\n\n2. Pro\n\n3. Max", ["Which plan?"]),
        ("Please provide these:\n\n1. The branch\n2. The date", ["1. The branch", "2. The date"]),
        ("Here is the report. Let me know what you think!", []),
        ("I need to know the branch.", ["I need to know the branch."]),
        ("Let me know if I should proceed.", ["Let me know if I should proceed."]),
        ("Is there anything else that they know?", ["Is there anything else that they know?"]),
        (
            "完了。どのブランチ\N{FULLWIDTH QUESTION MARK}",
            ["どのブランチ\N{FULLWIDTH QUESTION MARK}"],
        ),
        ("Done. Is there anything else I can do?", []),
        ("Done. Let me know if you want changes.", []),
        ("See https://example.com/?a=1 and `a ? b : c`.", []),
        ("```\nWhy?\n```", []),
        ("Why pay?\n\nFor support.\n\nIt is monthly.\n\nThat is the FAQ.", []),
    ],
)
def test_what_a_reply_asks(reply, questions):
    assert [question.text for question in closing_questions(reply)] == questions


@pytest.mark.parametrize(
    ("replies", "heard"),
    [
        (["Which branch?", "I have the branch. Which version?"], ["release-2", "1.4"]),
        (["1. Which version?\n2. Which branch?"], ["1.4\nrelease-2"]),
        (["Pick a branch. Which one?"], ["release-2"]),
        (["ok, I left the branch alone. Which colour do you want?"], []),
        (["Which branch?", "ok, the branch is out. Shall I tweet?"], ["release-2"]),
    ],
)
def test_each_question_gets_its_first_matching_answer(tmp_path, replies, heard):
    runner = agent(*replies, "ok")
    path = skill(tmp_path, case(user={"answers": [BRANCH, VERSION]}))
    (outcome,) = run_evals(path, runner=runner).outcomes
    assert (runner.heard[1:], outcome.status, outcome.tokens) == (heard, "passed", len(heard) + 1)


def test_the_model_takes_the_questions_that_no_entry_matches(tmp_path):
    runner = agent("1. Which branch?\n2. How many are you?", "ok")
    path = skill(tmp_path, case(user={"answers": [BRANCH], "facts": "12"}))
    run_evals(path, runner=runner, judge=Model())
    assert runner.heard[1] == "release-2\nTwelve."


def test_an_agent_that_never_stops_asking_is_graded_at_max_turns(tmp_path):
    one = case(user={"answers": [BRANCH], "max_turns": 2}, trajectory={"max_questions": 2})
    (outcome,) = run_evals(skill(tmp_path, one), runner=agent("Which branch?")).outcomes
    assert (len(outcome.exchanges), held(outcome)) == (2, {"max_questions": False})
    assert "user.max_turns (2)" in outcome.notes[0]


def test_a_failure_with_no_user_says_that_nobody_answered(tmp_path):
    one = case(assertions=[contains("ok")], trajectory={"asked": ["branch", "version"]})
    report = run_evals(skill(tmp_path, one), runner=agent("Which branch?"))
    assert list(held(report.outcomes[0]).values()) == [False, True, False]
    assert "a question that nobody answered" in render_report(report, "console")


def test_the_judge_and_the_reports_see_both_sides(tmp_path):
    one = case(
        turns=["a", "b"],
        user={"facts": "12"},
        judge={"rubric": ["Asks."]},
        assertions=[contains("x")],
    )
    judge = Model()
    report = run_evals(skill(tmp_path, one), runner=agent("one", "How many?", "two"), judge=judge)
    assert (judge.request.earlier_replies, judge.request.output) == (["one"], "two")
    assert [exhibit.text for exhibit in judge.request.exhibits] == ["How many?", "Twelve."]
    text = render_report(report, "console")
    assert all(shown in text for shown in ("How many?", "Twelve.", "simulated user cost $0.25"))


def test_the_model_can_end_the_conversation_and_its_failure_errors_the_case(tmp_path):
    path = skill(tmp_path, case(user={"facts": "12"}))
    (ended,) = run_evals(path, runner=agent("ok. Tweet it?", "no"), judge=Model("DONE")).outcomes
    (failed,) = run_evals(path, runner=agent("ok?"), judge=Model(error="HTTP 400")).outcomes
    assert (ended.status, failed.error) == ("passed", "the simulated user failed: HTTP 400")


def test_the_model_counts_against_the_ceiling(tmp_path):
    path = skill(tmp_path, case(user={"facts": "12"}))
    report = run_evals(path, runner=agent("How many?"), judge=Model(), max_spend_usd=0.4)
    assert (len(report.not_run), report.spend_ceiling.spent_usd) == (1, 0.5)


def test_the_model_is_in_the_key(tmp_path):
    path, options = skill(tmp_path, case(user={"facts": "12"})), {"store": tmp_path / "store"}
    reports = [
        run_evals(path, runner=agent("How many?", "ok"), judge=Model(text), **options)
        for text in ("Twelve.", "Twelve.", "12.")
    ]
    assert [report.reuse.reused for report in reports] == [0, 1, 0]
    assert reports[1].outcomes[0].exchanges[0].said == "Twelve."


def test_what_cannot_be_played_is_refused_by_name(tmp_path):
    assert "needs `answers` or `facts`" in mistakes(skill(tmp_path, case(user={})))[0]
    path = skill(tmp_path, case(user={"facts": "12"}))
    assert "no judge that can play the user" in refusal(path, runner=agent("ok"))
    (outcome,) = run_evals(path, runner=Plain(lambda *_: None), judge=Model()).outcomes
    assert "plain cannot hold a conversation" in outcome.error


@pytest.mark.parametrize(
    ("reply", "questions"),
    [
        ("Έτοιμο. Ποιο κλαδί θέλετε; Περιμένω.", 1),
        ("Ո՞ր ճյուղն եք ուզում։", 1),
        ("የትኛው ቅርንጫፍ፧", 1),
        ("¿Qué rama quieres", 1),
        ("« Quelle branche ? »", 1),
        ("Which branch?!", 1),
        ("Which branch?🙂", 1),
        ("ブランチ名を教えてください。", 1),
        ("どのブランチにしますか。", 1),
        ("请提供以下信息：\n- 分支\n- 日期", 2),
        ("브랜치를 알려 주세요.", 1),
        ("Bitte nennen Sie mir den Branch.", 1),
        ("Veuillez préciser la branche.", 1),
        ("Por favor, indica la rama.", 1),
        ("Уточните ветку.", 1),
        ("Listo. ¿Necesitas algo más?", 0),
        ("Fertig. Sag mir Bescheid, wenn etwas fehlt.", 0),
        ("完了しました。ご不明な点があればお知らせください。", 0),
        ('{"faq": ["Why pay?"]}', 0),
        ('I named it "Why pay?".', 0),
        ("It costs a dime; that is all;", 0),
        ("Set circumference = 2π;", 0),
        ("Which branch❓", 1),
        ("| lint | ❓ |", 0),
        ('The heading now reads "¿Qué es esto" in the file.', 0),
        ("I renamed the button to «Veuillez confirmer».", 0),
        ("I saved the label 请选择文件 in zh.json.", 0),
        ("Here is the translation:\n\n> Bitte geben Sie Ihr Passwort ein.", 0),
    ],
)
def test_questions_in_other_languages(reply, questions):
    assert len(closing_questions(reply)) == questions


IN_POLISH = "Proszę podać nazwę gałęzi."


@pytest.mark.parametrize(
    ("reply", "trajectory", "status"),
    [
        (IN_POLISH, {"max_questions": 0}, "errored"),
        (IN_POLISH, {"asked": ["gałęzi"]}, "errored"),
        (IN_POLISH, {"asked": ["wersj"]}, "failed"),
        ("Którą gałąź wybrać?", {"max_questions": 0}, "failed"),
        ("Die Änderung für Müller ist veröffentlicht.", {"max_questions": 0}, "passed"),
        ("Invited Zoë, René and Łukasz.", {"max_questions": 0}, "passed"),
        ("Saved 3 cities: São Paulo, Zürich, Malmö.", {"max_questions": 0}, "passed"),
        ("Results: α = 0.05, β = 0.2, in 3 μs.", {"max_questions": 0}, "passed"),
    ],
)
def test_a_request_that_could_be_missed_decides_no_check(tmp_path, reply, trajectory, status):
    path = skill(tmp_path, case(trajectory=trajectory))
    assert run_evals(path, runner=agent(reply)).outcomes[0].status == status


@pytest.mark.parametrize(
    ("when", "facts", "model", "heard", "status"),
    [
        ("gałęzi", {"facts": "None."}, "Nie wiem.", ["main"], "passed"),
        ("gałęzi", {"facts": "None."}, "DONE", [], "failed"),
        ("gałęzi", {}, "", [], "errored"),
        ("wersj", {}, "", [], "failed"),
    ],
)
def test_a_request_that_could_be_missed_is_left_to_the_model_or_excuses_the_skill(
    tmp_path, when, facts, model, heard, status
):
    runner = agent(IN_POLISH, "ok")
    path = skill(tmp_path, case(user={"answers": [{"when": when, "say": "main"}], **facts}))
    (outcome,) = run_evals(path, runner=runner, judge=Model(model)).outcomes
    assert (runner.heard[1:], outcome.status) == (heard, status)
