import asyncio
import time

import pytest

from monitor.errors import SettingsError
from monitor.inputs.validation import validate
from monitor.serve.agent import Agent
from monitor.serve.app import build_app
from monitor.settings import Settings
from tests.servers import free_port

READ, REPORT = "r" * 16, "w" * 16


def calls():
    columns = {"service": ["app/one", "app/two", "my three"] * 50, "ok": [True, False, True] * 50}
    columns |= {"group": "app", "response_time": 0.1}
    return validate(columns, Settings().inputs, time.time())


async def ask(port, line):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(line if isinstance(line, bytes) else f"{line}\n".encode())
    answer = (await reader.readline()).decode()
    writer.close()
    return answer


@pytest.fixture
def start(start_server, no_scoring):
    async def start(alerts=None, **serve):
        port = free_port()
        serve["agent_listen"] = f"127.0.0.1:{port}"
        server = await start_server(serve=serve, alerts=alerts or {})
        await server.backend.submit(calls())
        return port

    return start


async def test_it_answers_with_a_percentage_that_is_never_zero(start):
    port = await start()
    lines = "app one", "app app/one\r", "app 'my three' user=edge", "app two"
    assert [await ask(port, line) for line in lines] == ["100%\n"] * 3 + ["2%\n"]


async def test_what_it_cannot_answer_gets_one_line_that_changes_nothing(start):
    port = await start()
    lines = ["", "app", "app four", "other one", "ungrouped one", "app 'one", "app one down"]
    for line in [*lines, "app one colour=red", "GET / HTTP/1.1", b"\xff \xff\n", "x" * 5000]:
        assert (await ask(port, line)).startswith("# ")


async def test_stale_scores_change_nothing(start):
    port = await start(alerts={"stream_timeout": 0.01})
    await asyncio.sleep(0.05)
    assert (await ask(port, "app two")).startswith("# the scores are stale")


async def test_once_there_are_tokens_it_needs_the_one_that_reads(start):
    port = await start(read_token=READ, report_token=REPORT)
    assert await ask(port, f"app one token={READ}") == "100%\n"
    for token in "", "token=", f"token={REPORT}":
        assert await ask(port, f"app one {token}") == "# add token=READ_TOKEN to the line\n"


async def test_a_report_token_alone_lets_no_one_read(start):
    assert (await ask(await start(report_token=REPORT), "app one")).startswith("# add token")


def test_beyond_loopback_it_needs_tokens():
    with pytest.raises(SettingsError, match="needs tokens"):
        build_app(None, Settings(serve={"agent_listen": "0.0.0.0:9481"}))


async def test_a_port_that_is_taken_names_the_option(start):
    listen = f"127.0.0.1:{await start()}"
    with pytest.raises(SettingsError, match="--agent-listen"):
        await anext(Agent(None, Settings(), listen).run(None))
