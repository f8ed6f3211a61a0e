import asyncio
import concurrent.futures
import sqlite3
from typing import get_args

import grpc
import httpx
import pytest

from monitor.inputs import outcomes
from monitor.inputs.outcomes import CALLER_ERROR, CANCELLED, FAILURE, THROTTLED
from monitor.settings.inputs import Rule
from tests.inputs.otlp import stand_ins


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("openai.BadRequestError", {"status": 400}),
        ("com.openai.errors.UnauthorizedException", {"status": 401}),
        ("PermissionDeniedError", {"status": 403}),
        ("HttpClientErrorException$NotFound", {"status": 404}),
        ("INVALID_ARGUMENT", {"status": 400}),
        ("rate_limit_error", THROTTLED),
        ("google.api_core.exceptions.ResourceExhausted", THROTTLED),
        ("503", {"status": 503}),
        ("-32601", CALLER_ERROR),
        ("asyncio.exceptions.CancelledError", CANCELLED),
        ("System.Threading.Tasks.TaskCanceledException", CANCELLED),
        ("context.Canceled", CANCELLED),
        ("java.sql.SQLIntegrityConstraintViolationException", CALLER_ERROR),
    ],
)
def test_an_error_is_known_by_its_name_in_any_spelling(name, outcome):
    assert outcomes.of_error(name) == outcome


@pytest.mark.parametrize(
    "name",
    [
        "",
        "OK",
        "5",
        "ENOTFOUND",
        "ECONNABORTED",
        "ConnectionAbortedError",
        "QueryCanceled",
        "DEADLINE_EXCEEDED",
        "APITimeoutError",
        "ValidationError",
        "System.Security.Authentication.AuthenticationException",
    ],
)
def test_a_failure_whose_name_is_alike_is_not_excused(name):
    assert outcomes.of_error(name) is None


@pytest.mark.parametrize(
    ("code", "system", "excused"),
    [
        ("23505", "postgresql", True),
        ("40P01", "postgresql", True),
        ("57014", "postgresql", False),  # a statement timed out
        ("25006", "postgresql", False),  # it is read-only after a failover
        (1062, "mysql", True),
        (1040, "mysql", False),  # too many connections
        (1062, "postgresql", False),
        (42108, "mssql", False),  # it is paused: this is no SQL state
    ],
)
def test_a_database_s_code_tells_whose_fault_it_is(code, system, excused):
    assert outcomes.of_database(code, system) == (CALLER_ERROR if excused else None)


def test_rules_can_set_every_named_outcome():
    literal, _ = get_args(Rule.model_fields["outcome"].annotation)
    assert set(get_args(literal)) == set(outcomes.NAMED)


def raised(work):
    with pytest.raises(Exception) as caught:
        work()
    return outcomes.of_exception(caught.value)


def test_the_exceptions_of_real_libraries_are_classed():
    answer = httpx.Response(429, request=httpx.Request("GET", "http://api"))
    assert raised(answer.raise_for_status) == THROTTLED
    database = sqlite3.connect(":memory:")
    database.execute("create table t (a not null)")
    assert raised(lambda: database.execute("insert into t values (null)")) == CALLER_ERROR
    with stand_ins.pay() as address, grpc.insecure_channel(address) as channel:
        assert raised(lambda: channel.unary_unary("/pay.Pay/Missing")(b"")) == {"status": 404}
        hang = channel.unary_unary("/pay.Pay/Hang")
        assert raised(lambda: hang(b"", timeout=0.05)) == {"status": 504}
        (abandoned := hang.future(b"")).cancel()
        assert raised(abandoned.result) == CANCELLED


class Broken(Exception):
    @property
    def response(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (asyncio.CancelledError(), CANCELLED),
        (concurrent.futures.CancelledError(), CANCELLED),
        (GeneratorExit(), CANCELLED),
        (TimeoutError(), FAILURE),
        (Broken(), FAILURE),
        (type("Taken", (sqlite3.IntegrityError,), {})(), CALLER_ERROR),
        (type("Error", (Exception,), {"sqlstate": "23505"})(), CALLER_ERROR),
    ],
)
def test_an_exception_is_classed_by_its_code_or_its_ancestry(error, outcome):
    assert outcomes.of_exception(error) == outcome
