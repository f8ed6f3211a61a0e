"""One call on its way through the passes. Each pass reads earlier fields and adds its own."""

from monitor.engine.core.kernel import record

CALL = record(
    # From the input; NaN where it had no value.
    stamp="f8",
    horizon="f8",  # the time reached by the slowest partition that has records waiting
    arrival="f8",  # by the wall clock; zero if unknown
    ahead="f4",  # the seconds by which its stamp lay after its arrival
    response_time="f8",
    throughput="f8",
    reported_weight="f8",
    latitude="f4",
    longitude="f4",
    status="i2",  # -1 where it had none
    succeeded="?",
    failed="?",  # with neither it is not judged. The labeller has the last word on both.
    refused="?",  # as the caller's own mistake
    cancelled="?",
    no_upstream="?",  # its service only stands in for its group
    output_tokens="f4",
    first_token="f4",
    # Admission.
    new="u1",  # a bit for each of its names that took a row
    weight="f4",  # reputation holds back what its user has not earned
    user="i4",  # the rows of its names
    service="i4",
    pair="i4",
    group="i4",  # its service's, after the labeller's pass
    # Clock.
    time="f8",  # the engine's
    age="f4",  # the seconds before the engine's time at which it happened; zero if it is live
    lead="f4",  # the seconds after it, if it is of a leap that the stream has yet to bear out
    superseded="?",  # its service has had later calls, so it only counts in totals
    # Labeller.
    timed="?",  # a success whose duration counts
    log_response_time="f4",  # NaN unless it is timed, as are the next two
    pace="f4",  # what that would be for its group's typical call,
    own_pace="f4",  # and for its service's
    is_check="?",  # its operation is a health check
    route="i4",  # the row of its operation at its service, or -1
    operation="u8",  # the key of that operation's name, or zero
    outlying="?",  # it failed on a route that has stopped working, at a service that has not
    turned_away="?",  # it was refused, and that counts as a failure
    worked="?",  # its service has had more than health checks
    mix="f4",  # what its service's mix of calls adds to an `own_pace`
    objective="f4",
    first_token_objective="f4",  # NaN unless it had a first token
    log_throughput="f4",
    log_objective="f4",  # of its service: the loosest of any operation
    good="?",
    relabelled="?",  # from this call on, "in time" means something else for its service
    reclassified="?",  # the same for "failed"
    # Sampling: whether it is one of the calls that, counted alike, stand for the whole stream.
    representative="?",
    # Reputation, settled before the call's outcome is read. Each is from 0 to 1.
    reputation="f4",  # its user's
    belief="f4",  # how far its user is believed on this service
    conformity="f4",  # low if that user's earlier reports on it stood against the consensus
    turn="f4",  # its share of one vote a round
    influence="f4",  # its weight in the forecasts, which need to hear from unusual users too
    # Tracking.
    review="?",  # a kind of alert has asked to look at its subjects after this call
    prior_trust="f4",  # its service's, before the call
    trust="f4",
    own_trust="f4",  # while its user's path to the service is degraded, that path's; else NaN
    step_scale="f4",  # less for a service that is called often, as less changes between calls
    shared="?",  # other users have called its service
    troubled="?",  # its service has an incident
    shifted="?",  # its service's trust has just dropped old evidence
    # Forecasts for this user and service, made before learning from the call.
    pair_calls="u1",  # the judged calls that its pair had before, up to 255
    neighbour="i4",  # the row of a reputable user nearby, or -1
    expected_log_response_time="f4",
    expected_log_throughput="f4",
    user_noise="f4",  # the usual error of a forecast of response time, for its user and service
    service_noise="f4",
    expected_good="f4",  # NaN for three calls in four of a long stream
)
