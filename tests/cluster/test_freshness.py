from monitor.cluster.envelopes import Place
from monitor.cluster.freshness import Freshness
from monitor.cluster.progress import Progress
from monitor.state.commits import Header


def at(*offsets):
    return [Progress(marks={"a": Place(offset)}) for offset in offsets]


def ten_records_a_second(until):
    freshness = Freshness()
    for second in range(until + 1):
        freshness.note({"a": 10 * second}, second)
    return freshness


def test_lag_is_that_of_the_slowest_shard():
    assert ten_records_a_second(60).lag(at(590, 570)) == 30


def test_scores_a_few_seconds_behind_a_live_stream_are_fresh():
    assert ten_records_a_second(60).doubt([Header(time=59)], at(550), 60) is None


def test_scores_are_stale_when_a_record_has_waited_over_ten_seconds():
    doubt = ten_records_a_second(60).doubt([Header(time=59)], at(480), 60)
    assert doubt == "the workers are 120 records behind"


def test_scores_are_stale_when_a_shard_has_no_learner_even_with_nothing_to_learn():
    doubt = ten_records_a_second(60).doubt([Header(time=59), Header(time=40)], at(600, 600), 60)
    assert doubt == "no worker is learning shard 1"
