"""How far each user's reports agree with the others', and so how far to believe each call.

Each service keeps a consensus in which a user has one vote a round, however often it calls. A
user's reputation falls with its errors against that consensus beyond those that chance explains.
A call's credibility is less for a user that has a low reputation, that is newer than the service's
other callers, or whose earlier reports on this service stood against the consensus.

Credibility is settled before the call's outcome is read, so it cannot bias a score. In a real
outage every user's first bad report counts in full and the consensus follows at once. Without a
crowd there is nothing to compare with, and every call is believed.
"""

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import Record, clip, fade, kernel, record, step
from monitor.engine.model import Model
from monitor.engine.prefetch import prefetch, upcoming

NEUTRAL = 0.5
# Comparisons until a user's record counts as much as the neutral start, and that it remembers.
PROBATION = 20.0
USER_MEMORY = 500.0
CONSENSUS_VOTES = 12.0
# Other voters a round: with fewer than the first there is no crowd, with the second a full one.
SMALLEST_CROWD, FULL_CROWD = 1.5, 3.5
# A crowd that has gone away stops outvoting those who stay.
CROWD_HALF_LIFE = 900.0
# Either of these halves a reputation: squared error beyond chance, or deafness, which is how much
# of the variance in log time between services the user's own times fail to follow.
ERROR_SCALE = 0.15
DEAFNESS_SCALE = 0.25
# A slow network adds the same delay to every call, which hides some of that variance too.
FREE_DEAFNESS = 0.5
# The squared distance from the consensus, in its variances, that is free and that costs everything.
FREE_DISSENT, FULL_DISSENT = 1.0, 2.5
OPINION_STEP = 0.85
# The reports in a row against a clear consensus that it takes to be shown as a dissenter.
SHOWN_REPORTS = 4
# Among a crowd, no one call can claim to stand for far more calls than the recent ones did.
WEIGHT_GROWTH, HEAVIEST_KEPT = 9.0, 0.999
# A dissenter keeps this share of one vote a round.
DISSENTERS_VOICE = 0.02
# Personal scores hear in full a user with this much of a vote, and anyone who keeps to its turn.
FULL_STANDING, LEAST_STANDING = 0.1, 0.7
# Tenure grows with comparisons and with the square of age, and counts beside the other callers'.
FIRST_AGE, SENIOR_AGE, LEAST_TENURE = 600.0, 21_600.0, 0.005
# A vote counts by the square of reputation. Trust is more lenient, as callers on poor networks are
# real traffic too: a report's weight is halved at this discord, a reputation of 0.2.
HALF_BELIEVED = 4.0


