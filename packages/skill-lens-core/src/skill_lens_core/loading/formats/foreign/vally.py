"""Read a Vally `eval.yaml`."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from skill_lens_core.loading.formats.foreign.translation import (
    Keys,
    Translation,
    TranslationArg,
    mapping,
    read_grader,
    read_keys,
    refuse_others,
    sequence,
)
from skill_lens_core.loading.formats.foreign.vally_graders import GRADERS
from skill_lens_core.loading.parsing.located import listed
from skill_lens_core.loading.parsing.validation import LocatedValue
from skill_lens_core.models.fields import Amount, Count, NonBlank, plain_json

_ENVIRONMENTS = ("environment", "agent_environment")
_LABELS = ("name", "description", "version", "type", "tags", "metadata")
_FILE_KEYS = (*_LABELS, *_ENVIRONMENTS, "defaults", "config", "scoring", "stimuli", "$schema")
_STIMULUS_KEYS = (*_LABELS, *_ENVIRONMENTS, "prompt", "turns", "graders", "rubric", "constraints")
# Earlier releases had these as constraints. Vally now says to move each to this grader.
_MOVED_CONSTRAINTS = {
    "expect_skills": ("skill-invocation", "required"),
    "reject_skills": ("skill-invocation", "disallowed"),
    "expect_tools": ("tool-calls", "required"),
    "reject_tools": ("tool-calls", "disallowed"),
}


def read_vally(suite: LocatedValue) -> Iterator[Translation]:
    for index, stimulus in enumerate(sequence(suite.data["stimuli"])):
        translation = Translation(
            f"stimulus {index + 1}", suite.file, suite.at("stimuli").at(index).line
        )
        with translation.reading():
            _read_stimulus(translation, mapping(stimulus), suite.data)
        yield translation


def _read_stimulus(translation: Translation, stimulus: Keys, suite: Keys) -> None:
    translation.name = str(stimulus.get("name") or translation.name)
    tags = mapping(suite.get("tags")) | mapping(stimulus.get("tags"))
    pairs = [(key, one) for key in tags for one in listed(tags[key])]
    translation.keys["tags"] = [f"{key}={value}" for key, value in pairs]
    translation.skill_name = next((str(value) for key, value in pairs if key == "skill"), "")
    prompts = sequence(stimulus.get("turns")) or [stimulus.get("prompt")]
    translation.keys |= {"turns": prompts} if prompts[1:] else {"task": prompts[0]}
    for keys in (suite, stimulus):
        for key in _ENVIRONMENTS:
            with translation.reading(key):
                if isinstance(keys.get(key), str):
                    raise ValueError("names one that is defined elsewhere; write it out here")
                read_keys(_environment, translation, keys.get(key))
    with translation.reading():
        refuse_others(suite, _FILE_KEYS)
        references = [key for key in stimulus if key.startswith("golden_")]
        refuse_others(stimulus, [*_STIMULUS_KEYS, *references])
    defaults = mapping(suite.get("config")) | mapping(suite.get("defaults"))
    translation.note_settings(
        **{key: defaults.get(key) for key in ("model", "judge_model", "runs")}
    )
    constraints = dict(mapping(stimulus.get("constraints")))
    graders = [mapping(grader) for grader in sequence(stimulus.get("graders"))]
    graders += _graders_among(constraints, graders)
    with translation.reading("constraints"):
        read_keys(_constraints, translation, constraints)
    scoring = mapping(suite.get("scoring")) | {"graders": graders, "rubric": stimulus.get("rubric")}
    read_keys(_scored, translation, scoring)


def _environment(
    translation: TranslationArg,
    /,
    *,
    skills: tuple[NonBlank, ...] = (),
    files: tuple[dict[str, str], ...] = (),
    commands: tuple[NonBlank, ...] = (),
    env: dict[str, str] | None = None,
    mcpServers: dict[str, Keys] | None = None,
) -> None:
    translation.skill_paths += [translation.file.parent / path for path in skills]
    for file in files:
        read_keys(_file, translation, file)
    if commands:
        translation.workspace["setup"] = [*translation.workspace.get("setup", ()), *commands]
    if env:
        translation.workspace["env"] = translation.workspace.get("env", {}) | env
    for name, server in (mcpServers or {}).items():
        refuse_others(server, ("type", "command", "args", "env", "timeout"))
        ours = {key: server[key] for key in ("command", "args", "env") if key in server}
        translation.keys.setdefault("mcp_servers", {})[name] = ours


def _file(translation: TranslationArg, /, *, src: NonBlank, dest: str = ".") -> None:
    source = translation.file.parent / src
    if dest.strip("./"):
        translation.add_file(dest, src)
    elif not source.is_dir():
        translation.add_file(source.name, src)
    else:
        for entry in sorted(source.iterdir()):
            translation.add_file(entry.name, f"{src}/{entry.name}")


def _graders_among(constraints: Keys, graders: list[Keys]) -> Iterator[Keys]:
    """Take out the constraints that are graders now, less what a grader asks already."""
    for key, (kind, config_key) in _MOVED_CONSTRAINTS.items():
        configs = [mapping(one.get("config")) for one in graders if one.get("type") == kind]
        asked = [name for config in configs for name in sequence(config.get(config_key))]
        if names := [name for name in sequence(constraints.pop(key, None)) if name not in asked]:
            yield {"type": kind, "name": key, "config": {config_key: names}}


def _constraints(
    translation: TranslationArg,
    /,
    *,
    max_turns: Count | None = None,
    max_tokens: Count | None = None,
    max_duration: str | None = None,
    max_agent_duration: str | None = None,
) -> None:
    if max_turns:
        translation.keys["max_turns"] = max_turns
    if max_tokens:
        translation.keys["budget"] = {"max_tokens": max_tokens}
    translation.note_settings(max_duration=max_duration, max_agent_duration=max_agent_duration)


def _scored(
    translation: TranslationArg,
    /,
    *,
    graders: list[Keys],
    rubric: tuple[str, ...] = (),
    threshold: Amount | None = None,
    weights: dict[str, Amount] | None = None,
) -> None:
    """Each type of grader has one weight, which its graders share. An unlisted type has none."""
    if threshold is not None:
        translation.keys["threshold"] = threshold
    kinds = Counter(str(grader.get("type")) for grader in graders)
    for grader in graders:
        kind, weight = str(grader.get("type")), Fraction(1)
        if weights and threshold is not None:
            weight = Fraction(repr(weights.get(kind, 0))) / kinds[kind]
        if not weight:
            translation.notes.add(f"{kind!r} graders weigh nothing, and so are not run")
            continue
        with translation.grader(grader.get("name") or kind, weight):
            refuse_others(grader, ("type", "name", "config", "turn"))
            config = mapping(grader.get("config"))
            if kind == "prompt":
                config = config | {"criteria": rubric, "is_scored": threshold is not None}
            read_grader(GRADERS, kind, translation, config)
            if (turn := plain_json(grader.get("turn"))) is not None:
                if not kind.startswith("output-") or type(turn) is not int:
                    raise ValueError("`turn` is supported only as a number, on an output grader")
                translation.checks[-1]["turn"] = turn + 1
    if rubric and "prompt" not in kinds:
        translation.notes.add("a `rubric` with no `prompt` grader is not judged, here or in Vally")
