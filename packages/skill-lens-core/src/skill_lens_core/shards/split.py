"""Which shard runs which case. Pure."""

import hashlib
import heapq
from collections import Counter
from dataclasses import replace
from math import ceil

from skill_lens_core.planning.plan import Plan

CaseId = tuple[str, str]


def owners(plan: Plan, count: int) -> dict[CaseId, int]:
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


def part_of(plan: Plan, index: int, count: int) -> Plan:
    mine = {case for case, owner in owners(plan, count).items() if owner == index}
    suites = [
        replace(suite, cases=cases)
        for suite in plan.selection.suites
        if (cases := tuple(case for case in suite.cases if (suite.label, case.name) in mine))
    ]
    items = [item for item in plan.items if (item.id.skill_name, item.id.case_name) in mine]
    return replace(plan, selection=replace(plan.selection, suites=suites), items=items)


def _hash(skill: str, case: str) -> int:
    return int.from_bytes(hashlib.sha256(ascii((skill, case)).encode()).digest())
