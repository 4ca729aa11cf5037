from datetime import date

import pytest

from skill_lens_core.llm.retirements import retirement_notice


@pytest.mark.parametrize(
    ("model", "notice"),
    [
        ("openai:gpt-4o-mini", "retires on 2027-01-14; use openai:gpt-6-luna."),
        ("openai-chat:gpt-4.1", "retires on 2027-01-14; use openai-chat:gpt-6-luna."),
        ("deepseek:deepseek-chat", "was retired on 2026-07-24; use deepseek:deepseek-flash."),
        ("openai:gpt-5.4-cyber", "was retired on 2026-10-01; choose another model."),
        (
            "anthropic:claude-mythos-preview",
            "is deprecated, with no retirement date yet; choose another model.",
        ),
    ],
)
def test_a_notice_has_the_date_and_the_successor(model, notice):
    assert retirement_notice(model, date(2027, 1, 2)) == f"{model} {notice}"


def test_a_model_is_retired_from_its_day_on():
    assert "was retired" in retirement_notice("openai:gpt-4o-mini", date(2027, 1, 14))


def test_a_successor_that_is_retiring_too_is_passed_over():
    assert retirement_notice("openai:o1-mini").endswith("use openai:gpt-5.6-terra.")


@pytest.mark.parametrize("model", ["openai:gpt-6-luna", "azure:gpt-4o", "gpt-4o", "openai:", ""])
def test_other_models_get_no_notice(model):
    assert retirement_notice(model) == ""
