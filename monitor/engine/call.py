"""One call on its way through the passes. Each pass reads earlier fields and adds its own."""

from monitor.engine.kernel import record

CALL = record(
    # From the input; NaN where it had no value.
    time="f8",  # replaced by the engine's time in the clock's pass
    horizon="f8",
    response_time="f8",
    throughput="f8",
    weight="f4",
    latitude="f4",
    longitude="f4",
    status="i2",  # -1 where it had none
    succeeded="?",
    failed="?",  # neither: the caller's own error, which is not judged
    # Admission: the rows of its names.
    user="i4",
    service="i4",
    pair="i4",
    group="i4",  # its service's, after the labeller's pass
    # Labeller.
    log_response_time="f4",  # NaN unless it succeeded
    log_throughput="f4",
    log_objective="f4",
    good="?",
    relabelled="?",  # from this call on, "good" means something else for its service
    # Reputation: how far to believe it, from 0 to 1, settled before its outcome is read.
    credibility="f4",
    standing="f4",  # the same for personal scores, which need to hear from the unusual users
    reputation="f4",  # its user's
    neighbour="i4",  # the row of a reputable user nearby, or -1
    # Forecasts for this user and service, made before learning from the call.
    expected_log_response_time="f4",
    expected_log_throughput="f4",
    user_noise="f4",  # the usual error of a forecast of response time, for its user and service
    service_noise="f4",
    expected_good="f4",  # NaN for three calls in four of a long stream
    # Its service's scores after the call.
    trust="f4",
    low="f4",
    shifted="?",  # its trust has just dropped the old evidence for a change
    pace="f4",  # scales the steps of learning: less for a service that is called often
)
