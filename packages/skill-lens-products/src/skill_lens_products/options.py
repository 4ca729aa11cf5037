"""The table `[runners.<product>]`."""

from string import Formatter
from typing import Annotated

from pydantic import AfterValidator, Field

from skill_lens_core.provisional import Argv, Host, NonBlank, Positive, SafePath, Size, UserModel

PROMPT = "{prompt}"
OWNED_BY_ISOLATION = frozenset(
    {"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TMP", "TEMP", "TMPPREFIX"}
    | {f"XDG_{kind}_HOME" for kind in ("CONFIG", "CACHE", "DATA", "STATE")}
    | {"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_TMPDIR", "CLAUDE_TMPDIR"}
    | {"COPILOT_HOME", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG_DIR"}
)


def _check_command(command: list[str]) -> list[str]:
    if command.count(PROMPT) != 1 or command[0] == PROMPT:
        raise ValueError(f'needs "{PROMPT}" as exactly one element, after the program')
    return command


def _check_args(args: list[str]) -> list[str]:
    if PROMPT in args:
        raise ValueError(f'"{PROMPT}" belongs in `command`')
    return args


def _check_host(text: str) -> str:
    return str(Host.parse(text))


def _check_variable_name(name: str) -> str:
    if name.upper() in OWNED_BY_ISOLATION:
        raise ValueError(f"{name} cannot be passed in, since it would undo the temporary home")
    if "=" in name:
        raise ValueError("give a variable's name only; its value comes from the environment")
    return name


def _check_invoke_template(template: str) -> str:
    fields = set()
    for _, field, format_spec, conversion in Formatter().parse(template):
        if field is not None:
            fields.add((field, format_spec, conversion))
    task, name = ("task", "", None), ("name", "", None)
    if task not in fields or not fields <= {task, name}:
        raise ValueError("must use {task}, may use {name}, and no other field")
    return template


class ProductOptions(UserModel):
    """The options that every product takes."""

    command: Annotated[Argv, AfterValidator(_check_command)] | None = None
    args: Annotated[list[str], AfterValidator(_check_args)] = Field(default_factory=list)
    allow_hosts: list[Annotated[str, AfterValidator(_check_host)]] = Field(default_factory=list)
    read_paths: list[NonBlank] = Field(default_factory=list)
    pass_env: list[Annotated[NonBlank, AfterValidator(_check_variable_name)]] | None = None
    timeout_seconds: Positive = 600.0
    max_output_bytes: Size = 8_000_000
    max_disk_bytes: Size | None = None
    """Unset, the top-level setting holds."""


class PresetOptions(ProductOptions):
    """The options of a product whose flags are known, so that it can be given a model."""

    model: str = ""
    web_search: bool = False
    """The agent keeps the tools that its provider runs, which `allow_hosts` cannot bind."""


class SavedLoginOptions(PresetOptions):
    """The options of a product whose saved login can be copied into the sandbox."""

    copy_login: bool = False


class CliOptions(ProductOptions):
    """The options of `cli`, where the user says how the command takes a skill."""

    skills_dir: SafePath = ".agents/skills"
    invoke: Annotated[str, AfterValidator(_check_invoke_template)] = "{task}"