class Reputation(Model):
    """Sets each call's credibility, and bounds its weight."""

    fields = {
        "users": {
            "reputation": record(
                since="f8", compared="f4", error="f4", offset="f4", log_time="f4", deafness="f4"
            )
        },
        "services": {
            "consensus": record(
                votes="f8",
                last_call="f8",
                recent_votes="f4",
                round="f4",
                good="f4",
                log_time="f4",
                tenure="f4",
                heaviest="f4",
            )
        },
        "pairs": {"opinion": record(voted_at="f8", good="f4", dissent="f4", apart="u1")},
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        state = self.state
        _learn(
            calls, state.users["reputation"], state.services["consensus"], state.pairs["opinion"]
        )

    def of(self, users: np.ndarray) -> np.ndarray:
        """The reputation of these rows, from 0 to 1."""
        return _reputations(self.state.users["reputation"], users)

    def dissenting(self) -> np.ndarray:
        """For each row of the pairs, whether the user's latest reports stand against the rest."""
        return self.state.pairs["opinion"]["apart"] == SHOWN_REPORTS


@step
def _discord(user: Record) -> float:
    error = max(user.error, 0) / ERROR_SCALE
    deafness = max(user.deafness - FREE_DEAFNESS, 0) / DEAFNESS_SCALE
    return error * error + deafness * deafness


@step
def _reputation(user: Record) -> float:
    return NEUTRAL + user.compared / (user.compared + PROBATION) * (
        1 / (1 + _discord(user)) - NEUTRAL
    )


@step
def _dissent(pair: Record, service: Record) -> float:
    """From 0 to 1: how small a minority the user's latest reports put it in."""
    apart = (pair.good - service.good) ** 2 / (service.good * (1 - service.good) + 0.01)
    return clip((apart - FREE_DISSENT) / (FULL_DISSENT - FREE_DISSENT), 0.0, 1.0)


@kernel
def _reputations(users: np.ndarray, rows: np.ndarray) -> np.ndarray:
    reputations = np.empty(len(rows))
    for i in range(len(rows)):
        reputations[i] = _reputation(users[rows[i]])
    return reputations


@kernel
def _learn(calls: np.ndarray, users: np.ndarray, services: np.ndarray, pairs: np.ndarray) -> None:
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        user, service, pair = users[call.user], services[call.service], pairs[call.pair]
        if call.relabelled:
            service.recent_votes = 0
        service.recent_votes *= fade(call.time - service.last_call, CROWD_HALF_LIFE)
        service.last_call = call.time
        voters = min(service.round, service.recent_votes)
        crowd = clip((voters - SMALLEST_CROWD) / (FULL_CROWD - SMALLEST_CROWD), 0.0, 1.0)

        first = pair.voted_at == 0
        if first:
            pair.good = service.good
        call.reputation = _reputation(user)
        user.since = user.since or call.time
        seniority = min((call.time - user.since + FIRST_AGE) / SENIOR_AGE, 1.0)
        proven = user.compared / (user.compared + PROBATION)
        tenure = (LEAST_TENURE + proven) * seniority * seniority
        established, discord = min(tenure / max(service.tenure, 1e-12), 1.0), _discord(user)
        standing = 1 - crowd * (1 - established / (1 + discord) ** 2)
        believed = 1 - crowd * (1 - established / (1 + (discord / HALF_BELIEVED) ** 2))
        since = service.votes - pair.voted_at
        turn = 1.0 if first else min(since / max(service.round, 1.0), 1.0)
        # A dissenter stood apart then and still does: the crowd may have moved, or come round.
        dissent = crowd * min(pair.dissent, _dissent(pair, service)) if pair.dissent else 0.0
        call.credibility = believed * max(1 - dissent, DISSENTERS_VOICE * turn, 1e-6)
        call.standing = max(min(standing / FULL_STANDING, 1.0), LEAST_STANDING * turn * established)
        if crowd:
            most = max(service.heaviest, 1.0) * (1 + WEIGHT_GROWTH * call.credibility)
            call.weight = min(call.weight, most)
        service.heaviest = max(service.heaviest * HEAVIEST_KEPT, call.weight * call.credibility)
        if not (call.succeeded or call.failed):
            continue

        surprise = call.good - service.good
        lateness = call.log_response_time - service.log_time if call.succeeded else 0.0
        compared = turn * crowd
        if compared > 0:
            user.compared = min(user.compared + compared, USER_MEMORY)
            rate = compared / max(user.compared, 1.0)
            user.error += rate * (surprise * (1 - 2 * service.good) - user.error)
            if call.succeeded:
                slowness = service.log_time - user.log_time
                user.deafness += rate * ((user.offset - lateness) * slowness - user.deafness)
                user.log_time += max(rate, not user.log_time) * slowness
                user.offset += rate * (lateness - user.offset)

        vote = turn * standing
        service.votes += vote
        service.recent_votes += vote
        rate = vote / clip(service.recent_votes, 1.0, CONSENSUS_VOTES)
        service.good += rate * surprise
        service.tenure += rate * (tenure - service.tenure)
        service.round += rate * (min(since, 100.0) - service.round)
        service.log_time += rate * lateness
        pair.good += OPINION_STEP * (call.good - pair.good)
        pair.voted_at, pair.dissent = service.votes, _dissent(pair, service)
        pair.apart = min(pair.apart + 1, SHOWN_REPORTS) if pair.dissent > 0.5 else 0
