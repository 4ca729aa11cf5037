"""What skill-lens must know of a product. One runner and one judge do the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from skill_lens_core.plugin import ToolKind
from skill_lens_products.hooks.asking import AskingTool
from skill_lens_products.hooks.protocol import HookConfig, HookProtocol
from skill_lens_products.model_apis import Api
from skill_lens_products.trace import Call, Json, Trace

EVERY_EFFORT = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True, slots=True)
class SavedLogin:
    """What a product's own login command left in the user's home: an API key, or tokens."""

    name: str
    key: str = field(default="", repr=False)
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The copy, by path under the temporary home."""
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The tokens in the copy, by name."""
    hosts: tuple[str, ...] = ()
    has_expired: bool = False


@dataclass(frozen=True, slots=True)
class Login:
    """A subscription, whose one credential has to go into the sandbox."""

    variables: tuple[str, ...]
    hosts: tuple[str, ...]
    read_saved: Callable[[Mapping[str, str]], SavedLogin] | None = None
    """For `copy_login`, given the environment. Raises ValueError."""
    unneeded_hosts: tuple[str, ...] = ()
    """Those that the product asks for under this login, and does without."""


@dataclass(frozen=True, slots=True)
class RelayEndpoint:
    """What a product is given in place of the user's base URL and key."""

    url: str
    key: str
    key_variable: str
    """Where the user's key was, which can decide the header that it goes in."""
    own_server: bool
    """The user set a base URL."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LaunchContext:
    """What a preset is told in order to build a recipe.

    Paths are as the product will see them.
    """

    model: str
    reasoning_effort: str = ""
    relay: RelayEndpoint | None
    logged_in: bool
    """A `Login` variable or a saved login is passed in."""
    environment: Mapping[str, str]
    """The user's, for a recipe to pick settings from."""
    home: str
    """Holds `LaunchRecipe.files`. Unless the sandbox is off, it is also HOME."""
    confined: bool
    sealed_directory: str = ""
    """Holds `LaunchRecipe.sealed`."""
    case_variables: Mapping[str, str] = field(default_factory=dict)
    """Those that the case's environment sets, which the agent's shell must have."""
    pass_env: Sequence[str] = ()
    mcp_servers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The command of each by its name, with the one for any mock tools."""
    asking_hook: HookConfig | None = None
    """Set if the case has a user, and the product an `asking_tool`."""
    plugins: Sequence[str] = ()
    """The directories of the plugins to install."""
    hidden_tools: Sequence[str] = ()
    """Those of a plugin's servers whose place a mock takes."""
    hidden_skills: Sequence[str] = ()
    """Skills that lie where it looks only because another links to their files."""
    hook: HookConfig | None = None
    """Set if the case has shipped checks that must hear of events."""
    web_search: bool = False
    """Unless it is set, the recipe must turn `Product.web_tools` off."""
    judging: bool = False
    resume: str = ""
    """The id of the session to continue, if any."""


@dataclass(frozen=True, slots=True)
class LaunchRecipe:
    """The arguments, variables and files for one launch.

    The store's key holds the names of these fields, so renaming one discards stored results.
    """

    args: list[str]
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    """By path under `LaunchContext.home`. They are written once for a conversation."""
    last_args: list[str] = field(default_factory=list)
    """They follow the user's `args`."""
    sealed: dict[str, str] = field(default_factory=dict)
    """Files that the agent can read and cannot change, by name in the sealed directory."""


