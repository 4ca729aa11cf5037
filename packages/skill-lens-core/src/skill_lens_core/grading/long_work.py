"""Have a judge read work that is too long for one request: in parts, and then its own findings."""

from collections.abc import Iterator

from msgspec.structs import replace

from skill_lens_core.grading.asking import ask_judge, combined_verdict
from skill_lens_core.grading.evidence import work_in
from skill_lens_core.matching.quotations import quotations_in
from skill_lens_core.models.results import Exhibit, JudgeRequest, JudgeVerdict
from skill_lens_core.plugin.protocols import Judge

MOST_PARTS = 10
# So that a sentence which lies across a cut is whole on one side of it.
_OVERLAP_CHARACTERS = 500
_MOVED = " The replies are long, and so are shown among the parts."
_ONE_PART = (
    "This is part {} of {} of the work. Grade each check on this part alone. Whether it passes or "
    "fails, quote whatever here bears on it, since the verdict is reached from those quotations."
)
_ALL_PARTS = (
    "The work was too long for one reading, so each of its {} parts was read alone. The findings "
    "and the passages behind them follow. A check that something is there holds if any part has "
    "it. A check that something is absent, or true throughout, must hold in every part."
)


class JudgeInParts:
    """Keeps the work in each request within `size` characters."""

    def __init__(self, judge: Judge, size: int) -> None:
        self.name, self._judge, self._size = judge.name, judge, size

    async def judge(self, request: JudgeRequest) -> JudgeVerdict:
        if sum(map(len, work_in(request))) <= self._size:
            return await ask_judge(self._judge, request)
        request = self._with_long_replies_moved(request)
        parts = self._parts(request)
        if len(parts) > MOST_PARTS:
            limit = f"{MOST_PARTS} parts of judge_part_characters ({self._size:,})"
            fix = "raise that, or name the files that matter under `artifacts`"
            return JudgeVerdict(error=f"the work is longer than {limit}; {fix}", cost_usd=0.0)
        verdicts, findings = [], []
        for number, part in enumerate(parts, 1):
            asked = _showing(request, _ONE_PART.format(number, len(parts)), part)
            verdicts.append(await ask_judge(self._judge, asked))
            if verdicts[-1].error is not None:
                return combined_verdict(verdicts, [])
            findings += _findings(number, part, verdicts[-1])
        textless = [exhibit for exhibit in request.exhibits if not exhibit.text]
        summary = _showing(request, _ALL_PARTS.format(len(parts)), [*textless, *findings])
        verdicts.append(await ask_judge(self._judge, summary))
        return combined_verdict(verdicts, verdicts[-1].checks)

    def _with_long_replies_moved(self, request: JudgeRequest) -> JudgeRequest:
        """Replies go with every part, unless they would leave little room."""
        if sum(map(len, (request.output, *request.earlier_replies))) <= self._size // 4:
            return request
        replies = enumerate(request.earlier_replies, 1)
        moved = [Exhibit(f"The assistant's reply to task {n}", reply) for n, reply in replies]
        moved.append(Exhibit("The assistant's final reply", request.output))
        return replace(
            request,
            guidance=request.guidance + _MOVED,
            output="",
            earlier_replies=[],
            exhibits=moved + request.exhibits,
        )

    def _parts(self, request: JudgeRequest) -> list[list[Exhibit]]:
        room = self._size - sum(map(len, (request.output, *request.earlier_replies)))
        parts: list[list[Exhibit]] = [[]]
        left = room
        for exhibit in request.exhibits:
            for piece in _pieces(exhibit, room):
                if len(piece.text) > left:
                    parts.append([])
                    left = room
                parts[-1].append(piece)
                left -= len(piece.text)
        return parts


def _pieces(exhibit: Exhibit, size: int) -> Iterator[Exhibit]:
    if len(exhibit.text) <= size:
        yield from [exhibit] if exhibit.text else []
        return
    starts = range(0, len(exhibit.text) - _OVERLAP_CHARACTERS, size - _OVERLAP_CHARACTERS)
    for number, start in enumerate(starts, 1):
        label = f"{exhibit.label}, piece {number} of {len(starts)}"
        yield Exhibit(label, exhibit.text[start : start + size], is_context=exhibit.is_context)


def _showing(request: JudgeRequest, guidance: str, exhibits: list[Exhibit]) -> JudgeRequest:
    return replace(request, guidance=guidance + request.guidance, exhibits=exhibits)


def _findings(number: int, part: list[Exhibit], verdict: JudgeVerdict) -> list[Exhibit]:
    """What the judge said of a part, and apart from that the passages that are really in it."""
    texts = [exhibit.text for exhibit in part if not exhibit.is_context]
    said, passages = [], []
    for check in verdict.checks:
        said.append(f"{check.id} {'held' if check.passed else 'did not hold'}: {check.evidence}")
        passages += quotations_in(check.evidence, texts)
    labels = "; ".join(exhibit.label for exhibit in part)
    return [
        Exhibit(f"Findings on part {number}", "\n".join(said), is_context=True),
        Exhibit(f"Passages of part {number}, which held: {labels}", "\n...\n".join(passages)),
    ]
