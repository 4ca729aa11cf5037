"""The base of a change, in the checkouts that people and CI systems make."""

import asyncio
import json

import pytest

from skill_lens_core import UserError
from skill_lens_core.git.pull_request import accept_trailers, find_base
from skill_lens_core.git.repository import Repository
from skills import commit, git

ZEROS = "0" * 40


class Origin:
    """`edit` leaves `main` at `fork`, `main` goes on to `tip`, and `merge` joins the two."""

    def __init__(self, root):
        self.root = root / "origin"
        self.root.mkdir()
        self.first = self.commit("a")
        self.fork = self.commit("b")
        git(self.root, "switch", "-c", "edit")
        self.commit("c")
        self.head = self.commit("d")
        git(self.root, "switch", "main")
        self.tip = self.commit("e")
        git(self.root, "switch", "-c", "merge")
        git(self.root, "merge", "edit", "-m", "Merge")
        self.merge = git(self.root, "rev-parse", "HEAD")
        git(self.root, "switch", "main")

    def commit(self, name):
        commit(self.root, {name: name})
        return git(self.root, "rev-parse", "HEAD")

    def clone(self, branch, *options):
        git(self.root.parent, "clone", "-b", branch, *options, self.root.as_uri(), "checkout")
        return self.root.parent / "checkout"

    def github(self, sha, **payload):
        file = self.root.parent / "event.json"
        file.write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        return {"CI": "true", "GITHUB_EVENT_PATH": str(file), "GITHUB_SHA": sha}

    def pull_request(self, sha):
        sides = {"head": {"sha": self.head}, "base": {"sha": self.first, "ref": "main"}}
        return self.github(sha, pull_request=sides, before=self.fork)


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path)


def gitlab(sha, **variables):
    job = {"CI": "true", "GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_SHA": sha}
    return job | {f"CI_{name}": value for name, value in variables.items()}


def base(root, environ=None):
    return asyncio.run(find_base(Repository(root), environ or {}))


@pytest.mark.parametrize("options", [[], ["--depth=2"]])
def test_githubs_merge_commit_gives_its_first_parent(origin, options):
    assert base(origin.clone("merge", *options), origin.pull_request(origin.merge)) == origin.tip


def test_a_checkout_of_the_head_gives_the_point_where_it_left_the_base_branch(origin):
    assert base(origin.clone("edit"), origin.pull_request(origin.merge)) == origin.fork


def test_a_head_that_is_itself_a_merge_is_not_taken_for_githubs(origin):
    git(origin.root, "switch", "edit")
    git(origin.root, "merge", "main", "-m", "Update")
    origin.head = git(origin.root, "rev-parse", "HEAD")
    assert base(origin.clone("edit"), origin.pull_request(origin.merge)) == origin.tip


def test_a_job_that_is_rerun_after_the_merge_still_sees_the_change(origin):
    git(origin.root, "merge", "merge")
    assert base(origin.clone("edit"), origin.pull_request(origin.merge)) == origin.first


@pytest.mark.parametrize("options", [[], ["--depth=1"]])
def test_the_default_checkout_of_pull_request_target_is_refused(origin, options):
    with pytest.raises(UserError, match="does not hold the change under test"):
        base(origin.clone("main", *options), origin.pull_request(origin.tip))


@pytest.mark.parametrize("branch", ["merge", "edit"])
def test_a_clone_of_one_commit_is_refused_with_the_fix(origin, branch):
    with pytest.raises(UserError, match="fetch-depth: 0"):
        base(origin.clone(branch, "--depth=1"), origin.pull_request(origin.merge))


def test_a_merge_group_answers_for_all_that_it_would_merge(origin):
    group = {"head_sha": origin.merge, "base_sha": origin.head, "base_ref": "refs/heads/main"}
    assert base(origin.clone("merge"), origin.github(origin.merge, merge_group=group)) == origin.tip


def test_gitlab_gives_the_diff_base_or_what_the_result_was_merged_into(origin):
    checkout = origin.clone("merge")
    request = {"MERGE_REQUEST_DIFF_BASE_SHA": origin.fork, "COMMIT_BEFORE_SHA": ZEROS}
    merged = gitlab(origin.merge, MERGE_REQUEST_TARGET_BRANCH_SHA=origin.tip, **request)
    assert base(checkout, merged) == origin.tip
    git(checkout, "checkout", origin.head)
    detached = gitlab(origin.head, MERGE_REQUEST_TARGET_BRANCH_SHA="", **request)
    assert base(checkout, detached) == origin.fork


def pushes(origin, sha, branch, before):
    yield origin.github(sha, ref=f"refs/heads/{branch}", before=before)
    yield gitlab(sha, COMMIT_BRANCH=branch, COMMIT_BEFORE_SHA=before)