def _no_subagent(headers: Mapping[str, str], body: Json) -> str:
    return ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Product:
    """Describes one agent product: how to launch it, and how to read what it does.

    The store's key holds the names and values of the fields that are plain data, apart from those
    that `launch_identity` exempts. Changing either discards stored results.
    """

    name: str
    command: tuple[str, ...] = ()
    """Empty for `cli`, which has only the user's."""
    install: str = ""
    """The command that installs it, for the message that it is missing."""
    launch: Callable[[LaunchContext], LaunchRecipe]
    """Builds the recipe for one launch. It must have no side effects."""
    parse: Callable[[bytes], Trace]
    """Reads its stdout, which may be cut off anywhere while it still runs."""
    memory_mb: int
    """What one run takes, with its launcher and a shell."""

    api: Callable[[str, Mapping[str, str]], Api | None]
    """The API for a model and an environment. May raise ModelNeeded."""
    model_names_provider: bool = False
    """Its models are written PROVIDER/NAME."""
    reasoning_efforts: tuple[str, ...] = ()
    """The levels of `LaunchContext.reasoning_effort` that its recipe can ask for."""
    takes_a_skills_effort: bool = False
    """A skill that it loads can set the effort, with `effort` in its frontmatter."""
    login: Login | None = None
    how_to_log_in: str = ""
    """The steps for someone who is logged in to it in the usual way, and has no key."""
    own_hosts: tuple[str, ...] = ()
    """Its maker's hosts. It works without them, so a report never advises allowing one."""
    needs_credential: bool = False
    """Its settings must be in its home, so it never gets the user's, nor the login there."""
    unpacks: str = ""
    """The variable for a directory that it fills on first use, to be shared between runs."""
    needs: tuple[str, ...] = ()
    """Other programs that must be on PATH."""
    reads_preferences: bool = False
    """On macOS it does not start unless the preferences service answers."""
    unusable_fetch_tool: str = ""
    """A tool that looks a host's address up itself, which the sandbox has no DNS for."""
    web_tools: tuple[str, ...] = ()
    """Those that reach the web from the provider's side."""
    usage_file: str = ""
    """A JSON file under the home that the parser gets as a last line."""
    totals_are_cumulative: bool = False
    """The tokens and cost in a resumed launch's trace include those of the earlier launches."""
    judge_flags: tuple[str, ...] = ()
    """The flags that choose its tools, which a judge sets itself."""
    judge_request: Json = field(default_factory=dict)
    """Laid over a judge's model requests, where no flag takes every tool away."""
    image_flag: str = ""
    image_mention: str = ""
    """How a judge is given the image at `{path}`: by a flag, or by words in its prompt."""
    plugin_tool_name: str = ""
    """The template of its name for a `{tool}` of a `{server}` of a `{plugin}`."""
    hides_mocks: tuple[str, ...] = ()
    """The flags that would hide the mock tools from the model."""

    skills_dir: str = ".agents/skills"
    """Where it looks for skills, under the workspace."""
    force: str = ""
    """The prompt that makes it load `{name}`. With none, the instructions go in the prompt."""
    fills_in_arguments: bool = False
    """It replaces `$ARGUMENTS` and the like in a skill that `force` names."""
    installs_plugins: bool = False
    """It takes plugins in Claude Code's format, from `LaunchContext.plugins`."""
    manual_setting: str = ""
    """The setting by which a skill keeps it from offering that skill to the model."""
    summons: str = ""
    """A pattern that finds the names of the skills which a prompt loads with no tool call."""
    load_tool: tuple[str, str] | None = None
    """The tool that loads a skill, and the argument that names it."""
    silent_reader: str = ""
    """A tool that reads a file, and whose result the trace leaves out."""
    mcp_name: str = "{tool}"
    """The template of its name for a `{tool}` of an MCP `{server}`."""
    kind_of: Callable[[str, Json], ToolKind | None] = lambda name, arguments: None
    """Gives the kind of a call from the tool's name and the arguments."""
    home_paths: tuple[str, ...] = ()
    """Its own files and directories in the home. Checks and the store leave them out."""
    exit_code_in: Callable[[Call], int | None] = lambda call: None
    """Reads a command's exit code from the result that the model was given."""
    delegates: tuple[str, ...] = ()
    """Tools that start a subagent whose calls are missing from the trace."""
    subagent: Callable[[Mapping[str, str], Json], str] = _no_subagent
    """Which subagent a model request is for, if any, by its headers and body."""
    asking_tool: AskingTool | None = None
    """With none, its agent can ask only by ending its turn."""
    hooks: HookProtocol | None = None
    """How its hooks work. With none, it cannot enforce shipped checks while it runs."""
