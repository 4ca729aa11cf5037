"""Which shard runs which case."""

import hashlib
import heapq
import os
from collections import Counter
from dataclasses import replace
from math import ceil

from skill_lens_core.models.report import Shard
from skill_lens_core.planning.plan import Plan, Slice
from skill_lens_core.shards.design import design_of
from skill_lens_core.shards.flags import flags_of

CaseId = tuple[str, str]


def assign_shards(plan: Plan, count: int) -> dict[CaseId, int]:
    """Each case's shard, from 1. A hash of its name picks one, and it moves only if that one has
    its share already. So an edit moves few cases, and each shard's store stays of use."""
    hashes = {
        (suite.label, case.name): _hash(suite.skill.name or suite.label, case.name)
        for suite in plan.selection.suites
        for case in suite.cases
    }
    share, loads = ceil(len(hashes) / count), Counter[int]()
    placed, displaced = {}, []
    for case in sorted(hashes, key=hashes.__getitem__):
        if loads[home := hashes[case] % count + 1] < share:
            placed[case] = home
            loads[home] += 1
        else:
            displaced.append(case)
    lightest = sorted((loads[index], index) for index in range(1, count + 1))
    for case in displaced:
        load, placed[case] = lightest[0]
        heapq.heapreplace(lightest, (load + 1, placed[case]))
    return placed


def slice_of(whole: Plan, name: str) -> Plan:
    """The part of the plan that falls to the shard `I/N`, with its share of the spend ceiling."""
    index, count = map(int, name.split("/"))
    mine = {case for case, owner in assign_shards(whole, count).items() if owner == index}
    suites = []
    for suite in whole.selection.suites:
        if cases := tuple(case for case in suite.cases if (suite.label, case.name) in mine):
            suites.append(replace(suite, cases=cases))
    items = [item for item in whole.items if (item.id.skill_name, item.id.case_name) in mine]
    ceiling = whole.settings.max_spend_usd
    if ceiling:
        ceiling *= len(items) / max(len(whole.items), 1)
    shard = Shard(
        index=index,
        count=count,
        paths=[os.fspath(root) for root in whole.loaded.roots],
        flags=flags_of(whole.settings),
        design=design_of(whole),
    )
    return replace(
        whole,
        # Only the merge can test `min_delta`.
        settings=whole.settings.model_copy(update={"min_delta": None, "max_spend_usd": ceiling}),
        selection=replace(whole.selection, suites=suites),
        items=items,
        slice=Slice(shard, whole),
    )


def _hash(skill: str, case: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii((skill, case)).encode()).digest())
