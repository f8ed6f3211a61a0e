import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["tests.servers.fixtures"]

REAL_DATA = Path(os.environ.get("TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real measurements, which is kept outside the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("no real measurements: point TEST_DATA at their folder")
    return REAL_DATA


@pytest.fixture(scope="session")
def trustmon():
    """Run the command line to its end, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "monitor", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run
