from pathlib import Path

import pytest

from skill_lens_core import UserError, load_settings
from skill_lens_core.loading.config import suites_mapped_here
from skills import write


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_nearest_file_is_read_and_flags_beat_it(tmp_path, monkeypatch):
    write(tmp_path, {"skill-lens.toml": '\ufeffrepeat = 3\r\nmodel = "a:b"\r\n', "x/y/z": ""})
    monkeypatch.chdir(tmp_path / "x/y")
    settings = load_settings(model="c:d")
    assert (settings.repeat, settings.model, settings.overridden) == (3, "c:d", {"model"})


def test_a_baseline_flag_replaces_the_files_choice(tmp_path):
    write(tmp_path, {"skill-lens.toml": 'baseline = "none"'})
    assert load_settings(baseline_ref="main").baseline_kind == "previous"
    assert load_settings(baseline_ref="main").baseline == ""


def test_interpreter_keys_lose_case_and_dot(tmp_path):
    write(tmp_path, {"skill-lens.toml": '[script_interpreters]\n".JS" = ["node"]'})
    assert load_settings().script_interpreters == {"js": ["node"]}


@pytest.mark.invariant(11, 17)
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("min_pass_rate = nan", "must be a finite number"),
        ("min_pass_rate = 90", "at most 1"),
        ("min_delta = nan", "must be a finite number"),
        ("per_skill_min = {a = nan}", "must be a finite number"),
        ("max_spend_usd = inf", "must be a finite number"),
        ("max_spend_usd = 0", "above 0"),
        ("min_pas_rate = 1", "did you mean 'min_pass_rate'"),
        ("api_key = 'sk-1'", "unknown key"),
        ("tags = ['a']", "unknown key"),
        ("repeat = true", "whole number"),
        ("retries = 3", "repeated"),
        ("concurrency = 0", '"auto" or a number'),
        ("temperature = 'hot'", '"unset"'),
        ("default_runner = []", "at least 1"),
        ("default_runner = ['a', 'a']", "named twice"),
        ("baseline = 'prev'", "baseline: cannot be"),
        ("base_url = 'localhost:8080'", r"http\(s\) URL"),
        ("base_url = 'http://h:port'", r"http\(s\) URL"),
        ("judge_base_url = 'https://me:sk-1@h/v1'", "user or password"),
        ("model = openai:x", "needs quotes"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, line, message):
    write(tmp_path, {"skill-lens.toml": f"retries = 1\n{line}\n"})
    with pytest.raises(UserError, match=f"^skill-lens.toml:2: .*{message}") as caught:
        load_settings()
    assert "sk-1" not in str(caught.value)


def test_mistakes_in_the_file_and_the_flags_come_together(tmp_path):
    write(tmp_path, {"skill-lens.toml": "repeat = 0"})
    with pytest.raises(UserError, match=r"(?s)toml:1: repeat.*--min-pass-rate"):
        load_settings(min_pass_rate=float("nan"))


def test_a_missing_file_is_a_mistake():
    with pytest.raises(UserError, match=r"gone\.toml: cannot be read"):
        load_settings("gone.toml")


def test_a_config_that_cannot_be_opened_is_a_mistake_for_any_command(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    write(tmp_path, {"skill-lens.toml": ""})
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(UserError, match="toml: cannot be read: Permission denied"):
        suites_mapped_here()
