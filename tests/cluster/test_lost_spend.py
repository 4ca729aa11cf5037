"""What a lost worker had spent is charged, once."""

import asyncio

import pytest

from skill_lens_core.execution.cluster.coordinator import Coordinator
from skill_lens_core.metering.meter import Meter
from skill_lens_core.metering.pacing import Pacer
from skill_lens_core.metering.spend import Reservation, Spend


async def coordinator_with_a_job(ceiling):
    """Another job has already cost $2."""
    coordinator, spend = Coordinator(None, None, Pacer(1), []), Spend(ceiling)
    for job in ("done", "job"):
        coordinator.open_job(job, Meter(spend, Pacer(1)))
        coordinator.start("first", job)
    coordinator.charge("first", "done", 2.0, False)
    coordinator.close_job("done")
    return coordinator, spend


@pytest.mark.parametrize("ceiling", [None, 100.0])
@pytest.mark.parametrize("order", [1, -1])
def test_work_that_reserved_nothing_counts_as_the_dearest_so_far(ceiling, order):
    coordinator, spend = asyncio.run(coordinator_with_a_job(ceiling))
    events = [
        lambda: coordinator.remove("first", was_lost=True),
        lambda: coordinator.start("second", "job"),
    ]
    for event in events[::order]:
        event()
    coordinator.close_job("job")
    assert (spend.spent, spend.lost_usd) == (4.0, 2.0)


def test_a_request_is_charged_when_its_job_restarts_before_the_loss_is_known():
    async def lost_usd():
        coordinator, spend = await coordinator_with_a_job(100.0)
        # Two workers may give their requests the same number.
        await coordinator.reserve("first", "job", 1, Reservation("model", 5.0))
        coordinator.start("second", "job")
        await asyncio.wait_for(
            coordinator.reserve("second", "job", 1, Reservation("model", 5.0)), 1
        )
        coordinator.remove("first", was_lost=True)
        coordinator.settle("second", "job", 1, 1.0)
        coordinator.close_job("job")
        return spend.lost_usd

    assert asyncio.run(lost_usd()) == 5.0


def test_a_worker_that_retires_costs_nothing():
    coordinator, spend = asyncio.run(coordinator_with_a_job(None))
    coordinator.remove("first", was_lost=False)
    coordinator.close_job("job")
    assert spend.spent == 2.0
