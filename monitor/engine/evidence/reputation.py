"""How far each user's reports agree with the others', and so how far to believe each call.

Each service keeps a consensus in which a user has one vote a round, however often it calls. A user
that is always slow is predictable, and is believed. One that fails where others succeed, or whose
times bear no relation to theirs, loses reputation. A call also counts for less if its user is newer
than the service's other callers, or has lately reported what neither the consensus nor its own
record elsewhere explains.

All that is settled before the call's outcome is read, so it cannot bias a score. In a real outage
every user's first bad report counts in full and the consensus follows at once. Without a crowd
there is nothing to compare with, and every call is believed.
"""

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import Record, clip, fade, kernel, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.evidence.sampling import GROWTH, heaviest_after
from monitor.engine.model import Columns, KernelModel

NEUTRAL = 0.5
# Comparisons until a user's record counts as much as the neutral start, and that it remembers:
# lately, and as what is usual for it.
PROBATION, USER_MEMORY, LONG_MEMORY = 20.0, 500.0, 4000.0
# The consensus follows an outage within one round of this many callers.
CONSENSUS_VOTES = 12.0
# Other voters a round: with fewer than the first there is no crowd, with the second a full one.
SMALLEST_CROWD, FULL_CROWD = 1.5, 3.5
# A crowd that has gone away stops outvoting those who stay.
CROWD_HALF_LIFE = 900.0
# Failing this share of calls beyond the consensus halves a reputation. So does falling short of
# its own record by twice as much: networks have bad hours.
ERROR_SCALE = 0.17
# It is also halved by missing this much of the variance in log time between services, beyond what a
# slow network hides. In WS-DREAM the slowest honest users miss under 0.5, and random reports 0.8.
FREE_INDIFFERENCE, INDIFFERENCE_SCALE = 0.5, 0.25
# Callers on poor networks are real traffic, and leaving them out makes trust too high. So belief
# is halved only at this discord, which is a reputation of about a third. A newcomer has not
# earned that benefit, and is doubted sooner.
DOUBTED_DISCORD = 1.8
# A report dissents from so many variances away, and fully at twice that. It must be far from the
# service's long record, and stay apart from the consensus, which colluders drag toward themselves.
FROM_RECORD, FROM_CONSENSUS = 4.0, 1.0
RECORD_VOTES = 300.0
# A pair's opinion is nearly its last report, since colluders may each report only once or twice.
OPINION_STEP = 0.85
# The reports in a row against a clear consensus that it takes to be shown as a dissenter.
SHOWN_REPORTS = 4
# The forecasts hear this much of any established user who keeps to its turn, however it is at odds.
LEAST_INFLUENCE = 0.7
# Tenure grows with comparisons and with the square of age, and counts beside the other callers'.
FIRST_AGE, SENIOR_AGE, LEAST_TENURE = 600.0, 21_600.0, 0.005
# When a deploy replaces all the callers, the newcomers are the crowd after a few times this long.
TURNOVER_SECONDS, TURNOVER_CALLS = 30.0, 30.0
# The established ones have left after this many of the usual gaps between their calls.
ABSENT_GAPS = 10.0


class Reputation(KernelModel):
    """Sets how far each call is believed, and bounds its weight."""

    fields = {
        "users": {
            "reputation": record(
                since="f8",
                compared="f4",
                error="f4",
                offset="f4",
                log_time="f4",
                indifference="f4",
                shortfall="f4",  # the share of the consensus's good calls that it does not get
                usual_shortfall="f4",  # the same over a longer memory
            )
        },
        "services": {
            "consensus": record(
                votes="f8",
                last_call="f8",
                senior_call="f8",
                senior_gap="f4",
                recent_votes="f4",
                round="f4",
                last_user="i4",
                good="f4",
                record="f4",  # the same over many more votes
                failed="f4",
                log_time="f4",
                tenure="f4",
                heaviest="f4",
            )
        },
        "pairs": {"opinion": record(voted_at="f8", good="f4", dissent="f4", apart="u1")},
    }

    def bind(self, state: State) -> Binding:
        return state.bind(
            _learn,
            lambda: (
                state.users["reputation"],
                state.services["consensus"],
                state.pairs["opinion"],
            ),
        )

    def user_columns(self, rows: np.ndarray) -> Columns:
        return {"reputation": _reputations(self.state.users["reputation"], rows)}

    def dissenting(self, pairs: np.ndarray | slice) -> np.ndarray:
        """For some rows of the pairs, whether the user's latest reports stand against the rest."""
        return self.state.pairs["opinion"]["apart"][pairs] == SHOWN_REPORTS


@step
def _discord(user: Record, forgiven: float) -> float:
    """How far a user's record is at odds, beyond a `forgiven` decline in its good calls."""
    decline = user.shortfall - user.usual_shortfall - forgiven
    error = max(user.error, decline, 0) / ERROR_SCALE
    indifference = max(user.indifference - FREE_INDIFFERENCE, 0) / INDIFFERENCE_SCALE
    return error * error + indifference * indifference


@step
def _proven(user: Record) -> float:
    return user.compared / (user.compared + PROBATION)


@step
def _reputation(user: Record) -> float:
    return NEUTRAL + _proven(user) * (1 / (1 + _discord(user, ERROR_SCALE)) - NEUTRAL)


@step
def _expected(user: Record, good: float) -> float:
    return min(good * (1 - user.shortfall), 1.0)


@step
def _dissent(pair: Record, expected: float, free: float) -> float:
    """From 0 to 1: how small a minority the user's latest reports put it in."""
    apart = (pair.good - expected) ** 2 / (expected * (1 - expected) + 0.01)
    return clip(apart / free - 1, 0.0, 1.0)


