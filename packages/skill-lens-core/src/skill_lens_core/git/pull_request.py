"""Find a pull request's base commit, and the failures that its commit messages accept."""

import re
from collections.abc import Mapping
from contextlib import suppress

from skill_lens_core.errors import UserError
from skill_lens_core.git.ci_events import CiEvent, ci_event
from skill_lens_core.git.repository import GitError, Repository
from skill_lens_core.models.change import ACCEPT_TRAILER, Acceptance
from skill_lens_core.text import well_formed

_FETCH_HISTORY = (
    "fetch the whole history (`fetch-depth: 0` for actions/checkout, `GIT_DEPTH: 0` on GitLab, "
    "or `git fetch --unshallow`)"
)
_NAME_THE_BASE = "name the base with --base REF"
_USUAL_DEFAULT_BRANCHES = ("main", "master")
_PULL_REQUEST_NUMBER = re.compile(r"\(#(\d+)\)$")
# A squash merge indents the messages that it joins, or makes a list of them.
_TRAILER = re.compile(
    rf"\s*+(?:(?:[-*+]|\d++[.)])\s++)*+(?P<tick>`?){ACCEPT_TRAILER}\s*+:(?P<name>.*)(?P=tick)",
    re.IGNORECASE,
)


async def find_base(repository: Repository, environ: Mapping[str, str]) -> str:
    """The id of the commit to compare the working tree with.

    Raises UserError where the only base on offer would hide the change.
    """
    event = ci_event(environ)
    try:
        if event and not await _is_about(event, repository):
            event = None
        if event and event.head:
            return await _base_of_event(repository, event)
        default_branch = event.default_branch if event else ""
        return await _base_on_default_branch(repository, default_branch, "CI" in environ)
    except GitError as error:
        raise UserError(f"the base commit was not found: {error}; {_NAME_THE_BASE}") from None


async def _is_about(event: CiEvent, repository: Repository) -> bool:
    """Whether the job is this repository's. A job can check out others too."""
    for commit in (event.commit, event.head, event.base):
        if commit and await _has(repository, commit):
            return True
    return False


async def _base_of_event(repository: Repository, event: CiEvent) -> str:
    parents = await _parents_of_head(repository)
    if parents[1:] == [event.head]:
        return await _merge_base(repository, parents[0])
    if not await _contains(repository, "HEAD", event.head):
        raise UserError(
            f"this checkout does not hold the change under test (commit {event.head[:12]}), as "
            f"happens under `pull_request_target`; check that commit out, or {_NAME_THE_BASE}"
        )
    branch = f"refs/remotes/origin/{event.base_branch}"
    # A job that is rerun after the merge finds the change on the base branch too.
    if await _has(repository, branch) and not await _contains(repository, branch, event.head):
        return await _merge_base(repository, branch)
    if event.base != event.head and await _contains(repository, event.base, event.head):
        raise UserError(f"the branch was moved back to an earlier commit; {_NAME_THE_BASE}")
    return await _merge_base(repository, event.base)


async def _base_on_default_branch(repository: Repository, name: str, is_ci: bool) -> str:
    ref = await _default_branch(repository, name)
    base = await _merge_base(repository, ref)
    if base != await repository.text("rev-parse", "HEAD"):
        return base
    name = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")
    if await repository.text("branch", "--show-current") not in ("", name):
        return base
    # A CI job's untracked files are its own products, and no part of a change.
    untracked = "--untracked-files=no" if is_ci else "--untracked-files=normal"
    if await repository.text("--no-optional-locks", "status", "--porcelain", untracked):
        return base
    raise UserError(
        f"this commit is already on {name} and no file is edited, so there is no change to test; "
        f"{_NAME_THE_BASE}, such as HEAD~1, or use `skill-lens run` to test every skill"
    )


async def _default_branch(repository: Repository, known_name: str) -> str:
    """The default branch's full ref. The remote's is preferred, as a pull request goes there."""
    names = [known_name] if known_name else _USUAL_DEFAULT_BRANCHES
    refs = [f"refs/remotes/origin/{name}" for name in names]
    refs += [f"refs/heads/{name}" for name in names]
    if not known_name:
        refs.insert(0, "refs/remotes/origin/HEAD")
    for ref in refs:
        if await _has(repository, ref):
            return await repository.text("rev-parse", "--symbolic-full-name", ref)
    raise UserError(
        f"this checkout has no branch {' or '.join(names)} to compare with; "
        f"fetch the default branch and its history, or {_NAME_THE_BASE}"
    )


