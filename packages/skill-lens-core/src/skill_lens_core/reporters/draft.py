"""What `draft` did, as text for a terminal."""

from collections.abc import Iterator

from skill_lens_core.models.draft import Attempt, DraftedPassage, DraftReport
from skill_lens_core.reporters.escaping import one_line
from skill_lens_core.reporters.figures import spend_text
from skill_lens_core.text import count, shorten

_QUOTED_CHARACTERS = 70
_DETAIL_CHARACTERS = 200
_EXPLAINED_BY_THEIR_REASON = ("passes_doing_nothing", "passes_without_the_passage")


def render_draft_report(report: DraftReport) -> str:
    """What was kept, what may be a real fault, and why the rest was kept out."""
    paragraphs = [[_headline(report)], [f"*** {report.scripted} ***"] if report.scripted else []]
    lists = {
        "Kept": list(_kept(report)),
        "Failed with the whole skill, which may be a real fault": list(_failures(report)),
        "Done without being told, as the case passes with no skill": [
            _named(passage) for passage in report.passages if _is_obeyed_anyway(passage)
        ],
        "Kept out": list(_kept_out(report)),
    }
    paragraphs += [[f"{heading}:", *lines] for heading, lines in lists.items() if lines]
    paragraphs.append(list(_ending(report)))
    return "\n\n".join("\n".join(map(one_line, lines)) for lines in paragraphs if lines) + "\n"


def _headline(report: DraftReport) -> str:
    guarded = sum(passage.is_guarded for passage in report.passages)
    if not report.passages and not report.kept:
        return f"nothing was drafted for {report.skill_name}"
    sentence = f"kept {count(len(report.kept), 'case')} for {report.skill_name}"
    if report.passages:
        sentence += f", guarding {guarded:,} of {count(len(report.passages), 'passage')}"
    return sentence


def _kept(report: DraftReport) -> Iterator[str]:
    for passage in report.passages:
        if passage.is_guarded:
            yield f"{_named(passage)}: '{passage.attempts[-1].name}'"
    yield from (f"  - '{one.name}'" for one in report.triggers if one.verdict == "kept")


def _failures(report: DraftReport) -> Iterator[str]:
    """A redraft that was kept may only have learnt to expect the fault, so these show too."""
    for passage in report.passages:
        failed = [one for one in passage.attempts if one.verdict == "fails_with_the_skill"]
        if failed:
            yield _named(passage) + (" (a redraft was kept)" if passage.is_guarded else "")
            yield from _evidence(failed[-1])
    for attempt in report.triggers:
        if attempt.verdict == "fails_with_the_skill":
            yield f"  - '{attempt.name}'"
            yield _detail(attempt.reason)


def _evidence(attempt: Attempt) -> Iterator[str]:
    yield _detail(f"The task was {attempt.task!r}.")
    yield _detail(attempt.transcript.rpartition("\n")[2])
    yield _detail(attempt.reason)


def _kept_out(report: DraftReport) -> Iterator[str]:
    for passage in report.passages:
        if passage.is_guarded or _is_obeyed_anyway(passage):
            continue
        others = [one for one in passage.attempts if one.verdict != "fails_with_the_skill"]
        if others:
            yield _named(passage)
            yield from dict.fromkeys(_detail(_why(attempt)) for attempt in others)
    missed = (one for one in report.triggers if one.verdict not in ("kept", "fails_with_the_skill"))
    for name, why in dict.fromkeys((attempt.name, _why(attempt)) for attempt in missed):
        yield f"  - '{name}'" if name else "  - trigger prompts"
        yield _detail(why)


def _why(attempt: Attempt) -> str:
    verdict = attempt.verdict.replace("_", " ")
    if attempt.verdict in _EXPLAINED_BY_THEIR_REASON:
        return attempt.reason
    return f"{verdict}: {attempt.reason}" if attempt.reason else verdict


def _is_obeyed_anyway(passage: DraftedPassage) -> bool:
    verdicts = {attempt.verdict for attempt in passage.attempts}
    return "passes_without_the_skill" in verdicts and not passage.is_guarded


def _ending(report: DraftReport) -> Iterator[str]:
    if report.already_guarded:
        yield f"Cases already guarded {count(report.already_guarded, 'passage')}."
    if report.left:
        yield f"Run `draft` again for {count(report.left, 'more passage')}."
    spent = spend_text(report.spent_usd, complete=not report.cost_note)
    yield f"{count(report.runs, 'run')} on {report.runner}; spend {spent}"
    if report.obstacle:
        yield f"Stopped early: {report.obstacle}"
    if report.file:
        yield f"Wrote {report.file}. A model drafted it, so read it before you commit it."


def _named(passage: DraftedPassage) -> str:
    quoted = f' "{shorten(passage.excerpt, _QUOTED_CHARACTERS)}"' if passage.excerpt else ""
    return f"  - {passage.place}{quoted}"


def _detail(text: str) -> str:
    return f"      {shorten(' '.join(text.split()), _DETAIL_CHARACTERS)}"
