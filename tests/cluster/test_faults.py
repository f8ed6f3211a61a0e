import os
import random
import time

import pytest

from tests.cluster.faults import Victim

SEED = int(os.environ.get("FAULT_SEED", "1"))


def miscounts(directory, faults, program=("monitor",), brokers=1):
    """Run the faults under traffic, and return each (sent, counted) that differs."""
    with Victim(directory, SEED, program) as victim:
        victim.start(workers=2, brokers=brokers)
        for number, fault in enumerate(faults, start=1):
            time.sleep(victim.dice.random())
            print(f"{time.strftime('%X')} fault {number}: {fault.__name__}", flush=True)
            fault(victim)
            victim.wait_for_learning()
        (rows, other_rows), (status, _), (report, other_report) = victim.outcome()
    assert rows == other_rows and report == other_report
    counted = {row["service"]: row["calls"] for row in rows}
    assert len(counted) == len(rows)
    sent = dict(victim.traffic.sent)
    print(f"{sum(sent.values())} calls to {len(sent)} services")
    counted |= {f"history of {row['service']}": row["calls"] for row in report}
    history = {f"history of {service}": calls for service, calls in sent.items()}
    sent |= history | {"accepted": sum(sent.values()), "rejected": victim.traffic.bad, "missing": 0}
    counted |= {total: status[total] for total in ("accepted", "rejected", "missing")}
    pairs = {name: (sent.get(name), counted.get(name)) for name in sent | counted}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


@pytest.mark.timeout(900)
def test_every_call_counts_once_through_a_few_faults(tmp_path):
    faults = [
        Victim.pause_worker,
        Victim.kill_front,
        Victim.kill_kafka,
        Victim.roll_redis_back,
        Victim.fail_redis_over,
        Victim.kill_worker,
        Victim.wake_zombie,
    ]
    assert miscounts(tmp_path, faults) == {}


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_every_call_counts_once_through_sixty_faults_on_three_brokers(tmp_path):
    often = [Victim.kill_worker, Victim.pause_worker, Victim.kill_redis, Victim.roll_redis_back]
    sometimes = [Victim.add_worker, Victim.stop_worker, Victim.kill_front, Victim.empty_redis]
    seldom = [Victim.kill_kafka, Victim.restart_kafka, Victim.wake_zombie, Victim.rewind_group]
    failovers = [Victim.kill_leader, Victim.fail_redis_over]
    faults = (often + failovers) * 6 + sometimes * 4 + seldom * 2
    random.Random(SEED).shuffle(faults)
    assert miscounts(tmp_path, faults, brokers=3) == {}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("safeguard", "fault"), [("fence", Victim.wake_zombie), ("deduplication", Victim.rewind_group)]
)
def test_calls_are_miscounted_without_a_safeguard(tmp_path, safeguard, fault):
    program = ("tests.cluster.sabotage", safeguard)
    wrong = miscounts(tmp_path, [fault], program)
    print(wrong)
    assert any("service" in name for name in wrong)
