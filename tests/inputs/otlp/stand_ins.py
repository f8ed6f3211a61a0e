"""Local servers for `instrumented.py` to call. What is asked for by name says how they answer."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc

TOKENS, FIRST_TOKEN = 17, 0.2
STATUSES = {"missing": 404, "invalid": 400, "limited": 429, "broken": 503}
CODES = {
    "Missing": grpc.StatusCode.NOT_FOUND,
    "Broken": grpc.StatusCode.UNAVAILABLE,
    "Cancelled": grpc.StatusCode.CANCELLED,
}


class Web(BaseHTTPRequestHandler):
    """A web service, and OpenAI's chat API. It keeps the exports that it is sent."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.path == "/v1/traces":
            self.server.exports.append(body)
        path = self.path.partition("?")[0]
        asked = json.loads(body)["model"] if path == "/chat/completions" else path[1:]
        if asked in ("hang", "linger"):
            self.server.closing.wait()
            return
        self.send_response(STATUSES.get(asked, 200))
        streamed = asked == "streamed"
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        text = {"role": "assistant", "content": "Hi"}
        choice = {"index": 0, "finish_reason": "stop", "delta" if streamed else "message": text}
        usage = {"prompt_tokens": 3, "completion_tokens": TOKENS, "total_tokens": 3 + TOKENS}
        answer = json.dumps({"id": "1", "model": asked, "choices": [choice], "usage": usage})
        if streamed:
            time.sleep(FIRST_TOKEN)
            answer = f"data: {answer}\n\ndata: [DONE]\n\n"
        self.wfile.write(answer.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Web) as server:
        server.exports, server.closing = [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class Pay(grpc.GenericRpcHandler):
    def service(self, details):
        method = details.method.rpartition("/")[2]

        def answer(_, context):
            if method in CODES:
                context.abort(CODES[method], "")
            if method == "Hang":
                ended = threading.Event()
                if context.add_callback(ended.set):
                    ended.wait(60)
            return b""

        if method == "Watch":
            return grpc.unary_stream_rpc_method_handler(lambda *_: iter([b"", b""]))
        return grpc.unary_unary_rpc_method_handler(answer)


@contextmanager
def pay():
    """A gRPC server. Gives its address."""
    server = grpc.server(ThreadPoolExecutor(4), [Pay()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0).wait()
