"""What reading one case turns up: mistakes, reasons to block it, and notices."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from skill_lens_core.errors import Problem, Problems
from skill_lens_core.loading.findings import Findings
from skill_lens_core.loading.parsing.frontmatter import split_frontmatter
from skill_lens_core.loading.parsing.text import read_text
from skill_lens_core.loading.parsing.validation import LocatedValue, Model, validate


@dataclass
class CaseDirectoryReader:
    """Collects what is found while one case directory is read."""

    directory: Path
    findings: Findings
    problems: Problems = field(default_factory=Problems)
    blocks: list[str] = field(default_factory=list)

    def markdown(self, file: Path) -> tuple[LocatedValue, str]:
        keys, body, notices = split_frontmatter(read_text(file), file)
        self.findings.notices += notices
        return LocatedValue(keys, file, line=1), body.strip()

    def block(self, part: LocatedValue, key: str, reason: str) -> None:
        problem = part.blame((key,) if key else (), reason)
        file = part.file.relative_to(self.directory)
        self.blocks.append(str(Problem(problem.message, file, problem.line)))

    def notice(self, part: LocatedValue, key: str, message: str) -> None:
        problem = part.blame((key,), message)
        self.findings.notice(f"`{key}` in a plugin eval", problem.message, part.file, problem.line)

    def validate(
        self, model: type[Model], part: LocatedValue, *, metadata: bool = False, **implied: str
    ) -> Model:
        """Validate a mapping. A misspelt key is a mistake, and any other unknown key blocks.

        With `metadata`, it is only a notice. `implied` are keys that the mapping may override.
        """
        if not isinstance(part.data, dict):
            return validate(model, part.data, part.blame)
        written = {key: value for key, value in part.data.items() if value is not None}
        for key in [k for k in written if k not in model.model_fields]:
            if nearest(key, model.model_fields):
                continue
            del written[key]
            if metadata:
                self.notice(part, key, "is not a key of this format, so it has no effect")
            else:
                self.block(part, key, "is not a key that skill-lens can honour; remove it")
        return validate(model, implied | written, part.blame)


def nearest(word: str, known: Iterable[str]) -> str:
    """The known word that this one misspells, if any."""
    by_lower_case = {choice.lower(): choice for choice in known}
    close = get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.75)
    return by_lower_case[close[0]] if close else ""
