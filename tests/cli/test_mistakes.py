from importlib.metadata import version
from pathlib import Path

import pytest

from monitor.inputs.logs.catalog import LOG_FORMAT
from tests.servers import free_port


def test_the_usual_ways_to_ask_for_help_and_the_version_work(trustmon):
    assert trustmon("--version").stdout == f"trustmon {version('trustmon')}\n"
    assert "Usage: trustmon config check" in trustmon("config", "check", "-h").stdout


@pytest.mark.parametrize("command", [["objectives", "suggest"], ["explain", "a"]])
def test_an_address_with_no_scheme_is_a_server_and_its_absence_gets_advice(trustmon, command):
    done = trustmon(*command, f"127.0.0.1:{free_port()}")
    assert done.returncode == 1
    assert "Connection refused; start `trustmon serve`" in done.stderr


def test_nginx_s_default_log_gets_the_documented_format_to_paste(trustmon, tmp_path):
    log = tmp_path / "access.log"
    log.write_text('127.0.0.1 - - [01/Jan/2024:00:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "-"\n')
    assert LOG_FORMAT in trustmon("config", "preview", log).stderr
    assert LOG_FORMAT in (Path(__file__).parents[2] / "docs" / "logs.md").read_text()
