import pytest

from monitor.errors import InputError, UnavailableError
from monitor.inputs.files import FieldReader, FileOptions
from monitor.inputs.tail import shipper
from monitor.inputs.tail.follower import Lines
from monitor.settings.inputs import InputsSettings

CALL = b'{"service": "a", "response_time": 0.1}\n'
RETRIED = (
    b'{"msec": "9", "upstream_addr": "a:1, a:1", "upstream_status": "502, 200",'
    b' "upstream_response_time": "0.1, 0.1"}\n'
)


def ship(*source, outages=0, **options):
    attempts = []

    def send(calls):
        attempts.append(calls["id"].to_pylist())
        if len(attempts) <= outages:
            raise UnavailableError("away")
        return 0

    shipper.Shipper(FieldReader(InputsSettings(), FileOptions(**options)), send, 60).ship(source)
    return attempts


def test_an_outage_is_waited_out_and_each_attempt_of_a_line_keeps_its_own_id(monkeypatch):
    monkeypatch.setattr(shipper, "_LONGEST_PAUSE", 0)
    ids = ["p:7:0", "p:7:1", "p:9:0", "p:9:1"]
    assert ship(Lines(RETRIED + b"oops\n" + RETRIED, 7, "p"), outages=2) == [ids] * 3


def test_the_format_is_told_once_a_line_shows_it():
    assert ship(Lines(b'{"level": "info"}\n', 1, "p"), Lines(RETRIED, 2, "p")) == [
        ["p:2:0", "p:2:1"]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [(b"a,0.1\n" * 200, "--format"), (b'{"service": "a", "latency": 5}\n', "--column")],
    ids=["format", "unit"],
)
def test_a_log_that_needs_an_option_is_refused_before_it_is_used_up(text, message):
    with pytest.raises(InputError, match=message):
        ship(Lines(text, 1, "p"))


def test_a_bad_line_in_the_middle_of_a_log_stops_nothing():
    assert ship(Lines(b'{"service": "a"}\n', 5, "p"), Lines(CALL, 6, "p")) == [["p:6:0"]]