def test_a_push_to_the_default_branch_is_compared_with_what_it_replaced(origin):
    checkout = origin.clone("main")
    for environ in pushes(origin, origin.tip, "main", origin.first):
        assert base(checkout, environ) == origin.first


def test_a_push_to_another_branch_answers_for_the_whole_branch(origin):
    checkout = origin.clone("edit")
    for environ in pushes(origin, origin.head, "edit", git(checkout, "rev-parse", "HEAD~1")):
        assert base(checkout, environ) == origin.fork


def test_a_push_with_no_usable_commit_before_it_is_refused(origin):
    checkout = origin.clone("main")
    (checkout / "build.log").touch()
    for before in (ZEROS, "1" * 40, origin.merge):
        for environ in pushes(origin, origin.tip, "main", before):
            with pytest.raises(UserError, match="--base"):
                base(checkout, environ)


def test_the_variables_of_another_repositorys_job_are_ignored(origin, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    commit(other, {"other": "1"})
    environ = origin.pull_request(origin.merge)
    with pytest.raises(UserError, match="already on main"):
        base(other, environ)
    git(other, "switch", "-c", "topic")
    commit(other)
    assert base(other, environ) == git(other, "rev-parse", "main")


def test_an_event_that_cannot_be_read_is_a_mistake(origin):
    with pytest.raises(UserError, match="event cannot be read"):
        base(origin.root, origin.github(origin.tip, pull_request={"head": None}))


def test_on_the_default_branch_edits_and_unpushed_commits_are_the_change(origin):
    git(origin.root, "branch", "-m", "trunk")
    checkout = origin.clone("trunk")
    with pytest.raises(UserError, match="already on trunk"):
        base(checkout)
    (checkout / "new").touch()
    assert base(checkout) == origin.tip
    commit(checkout)
    assert base(checkout) == origin.tip


def test_a_new_branch_has_no_change_yet(origin):
    git(origin.root, "switch", "-c", "new")
    assert base(origin.root) == origin.tip


def test_a_checkout_without_the_default_branch_is_refused(origin):
    with pytest.raises(UserError, match="no branch main or master"):
        base(origin.clone("edit", "--single-branch"))


def say(root, message):
    git(root, "commit", "--allow-empty", "--cleanup=verbatim", "-m", message)
    return git(root, "rev-parse", "HEAD")


def accepted(root, since):
    found = asyncio.run(accept_trailers(Repository(root), since))
    return [(one.name, one.commit) for one in found]


def test_trailers_are_read_as_people_and_squash_merges_write_them(origin):
    lines = {
        "Skill-Lens-Accept: subject": "subject",
        "skill-lens-accept:a::late, and 'insistent'  ": "a::late, and 'insistent'",
        "    SKILL-LENS-ACCEPT : indented": "indented",
        "* Skill-Lens-Accept: a (routing)::é::x": "a (routing)::é::x",
        "  - `Skill-Lens-Accept: ticked`": "ticked",
        '1. Skill-Lens-Accept: "a::quoted"': "a::quoted",
        "Skill-Lens-Accept: a :: from a title": "a::from a title",
        "Skill-Lens-Accept:": None,
        "Never write Skill-Lens-Accept: prose": None,
        "> Skill-Lens-Accept: quotation": None,
    }
    say(origin.root, "Skill-Lens-Accept: earlier")
    since = git(origin.root, "rev-parse", "HEAD")
    first = say(origin.root, "\r\n\r\n".join([*lines, "The end."]))
    say(origin.root, "Again\n\nSkill-Lens-Accept: subject")
    assert accepted(origin.root, since) == [(name, first) for name in lines.values() if name]


def test_a_shallow_clone_cannot_pass_off_an_old_trailer_as_new(tmp_path):
    root = tmp_path / "origin"
    root.mkdir()
    commit(root)
    commit(root)
    say(root, "Skill-Lens-Accept: long ago")
    git(root, "branch", "edit")
    for number in range(4):
        say(root, f"On main {number}")
    git(root, "switch", "edit")
    say(root, "Edit")
    git(root, "switch", "main")
    git(root, "merge", "edit", "-m", "Merge")
    git(tmp_path, "clone", "--depth=3", root.as_uri(), "shallow")
    assert accepted(root, "HEAD^") == []
    with pytest.raises(UserError, match="too shallow"):
        accepted(tmp_path / "shallow", "HEAD^")


def test_a_squash_merge_keeps_what_its_pull_request_accepted(origin):
    root = origin.root
    git(root, "switch", "edit")
    git(root, "update-ref", "refs/pull/7/head", said := say(root, "Skill-Lens-Accept: a::b"))
    git(root, "switch", "main")
    git(root, "merge", "--squash", "edit")
    squashed = say(root, "Edit (#7)")
    assert accepted(root, origin.tip) == [("a::b", said)]

    git(root, "rm", "a")
    say(root, "Follow up (#7)")
    say(root, "Close an issue (#8)")
    assert accepted(root, squashed) == []
