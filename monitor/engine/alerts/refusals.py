"""`CallsFailing` for a run of 401 to 404, which trust ignores as the caller's own doing.

The run must be one that chance does not explain, so a caller that often meets 404 needs a long one.
Every pair's run is followed, and one caller's at a time for the service's alert.
"""

from monitor.engine.alerts.events import CALLS_FAILING, RECOVERED, REFUSALS, end, fire
from monitor.engine.alerts.recovery import RECOVERY_SECONDS
from monitor.engine.kernel import Record, step

UNAUTHORIZED, NOT_FOUND = 401, 404
SHORTEST_RUN, LONGEST_RUN = 5, 255
MEMORY_ANSWERS = 2000
# What a new pair is taken to have had: refusals, among answers. A lookup may well find nothing.
DENIED_PRIOR, NOT_FOUND_PRIOR = (0.25, 1.0), (3.4, 4.0)
LASTING_SECONDS = 3.0
# Refusals come in streaks, so a run must be this much less likely than independent ones would ask.
MARGIN = 10.0
# A caller that was refused and never came back gives up its turn to be the one watched.
TURN_SECONDS = 300.0


@step
def judge_success(call: Record, service: Record, pair: Record, event: Record) -> int:
    ordinary = 0 if pair.refused else pair.run  # an incident is no habit
    pair.answers += ordinary + 1
    pair.refusals += ordinary
    if pair.answers > MEMORY_ANSWERS:
        pair.answers, pair.refusals = pair.answers // 2, pair.refusals // 2
    pair.run, pair.refused = 0, False
    refusal = service.refusal
    if not refusal.watched or refusal.user != call.user:
        return 0
    if service.firing[CALLS_FAILING] != REFUSALS:
        refusal.watched = False
        return 0
    if not refusal.successes:
        refusal.since = call.time
    refusal.successes = min(refusal.successes + 1, SHORTEST_RUN)
    if refusal.successes < SHORTEST_RUN or call.time < refusal.since + RECOVERY_SECONDS:
        return 0
    refusal.watched = False
    return end(event, service, CALLS_FAILING, RECOVERED)


@step
def judge_refusal(
    call: Record, service: Record, pair: Record, gap: float, threshold: float, event: Record
) -> int:
    pair.run = min(pair.run + 1, LONGEST_RUN)
    refusals, answers = NOT_FOUND_PRIOR if call.status == NOT_FOUND else DENIED_PRIOR
    usual = (pair.refusals + refusals) / (pair.answers + answers)
    pair.refused |= pair.run >= SHORTEST_RUN and usual**pair.run * MARGIN * threshold < gap
    refusal = service.refusal
    if service.firing[CALLS_FAILING] == REFUSALS:
        if pair.refused and refusal.user == call.user:
            refusal.successes = 0
        return 0
    if not refusal.watched or (
        refusal.user != call.user and call.time > refusal.since + TURN_SECONDS
    ):
        refusal.watched, refusal.user, refusal.since = True, call.user, call.time
        refusal.calls = refusal.successes = 0
    if refusal.user != call.user:
        return 0
    refusal.calls += 1
    lasting = call.time >= refusal.since + LASTING_SECONDS
    if not (pair.refused and lasting) or service.firing[CALLS_FAILING]:
        return 0
    fire(event, service, CALLS_FAILING, REFUSALS)
    event.onset, event.calls = refusal.since, refusal.calls
    event.before, event.after = (pair.answers - pair.refusals) / max(pair.answers, 1), 0.0
    return 1