async def _parents_of_head(repository: Repository) -> list[str]:
    """Read from the commit itself, since a shallow clone hides its parents from `git log`."""
    header, _, _ = (await repository.text("cat-file", "commit", "HEAD")).partition("\n\n")
    return re.findall(r"(?m)^parent (\w+)$", header)


async def _merge_base(repository: Repository, ref: str) -> str:
    try:
        return await repository.text("merge-base", "--end-of-options", ref, "HEAD")
    except GitError:
        raise UserError(
            f"this checkout's history does not reach the base ({ref}); "
            f"{_FETCH_HISTORY}, or {_NAME_THE_BASE}"
        ) from None


async def _has(repository: Repository, ref: str) -> bool:
    return await _succeeds(repository, "cat-file", "-e", "--end-of-options", f"{ref}^{{commit}}")


async def _contains(repository: Repository, ref: str, commit: str) -> bool:
    return await _succeeds(
        repository, "merge-base", "--is-ancestor", "--end-of-options", commit, ref
    )


async def _succeeds(repository: Repository, *args: str) -> bool:
    try:
        await repository.run(*args)
    except GitError:
        return False
    return True


async def accept_trailers(repository: Repository, base: str) -> list[Acceptance]:
    """What the commits in `base..HEAD` accept, oldest first, and each name once.

    A squash merge also accepts what the commits of its pull request did.
    Raises UserError if git cannot tell which commits those are.
    """
    accepted: dict[str, Acceptance] = {}
    try:
        for commits in [f"{base}..HEAD", *await _squashed_ranges(repository, base)]:
            for acceptance in await _trailers_in(repository, commits):
                accepted.setdefault(acceptance.name, acceptance)
    except GitError as error:
        raise UserError(f"the commit messages since {base} cannot be read: {error}") from None
    return list(accepted.values())


async def _trailers_in(repository: Repository, commits: str) -> list[Acceptance]:
    messages = await repository.fields(
        *("log", "-z", "--reverse", "--encoding=UTF-8", "--format=%H%n%B"),
        *("--regexp-ignore-case", f"--grep={ACCEPT_TRAILER}", "--end-of-options", commits),
        "--",
    )
    accepted = []
    for message in messages:
        commit, *lines = well_formed(message).split("\n")
        for name in filter(None, map(_accepted_name, lines)):
            accepted.append(Acceptance(name=name, commit=commit))
    if accepted and await _is_cut_short(repository, commits):
        raise UserError(
            f"this clone is too shallow to tell whether a {ACCEPT_TRAILER} line belongs to "
            f"this change or to an earlier one; {_FETCH_HISTORY}"
        )
    return accepted


async def _squashed_ranges(repository: Repository, base: str) -> list[str]:
    """The commits of each fetched pull request that was squashed into a commit since the base."""
    fetched = (await repository.text("for-each-ref", "--format=%(refname)", "refs/pull")).split()
    if not fetched:
        return []
    log = "log", "-z", "--reverse", "--no-merges", "--format=%H %T %s"
    ranges = []
    for entry in await repository.fields(*log, "--end-of-options", f"{base}..HEAD", "--"):
        commit, tree, subject = entry.split(" ", 2)
        number = _PULL_REQUEST_NUMBER.search(subject)
        if not number or (head := f"refs/pull/{number[1]}/head") not in fetched:
            continue
        # A subject may only mention a pull request, so the merge must give this very commit.
        with suppress(GitError):
            if await repository.text("merge-tree", "--write-tree", f"{commit}^", head) == tree:
                ranges.append(f"{commit}^..{head}")
    return ranges


def _accepted_name(line: str) -> str | None:
    found = _TRAILER.fullmatch(line.rstrip())
    if not found:
        return None
    name = found["name"].strip()
    if name[:1] in ("`", "'", '"') and name.endswith(name[0]):
        name = name[1:-1]
    # Reports put spaces around the `::` of a case's title, and people copy that.
    skill, separator, case = name.partition("::")
    if skill.endswith(" "):
        return f"{skill.rstrip()}{separator}{case.lstrip()}"
    return name


async def _is_cut_short(repository: Repository, commits: str) -> bool:
    """Whether the range ends where a shallow clone does, and so may hold the base's ancestors."""
    if await repository.text("rev-parse", "--is-shallow-repository") != "true":
        return False
    return bool(
        await repository.text("rev-list", "--max-parents=0", "--end-of-options", commits, "--")
    )
