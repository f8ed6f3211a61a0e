"""An upstream server that misbehaves as its path says, and a caller for a proxy before it."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers.process import HOST

SLOW, PATIENCE = 1.5, 0.3
UPGRADE = {  # the key and its answer are the example in RFC 6455
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    "Sec-WebSocket-Accept": "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=",
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.close_connection = True
        word = self.path.split("/")[-1]
        if word == "reset":
            return
        if word == "slow":
            time.sleep(SLOW)
        status = {"fail": 500, "missing": 404, "socket": 101}.get(word, 200)
        length = {"Content-Length": "100" if word == "cut" else "2", "Connection": "close"}
        with suppress(OSError):
            self.send_response(status)
            for name, value in (UPGRADE if status == 101 else length).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"ok")
        if word in ("socket", "cut"):
            time.sleep(PATIENCE / 3)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    """Gives its address."""
    with ThreadingHTTPServer((HOST, 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def visit(port, path):
    """Read the answer to its end. A caller of `slow` gives up first."""
    headers = UPGRADE if path.endswith("socket") else {"Connection": "close"}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection((HOST, port), 60) as connection:
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: shop\r\n{head}\r\n".encode())
        if path.endswith("slow"):
            time.sleep(PATIENCE)
            return
        with suppress(ConnectionError):
            while connection.recv(4096):
                pass
