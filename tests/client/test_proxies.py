"""Real proxies that follow a real server, by the recipes in the docs."""

import re
import shlex
import subprocess
from collections import Counter

import pytest
import requests

from monitor.client.nginx import Upstreams, members, render
from monitor.errors import SettingsError, TrustmonError, UnavailableError
from tests.inputs.logs.programs import HAProxy, Nginx, Proxy
from tests.inputs.recipes import command, recipe, run
from tests.servers import free_port, require, wait_until
from tests.servers.trustmon import Serve


@pytest.fixture
def server(tmp_path):
    agent = free_port()
    with Serve(tmp_path / "serve", "--agent-listen", f"127.0.0.1:{agent}") as server:
        server.agent = agent
        yield server


class Following(Proxy):
    """A proxy before two providers, with `trustmon tail` on its log."""

    def __init__(self, directory, server, *providers):
        super().__init__(directory, providers[0].address)
        self.server, self.providers, self.helpers = server, providers, []

    def __enter__(self):
        self.start()
        self.spawn(f"trustmon tail {self.access_log} --user edge --to {self.server.url}")
        return self

    def __exit__(self, *_):
        for helper in self.helpers:
            helper.kill()
            helper.wait()
        self.stop()

    def spawn(self, line):
        self.helpers.append(subprocess.Popen(command(line), cwd=self.directory))

    def statuses(self, count=100):
        url = f"http://{self.address}/app"
        return Counter(requests.get(url, timeout=60).status_code for _ in range(count))

    def share(self, provider):
        before = len(provider.requests)
        self.statuses()
        return (len(provider.requests) - before) / 100


class AgentHAProxy(Following):
    def command(self):
        self.access_log = self.log
        backend = recipe("HAProxy", "haproxy", "routing").replace("9481", str(self.server.agent))
        for number, provider in enumerate(self.providers, 1):
            backend = backend.replace(f"10.0.0.{number}:8080", provider.address)
        head = HAProxy.command(self)[-1].read_text().partition("backend app\n")[0]
        head = re.sub(r".*use_backend (dead|none).*\n", "", head)
        text = head + backend.replace("inter 1s", "inter 200ms")
        return [require("haproxy"), "-db", "-f", self.write("haproxy.cfg", text)]


class IncludingNginx(Following):
    logging = Nginx.logging

    def command(self):
        *words, file, _, _ = Nginx.command(self)
        text = re.sub(r"upstream app \{.*?\}", "include current.conf;", file.read_text())
        self.write(file.name, text.replace("master_process off;", ""))
        servers = "".join(f"server {each.address} max_fails=0;" for each in self.providers)
        for name in "upstreams.conf", "current.conf":
            self.write(name, f"upstream app {{ {servers} }}")
        self.words = [*map(str, words), str(file), "-e", "stderr"]
        return self.words


def leaves_and_returns(proxy, a, b):
    assert 0.4 < proxy.share(a) < 0.6
    a.fault = 500
    wait_until(lambda: proxy.statuses()[500] <= 6)
    assert wait_until(lambda: proxy.share(a)) <= 0.1
    a.fault = None
    wait_until(lambda: proxy.share(a) > 0.4)
    a.fault = b.fault = 500
    for _ in range(5):
        assert proxy.statuses().keys() == {500}  # with no server left it would answer 502 or 503


def test_haproxy_leaves_a_failing_server_returns_to_it_and_never_empties_a_backend(
    server, a, b, tmp_path
):
    with AgentHAProxy(tmp_path, server, a, b) as proxy:
        leaves_and_returns(proxy, a, b)


def test_nginx_does_the_same_with_the_file_that_is_kept_current(server, a, b, tmp_path):
    with IncludingNginx(tmp_path, server, a, b) as proxy:
        nginx = shlex.join(proxy.words)
        line = recipe("nginx", "sh", "routing").replace("/etc/nginx/conf.d/upstreams", "current")
        line += f" --server {server.url} --check '{nginx} -t' --reload '{nginx} -s reload'"
        run(command(line, "--once"), cwd=tmp_path)
        proxy.spawn(f"{line} --interval 0.2")
        leaves_and_returns(proxy, a, b)


SOURCE = """\ufeff# server 127.0.0.1:9 in a comment; {
upstream "app" {\r
    zone app 64k; server 127.0.0.1:1 weight=3 max_fails=2;  # the large one
    server 127.0.0.2;
    server
        unix:/run/a.sock backup;
}
server { listen 80; server_name "a;b{"; }
"""


class Advice:
    def __init__(self):
        self.answer = {"stale": None, "weights": {"127.0.0.1:1": 50, "127.0.0.2:80": 4, "x;}": 1}}

    def ask(self, *_):
        if not self.answer:
            raise UnavailableError("away")
        return self.answer


@pytest.fixture
def files(tmp_path):
    (tmp_path / "source").write_text(SOURCE)
    return tmp_path / "source", tmp_path / "out"


def weights(out):
    return [member.weight for member in members(out.read_text())]


def test_only_the_weights_of_a_file_change(files):
    assert Upstreams(*files, Advice(), None, [], []).update(pytest.fail)
    assert weights(files[1]) == [150, 4, 100]
    unweighted = [re.sub(rb" weight=\d+", b"", file.read_bytes()) for file in files]
    assert unweighted[0].decode("utf-8-sig") == unweighted[1].decode()
    assert render(SOURCE, {}) == SOURCE


def test_nginx_is_reloaded_for_a_large_move_or_an_edit_and_never_on_stale_scores(files):
    advice, notes = Advice(), []
    upstreams = Upstreams(*files, advice, None, [], [])
    assert upstreams.update(notes.append)
    advice.answer["weights"] = {"127.0.0.1:1": 55, "127.0.0.2:80": 2}
    assert not upstreams.update(notes.append)
    advice.answer = {"stale": "the disk is full", "weights": {"127.0.0.1:1": 1}}
    assert not upstreams.update(notes.append)
    advice.answer = None
    files[0].write_text(SOURCE.replace("zone", "server 127.0.0.3; zone"))
    assert upstreams.update(notes.append) and weights(files[1]) == [100, 150, 4, 100]
    assert [note.rpartition(": ")[2] for note in notes] == ["the disk is full", "away"]


@pytest.mark.parametrize("commands", [(["false"], ["touch", "reloaded"]), ([], ["no-such-nginx"])])
def test_a_file_that_nginx_does_not_take_is_put_back(files, commands, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files[1].write_text("as it was")
    with pytest.raises(TrustmonError, match="failed"):
        Upstreams(*files, Advice(), None, *commands).update(pytest.fail)
    assert files[1].read_text() == "as it was" and set(tmp_path.iterdir()) == set(files)


def test_the_source_is_never_overwritten_and_must_have_servers(files):
    with pytest.raises(SettingsError, match="another file"):
        Upstreams(files[0], files[0], Advice(), None, [], [])
    files[0].write_text("server 127.0.0.1;")
    with pytest.raises(SettingsError, match="no `upstream` block"):
        Upstreams(*files, Advice(), None, [], []).update(pytest.fail)
