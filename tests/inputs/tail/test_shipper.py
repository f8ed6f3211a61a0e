import pytest

from monitor.errors import InputError, UnavailableError
from monitor.inputs.files import FieldReader, FileOptions
from monitor.inputs.tail import shipper
from monitor.inputs.tail.follower import Follower, Lines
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
        return shipper.Delivery()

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


def test_a_table_is_followed_from_its_middle_by_the_header_of_each_file(tmp_path):
    def follow():
        def send(calls):
            services.extend(calls["service"].to_pylist())
            return shipper.Delivery()

        services = []
        shipping = shipper.Shipper(FieldReader(InputsSettings(), FileOptions()), send, 0)
        shipping.ship(Follower(log, tmp_path / "position", once=True))
        assert not shipping.rejected
        return services

    log = tmp_path / "results.jtl"
    log.write_text("timeStamp,elapsed,label,responseCode,threadName\r\n")
    assert follow() == []
    with log.open("a") as file:
        file.write("1700000000000,5,a,200,t\r\n")
    log.rename(f"{log}.1")
    log.write_text("threadName,timeStamp,elapsed,responseCode,label\nt,1700000000000,5,200,b\n")
    assert follow() == ["a", "b"]


def test_skipped_lines_and_failures_in_an_unread_key_are_told(caplog):
    assert ship(Lines(b'{"upstream_addr": ""}\n' * 3 + RETRIED, 1, "p")) == [["p:4:0", "p:4:1"]]
    assert "skipped 3 rows: answered by the proxy itself" in caplog.text
    ship(Lines(CALL.replace(b"}", b', "exception": "Boom"}'), 1, "p"))
    assert "--column error=exception" in caplog.text
