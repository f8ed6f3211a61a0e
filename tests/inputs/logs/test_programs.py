"""The logs of the real programs, as they write them for calls whose ends are known."""

import subprocess
import time

import pytest
import requests

from tests.inputs.logs.programs import HAProxy, IngressNginx, Nginx, Traefik
from tests.inputs.logs.reading import outcome, read
from tests.inputs.logs.stand_in import PATIENCE, SLOW, stand_in, visit
from tests.servers import free_port, require, wait_until
from tests.servers.install import install

ENDS = {
    "/app/users/42?key=hunter2": ("GET /app/users/{id}", "app", "good"),
    "/app/fail": ("GET /app/fail", "app", "failed"),
    "/app/missing": ("GET /app/missing", "app", "unjudged"),
    "/app/socket": ("GET /app/socket", "app", "untimed"),
    "/app/reset": ("GET /app/reset", "app", "failed"),
    "/dead": ("GET /dead", "dead", "failed"),
    "/none": ("GET /none", "none", "no_upstream"),
    "/app/slow": ("GET /app/slow", "app", "cancelled"),
}


@pytest.fixture
def upstream():
    with stand_in() as address:
        yield address


@pytest.mark.parametrize(
    "program", [Nginx, IngressNginx, HAProxy, pytest.param(Traefik, marks=pytest.mark.slow)]
)
def test_a_proxy_s_log_tells_how_each_call_ended(program, upstream, tmp_path):
    def log():
        return read(*proxy.access_log.read_bytes().splitlines())

    began = time.time()
    if program is Traefik:
        install(["traefik"])
    with program(tmp_path, upstream) as proxy:
        wait_until(lambda: requests.get(f"http://{proxy.address}/app/ready", timeout=60).ok)
        for path in "/unrouted", *ENDS:
            visit(proxy.port, path)
        wait_until(lambda: len(log().calls) > len(ENDS))
    batch = log()
    calls = {call["operation"]: call for call in batch.calls.to_pylist()}
    del calls["GET /app/ready"]
    ends = {(name, c["group"].removesuffix("@file"), outcome(c)) for name, c in calls.items()}
    assert ends == set(ENDS.values())
    assert set(batch.skipped) == {"answered by the proxy itself"} and not batch.rejections
    assert PATIENCE / 2 < calls["GET /app/slow"]["response_time"] < SLOW
    assert all(call["time"] > began - 1 and not call.get("ahead") for call in calls.values())


def load_test_ends(results):
    batch = read(*results.read_bytes().splitlines())
    assert not batch.rejections
    return batch.calls.to_pylist()


@pytest.mark.slow
@pytest.mark.parametrize("output", ["csv", "json"])
def test_k6_s_results_hold_one_call_for_each_request(output, upstream, tmp_path):
    install(["k6"])
    (tmp_path / "test.js").write_text(f"""
        import http from "k6/http";
        export default function () {{
            for (const path of ["users/42?key=1", "fail", "reset", "slow"])
                http.get("http://me:hunter2@{upstream}/" + path);
            http.get("http://{upstream}/missing", {{
                tags: {{name: "Probe"}}, responseCallback: http.expectedStatuses(404)
            }});
        }}""")
    options = "--quiet", "--no-usage-report", "--address=", f"--out={output}=results"
    subprocess.run([require("k6"), "run", *options, "test.js"], cwd=tmp_path, check=True)
    calls = load_test_ends(tmp_path / "results")
    assert [(call["service"], call["operation"], outcome(call)) for call in calls] == [
        (upstream, "GET /users/{id}", "good"),
        (upstream, "GET /fail", "failed"),
        (upstream, "GET /reset", "failed"),
        (upstream, "GET /slow", "good"),
        ("Probe", None, "good"),
    ]
    assert SLOW <= calls[3]["response_time"] < 100 * SLOW


@pytest.mark.slow
def test_jmeter_s_results_hold_one_call_for_each_sample(upstream, tmp_path):
    install(["jmeter"])
    urls = {word: f"{upstream}/{word}" for word in ("slow", "fail", "missing")}
    samplers = "".join(
        f"""<HTTPSamplerProxy guiclass="HttpTestSampleGui" testname="{label}">
          <stringProp name="HTTPSampler.path">http://{url}</stringProp>
          <stringProp name="HTTPSampler.method">GET</stringProp>
        </HTTPSamplerProxy><hashTree/>"""
        for label, url in (urls | {"closed, port": f"127.0.0.1:{free_port()}/"}).items()
    )
    (tmp_path / "plan.jmx").write_text(f"""<jmeterTestPlan version="1.2" properties="5.0"><hashTree>
        <TestPlan guiclass="TestPlanGui" testname="Plan"/><hashTree>
          <ThreadGroup guiclass="ThreadGroupGui" testname="Threads">
            <intProp name="ThreadGroup.num_threads">1</intProp>
            <elementProp name="ThreadGroup.main_controller" elementType="LoopController">
              <intProp name="LoopController.loops">1</intProp>
              <boolProp name="LoopController.continue_forever">false</boolProp>
            </elementProp>
          </ThreadGroup><hashTree>{samplers}</hashTree>
        </hashTree></hashTree></jmeterTestPlan>""")
    began = time.time()
    options = "-n", "-t", "plan.jmx", "-l", "results", "-Jjmeterengine.nongui.port=0"
    subprocess.run([require("jmeter"), *options], cwd=tmp_path, check=True)
    calls = load_test_ends(tmp_path / "results")
    assert [(call["service"], call["status"], outcome(call)) for call in calls] == [
        ("slow", 200, "good"),
        ("fail", 500, "failed"),
        ("missing", 404, "failed"),
        ("closed, port", None, "failed"),
    ]
    assert began + SLOW < calls[0]["time"] <= calls[1]["time"] and calls[0]["response_time"] >= SLOW
