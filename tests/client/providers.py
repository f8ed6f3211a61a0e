"""Endpoints on loopback that speak OpenAI's API, and misbehave on cue."""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

WORDS = ["Tea", " is", " ready"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        provider, body = self.server, self.read()
        provider.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        fault = provider.faults.pop(0) if provider.faults else provider.fault
        if fault in ("hang", "reset"):
            provider.released.wait(60 * (fault == "hang"))
            self.close_connection = True
        elif isinstance(fault, int):
            self.send(fault, b'{"error": {"message": "no"}}')
        elif b'"stream":true' in body.replace(b" ", b""):
            self.stream(fault, b"include_usage" in body)
        else:
            message = {"role": "assistant", "content": provider.name}
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            self.send(200, json.dumps(document("chat.completion", choices, tokens=42)).encode())

    do_GET = do_POST = do_PUT = serve

    def read(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def send(self, status, body):
        if self.server.headers.get("Content-Encoding"):
            body = gzip.compress(body)
        self.begin(status, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | self.server.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def stream(self, fault, with_usage):
        """`cut` drops the connection midway, `short` ends the body, and `error` says why."""
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self.chunk(b": waiting\n\n")
        self.server.released.wait(0.05)
        for word in WORDS:
            last = word == WORDS[-1]
            if last and fault == "cut":
                self.close_connection = True
                return
            if last and fault:
                self.server.released.wait(60 * (fault == "stall"))
                if fault == "error":
                    self.event({"error": {"message": "overloaded"}})
                break
            choice = {
                "index": 0,
                "delta": {"content": word},
                "finish_reason": (last and "stop") or None,
            }
            self.event(document("chat.completion.chunk", [choice]))
            self.server.released.wait(0.02)
        else:
            if with_usage:
                self.event(document("chat.completion.chunk", [], tokens=42))
            self.chunk(b"data: [DONE]\n\n")
        self.chunk(b"")

    def event(self, data):
        self.chunk(b"data: %s\n\n" % json.dumps(data).encode())

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


def document(kind, choices, tokens=None):
    usage = tokens and {"prompt_tokens": 1, "completion_tokens": tokens, "total_tokens": tokens + 1}
    return {
        "id": "1",
        "object": kind,
        "created": 1,
        "model": "m",
        "choices": choices,
        "usage": usage,
    }


class Provider(ThreadingHTTPServer):
    """`faults` befall its next requests and `fault` all others: a status, `hang` or `reset`."""

    request_queue_size = 128

    def __init__(self, name):
        super().__init__(("127.0.0.1", 0), Handler)
        self.name, self.address = name, f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.requests, self.faults, self.fault, self.headers = [], [], None, {}
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()
