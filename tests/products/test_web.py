"""Tools that the provider runs reach the web from its side, so only the config turns them on."""

import pytest

from skill_lens_core import UserError
from skills import SKILL_MD, case, contains

WEB_TOOLS = {
    "claude-code": {"WebSearch"},
    "codex": {"web_search"},
    "gemini": {"google_web_search", "web_fetch"},
}


@pytest.mark.on_products(*WEB_TOOLS)
@pytest.mark.parametrize("options", [{}, {"web_search": True}], ids=["default", "asked"])
def test_the_agent_has_them_only_if_the_config_asks(product, options):
    product.plays()
    outcome = product.outcome(case(), options=options)
    types = {tool.get("type") for tool in product.server.requests[0].body["tools"]}
    offered = WEB_TOOLS[product.name] & {*outcome.tools_offered, *types}
    assert (outcome.status, offered) == ("passed", WEB_TOOLS[product.name] if options else set())


@pytest.mark.parametrize("key", ["called", "forbidden"])
def test_a_check_on_a_withheld_tool_is_refused_in_claude_code(product, key):
    product.plays()
    with pytest.raises(UserError, match="web_search = true"):
        product.run(case(trajectory={key: ["WebSearch"]}))


def test_a_skill_that_names_a_withheld_tool_is_not_blamed_in_claude_code(product):
    product.plays()
    files = {"SKILL.md": SKILL_MD.format(name="demo\nallowed-tools: WebSearch")}
    outcome = product.outcome(case(assertions=[contains("the news")]), files=files)
    assert (outcome.status, "web_search = true" in str(outcome.error)) == ("errored", True)
