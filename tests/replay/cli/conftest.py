import pytest
from typer.testing import CliRunner

from monitor.cli import build_app


@pytest.fixture(scope="session")
def run():
    """Run a command in this process, which spares loading the kernels each time."""
    app, runner = build_app(), CliRunner()

    def run(*arguments, code=0):
        result = runner.invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