@step
def _compare(
    user: Record, service: Record, call: Record, weight: float, established: float
) -> None:
    """Hold a call against the consensus, in its user's record."""
    user.compared = min(user.compared + weight, USER_MEMORY)
    rate = weight / max(user.compared, 1.0)
    # The squared error beyond what chance explains.
    user.error += rate * ((call.failed - service.failed) * (1 - 2 * service.failed) - user.error)
    user.shortfall += rate * service.good * (_expected(user, service.good) - call.good)
    # A first record is what is usual, unless the user joins a crowd that is far older.
    is_founding = user.compared < USER_MEMORY and 2 * established > 1
    lag = 1.0 if is_founding else weight / LONG_MEMORY
    user.usual_shortfall += lag * (user.shortfall - user.usual_shortfall)
    if call.timed:
        lateness, slowness = call.log_response_time - service.log_time, service.log_time
        slowness -= user.log_time
        user.indifference += rate * ((user.offset - lateness) * slowness - user.indifference)
        user.log_time += max(rate, not user.log_time) * slowness
        user.offset += rate * (lateness - user.offset)


@step
def _turn_over(service: Record, time: float, tenure: float, idle: float) -> None:
    """Let newcomers become the crowd, but only once the established callers have left."""
    absent, is_senior = time - service.senior_call, 2 * tenure >= service.tenure
    if is_senior:
        if service.senior_call:
            service.senior_gap += (absent - service.senior_gap) / TURNOVER_CALLS
        service.senior_call = time
    if is_senior or absent > ABSENT_GAPS * service.senior_gap:
        pace = min(idle / TURNOVER_SECONDS, 1 / TURNOVER_CALLS)
        service.tenure += pace * min(tenure - service.tenure, 0)


@step
def _vote(service: Record, call: Record, say: float, tenure: float, waited: float) -> None:
    vote = call.turn * say
    service.votes += vote
    service.recent_votes = min(service.recent_votes + vote, 2 * CONSENSUS_VOTES)
    rate = vote / clip(service.recent_votes, 1.0, CONSENSUS_VOTES)
    service.good += rate * (call.good - service.good)
    slow_rate = vote * call.conformity / clip(service.votes, 1.0, RECORD_VOTES)
    service.record += slow_rate * (call.good - service.record)
    service.failed += rate * (call.failed - service.failed)
    service.tenure += rate * (tenure - service.tenure)
    # A round that is overestimated starves every vote, so a change of caller always corrects it.
    least = say * (call.user != service.last_user) / (4 * CONSENSUS_VOTES)
    service.round += max(rate, least) * (min(waited, 100.0) - service.round)
    service.last_user = call.user
    if call.timed:
        service.log_time += rate * (call.log_response_time - service.log_time)


@kernel
def _reputations(users: np.ndarray, rows: np.ndarray) -> np.ndarray:
    reputations = np.empty(len(rows))
    for i in range(len(rows)):
        reputations[i] = _reputation(users[rows[i]])
    return reputations


@loop
def _learn(users: np.ndarray, services: np.ndarray, pairs: np.ndarray, calls: np.ndarray) -> None:
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        if call.superseded:
            continue
        user, service, pair = users[call.user], services[call.service], pairs[call.pair]
        if call.relabelled or call.reclassified:
            service.recent_votes = 0
        idle = max(call.time - service.last_call, 0)
        service.recent_votes *= fade(idle, CROWD_HALF_LIFE)
        service.last_call = call.time
        voters = min(service.round, service.recent_votes)
        crowd = clip((voters - SMALLEST_CROWD) / (FULL_CROWD - SMALLEST_CROWD), 0.0, 1.0)

        user.since = min(user.since or call.time, call.time)
        seniority = min((call.time - user.since + FIRST_AGE) / SENIOR_AGE, 1.0)
        tenure = (LEAST_TENURE + _proven(user)) * seniority * seniority
        _turn_over(service, call.time, tenure, idle)
        # A bad hour costs no reputation, but its reports count for less while it lasts.
        established, discord = min(tenure / max(service.tenure, 1e-12), 1.0), _discord(user, 0.0)
        doubt = discord / (DOUBTED_DISCORD * established)
        call.belief = 1 - crowd * (1 - established / (1 + doubt**4))
        # What is not believed must not move the consensus, which would then clear its record.
        say = min(1 - crowd * (1 - established / (1 + discord) ** 2), call.belief)
        waited = service.votes - pair.voted_at
        if not pair.voted_at:
            pair.good = _expected(user, service.good)
        call.turn = min(waited / max(service.round, 1.0), 1.0) if pair.voted_at else 1.0
        call.reputation = _reputation(user)
        call.influence = max(say, LEAST_INFLUENCE * call.turn * established)
        call.conformity = 1
        if pair.dissent:  # it stood apart then; the crowd may since have come round
            still = _dissent(pair, _expected(user, service.good), FROM_CONSENSUS)
            call.conformity -= crowd * min(pair.dissent, still)
        credibility = call.belief * call.conformity
        if crowd:
            most = max(service.heaviest, 1.0) * (1 + (GROWTH - 1) * credibility)
            call.weight = min(call.weight, most)
        service.heaviest = heaviest_after(service.heaviest, call.weight * credibility)

        if call.representative and (call.succeeded or call.failed):
            if call.turn * crowd > 0:
                _compare(user, service, call, call.turn * crowd, established)
            _vote(service, call, say, tenure, waited)
            pair.good += OPINION_STEP * (call.good - pair.good)
            pair.voted_at = service.votes
            pair.dissent = _dissent(pair, _expected(user, service.record), FROM_RECORD)
            apart = _dissent(pair, _expected(user, service.good), FROM_CONSENSUS) > 0.5
            pair.apart = min(pair.apart + 1, SHOWN_REPORTS) if apart else 0
