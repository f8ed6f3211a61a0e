"""A Redis primary and its replica, behind one address."""

import select
import socket
import socketserver
import threading
from contextlib import ExitStack, suppress

from tests.servers.process import HOST, wait_until
from tests.servers.redis import Redis


class ReplicatedRedis(ExitStack):
    """As with a DNS name or a Kubernetes service, only new connections follow a failover."""

    def __init__(self, directory):
        super().__init__()
        options = {"repl-diskless-sync-delay": 0}
        self.primary, self.replica = (Redis(directory / name, options=options) for name in "ab")

    def __enter__(self):
        for server in (self.primary, self.replica):
            self.enter_context(server)
        relay = self.enter_context(socketserver.ThreadingTCPServer((HOST, 0), self._relay))
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        self.callback(relay.shutdown)
        self.url = f"redis://{HOST}:{relay.server_address[1]}"
        self.replica.client().replicaof(HOST, self.primary.port)
        return self

    def wait_for_replica(self):
        """Until it has all that was written so far."""
        primary, replica = self.primary.client(), self.replica.client()
        wait_until(lambda: replica.info()["master_link_status"] == "up")
        written = primary.info()["master_repl_offset"]
        wait_until(lambda: replica.info()["slave_repl_offset"] >= written)

    def fail_over(self):
        """Promote the replica. The old primary stays up, and follows it."""
        self.replica.client().replicaof("NO", "ONE")
        self.primary, self.replica = self.replica, self.primary
        self.replica.client().replicaof(HOST, self.primary.port)

    def _relay(self, client, *_):
        with suppress(OSError), socket.create_connection((HOST, self.primary.port)) as server:
            other = {client: server, server: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)
