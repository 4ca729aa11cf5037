"""Every key of an environment, through each product's own shell tool."""

import pytest

from coding_task import CodingTask
from images import use_private_engines, write_image
from model_server import ModelServer
from skills import case, contains, held


def command(value):
    return {"kind": "command", "value": value}


@pytest.mark.parametrize("does_the_work", [True, False])
def test_a_coding_task_passes_only_if_the_work_is_done(product, does_the_work):
    with ModelServer() as setup_server:
        task = CodingTask(product.root / "project", setup_server)
        product.plays(*map(product.says.shell, task.commands(does_the_work=does_the_work)))
        [outcome] = product.run_path(task.path, **task.settings).outcomes
    task.verify(outcome, product.server.requests[-1].tool_results, does_the_work=does_the_work)


def test_the_variables_reach_the_shell_in_a_large_workspace(product):
    setup = [
        "mkdir many bin; cd many; touch $(seq 1100)",
        "echo 'echo $SHOP_API_TOKEN $DB_PASSWORD' > bin/show; chmod +x bin/show",
    ]
    variables = {"PATH": "$PWD/bin:$PATH", "SHOP_API_TOKEN": "one", "DB_PASSWORD": "two"}
    product.plays(product.says.shell("show > shown"), product.says.write("new.txt", "new"))
    checks = [contains("one two", file="shown"), command("grep new new.txt")]
    outcome = product.outcome(case(workspace={"setup": setup, "env": variables}, assertions=checks))
    assert (outcome.status, outcome.error) == ("passed", None), outcome.commands
    assert [file.path for file in outcome.files] == ["new.txt", "shown"]


def test_a_check_sees_the_agents_files_in_the_home_and_not_the_products(product):
    product.plays(product.says.shell("mkdir -p ~/.cache; touch ~/.cache/tool"))
    look = (
        'files=$(find ~ -type f ! -name .gitconfig); echo "$files"; test "$files" = ~/.cache/tool'
    )
    mock = {"name": "lookup", "returns": "found"}
    outcome = product.outcome(case(tools=[mock], assertions=[command(look)]))
    assert outcome.status == "passed", outcome.scores[0].checks[0].output


@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/sh"])
def test_a_products_own_calls_of_a_fake_program_are_not_the_agents(product, monkeypatch, shell):
    monkeypatch.setenv("SHELL", shell)
    fakes = [{"name": name, "returns": [{"stdout": "faked"}]} for name in ("git", "gh", "node")]
    product.plays(*map(product.says.shell, ("gh pr list", "sh -c 'git log'")))
    workspace = {"git": True, "setup": "git remote add origin https://example.com/shop.git"}
    outcome = product.outcome(case(workspace=workspace, commands=fakes))
    assert outcome.error is None
    assert [one.command for one in outcome.commands if one.is_fake] == ["gh pr list", "git log"]


@pytest.mark.images
def test_a_product_works_in_an_image(product, tmp_path_factory, monkeypatch):
    use_private_engines(tmp_path_factory, monkeypatch)
    write_image(product.root / "project/demo/evals/image")
    work = 'echo "$(only-here), $PWD, $(cat given.txt /opt/set-up), $(gh)" > ~/said'
    product.plays(product.says.shell(work), product.says.mock("lookup", {}))
    one = case(
        workspace={"dockerfile": "image/Dockerfile", "setup": "touch /opt/set-up"},
        tools=[{"name": "lookup", "returns": "found"}],
        commands=[{"name": "gh", "returns": [{"stdout": "faked"}]}],
        assertions=[
            command(
                'cat ~/said; test "$(cat ~/said)" = "hello from the image, /app, built, faked"'
            ),
            # A product's own files are not kept with the agent's.
            command("! find ~ -type f ! -name .gitconfig ! -name .profile ! -name said | grep ."),
        ],
    )
    outcome = product.outcome(one, allow_images=True)
    assert (outcome.error, held(outcome)) == (None, {"command[0]": True, "command[1]": True})
    assert "found" in product.server.requests[-1].tool_results[1]
    assert outcome.files == []


def test_the_variables_that_it_would_drop_reach_the_shell_in_copilot(product):
    variables = {"NODE_ENV": "it's a test", "BASH_ENV": "$PWD/start.sh"}
    workspace = {"env": variables, "files": {"start.sh": "STARTED=yes\n"}}
    script = """echo "$NODE_ENV, $STARTED, $(NODE_ENV=other bash -c 'echo $NODE_ENV')" > shown"""
    product.plays(product.says.shell(script))
    checks = [contains("it's a test, yes, other", file="shown")]
    assert product.outcome(case(workspace=workspace, assertions=checks)).status == "passed"


def test_a_passed_node_env_reaches_the_shell_in_copilot(product, monkeypatch):
    monkeypatch.setenv("NODE_ENV", "production")
    product.plays(product.says.shell("echo in-$NODE_ENV-$BASH_ENV-"))
    product.outcome(case(), options={"pass_env": ["NODE_ENV"]})
    assert "in-production--" in product.server.requests[-1].tool_results[0]
