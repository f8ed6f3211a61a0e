"""`CallsFailing` for a run of 401 to 404, which trust ignores as the caller's own doing.

The run must be one that chance does not explain, so a caller that often meets 404 needs a long one.
"""

from monitor.engine.alerts.events import CALLS_FAILING, RECOVERED, REFUSALS, end, fire
from monitor.engine.alerts.watch import RECOVERY_SECONDS
from monitor.engine.kernel import Record, step

FIRST_STATUS, LAST_STATUS = 401, 404
SHORTEST_RUN, LONGEST_RUN = 5, 60_000
MEMORY_ANSWERS = 1000
PRIOR_REFUSALS = 0.25
LASTING_SECONDS = 3.0
# Refusals come in streaks, so a run must be this much less likely than independent ones would ask.
MARGIN = 10.0
# A caller that was refused and never came back gives up its turn to be the one watched.
TURN_SECONDS = 300.0


@step
def _usual_share(pair: Record) -> float:
    return (pair.refusal_share * pair.answers + PRIOR_REFUSALS) / (pair.answers + 1)


@step
def _accept(call: Record, service: Record, pair: Record, event: Record) -> int:
    refusals = 0 if pair.refused else pair.refusals  # an incident is no habit
    pair.answers = min(pair.answers + refusals + 1, MEMORY_ANSWERS)
    if refusals or pair.refusal_share:
        share = pair.refusal_share + (refusals - pair.refusal_share * (refusals + 1)) / max(
            pair.answers, refusals + 1
        )
        pair.refusal_share = share
    pair.refusals, pair.refused = 0, False
    run = service.refusal
    if not run.calls or run.user != call.user:
        return 0
    if service.firing[CALLS_FAILING] != REFUSALS:
        run.calls = 0
        return 0
    if not run.successes:
        run.since = call.time
    run.successes += 1
    if run.successes < SHORTEST_RUN or call.time < run.since + RECOVERY_SECONDS:
        return 0
    run.calls = 0
    return end(event, service, CALLS_FAILING, RECOVERED)


@step
def judge_refusals(
    call: Record, service: Record, pair: Record, gap: float, threshold: float, event: Record
) -> int:
    """Follow every pair's run, and one caller's at a time for the service's alert."""
    if call.succeeded:
        return _accept(call, service, pair, event)
    if not FIRST_STATUS <= call.status <= LAST_STATUS:
        return 0
    pair.refusals = min(pair.refusals + 1, LONGEST_RUN)
    unlikely = _usual_share(pair) ** pair.refusals * MARGIN * threshold < gap
    pair.refused |= pair.refusals >= SHORTEST_RUN and unlikely
    run = service.refusal
    if service.firing[CALLS_FAILING] == REFUSALS:
        if pair.refused and run.user == call.user:
            run.successes = 0
        return 0
    if not run.calls or (run.user != call.user and call.time > run.since + TURN_SECONDS):
        run.user, run.since, run.calls, run.successes = call.user, call.time, 0, 0
    if run.user != call.user:
        return 0
    run.calls += 1
    if not pair.refused or call.time < run.since + LASTING_SECONDS or service.firing[CALLS_FAILING]:
        return 0
    fire(event, service, CALLS_FAILING, REFUSALS, run.since)
    event.before, event.after, event.calls = 1 - pair.refusal_share, 0.0, pair.refusals
    return 1
