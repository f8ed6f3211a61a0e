import pytest

from tests.servers.trustmon import Serve


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("serve")) as server:
        yield server
