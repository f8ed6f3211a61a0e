import requests

from tests.servers.trustmon import Serve

TYPO = "pay/ámbar?x=1&y"


def test_a_deleted_service_stays_gone_through_a_crash(trustmon, tmp_path):
    with Serve(tmp_path) as server:
        calls = [{"service": name, "response_time": 0.1} for name in ("pay", TYPO)]
        assert requests.post(f"{server.url}/v1/invocations", json=calls, timeout=120).ok
        done = trustmon("service", "delete", TYPO, "--server", server.url)
        assert done.stdout == f"Deleted {TYPO}\n"
        server.kill()
        server.start()
        for route in ("/v1/services", "/v1/report"):
            assert [row["service"] for row in server.get(route)["services"]] == ["pay"]
        again = trustmon("service", "delete", TYPO, "--server", server.url)
        assert again.returncode == 1 and "no call to a service named" in again.stderr
