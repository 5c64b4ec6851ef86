"""An OpenAI-compatible server on loopback, whose behaviour a test replaces piece by piece."""

import http.server
import json
import ssl
import threading

ESSAY = "The first of them were built long ago, and people have relied on their work ever since."
KNOWLEDGE = {"France": "Paris", "17 + 25": "42", "banana": "Yellow.", "ship": "Marigold", "hello": "Hello"}


def is_timed(prompt):
    return "essay" in prompt


def right_answer(prompt):
    return next((answer for word, answer in KNOWLEDGE.items() if word in prompt), ESSAY)


def event(delta=None, finish=None):
    return f"data: {json.dumps({'choices': [{'delta': delta or {}, 'finish_reason': finish}]})}\n\n"


def events(text, field="content", finish="stop"):
    words = text.split(" ")
    yield event({"role": "assistant", "content": ""})
    for number, word in enumerate(words):
        yield event({field: f" {word}" if number else word})
    yield event(finish=finish)
    yield f"data: {json.dumps({'choices': [], 'usage': {'completion_tokens': len(words)}})}\n\n"
    yield "data: [DONE]\n\n"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send(self, status, body, **headers):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, parts, cut=False):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for part in map(str.encode, parts):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.close_connection = cut
        self.wfile.write(b"" if cut else b"0\r\n\r\n")

    def do_GET(self):
        self.server.seen.append((self.path, self.headers, None))
        self.server.on_models(self)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers, body))
        self.body = body
        self.server.on_chat(self, body["messages"][0]["content"] if "messages" in body else body["prompt"])


class ChatServer(http.server.ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(
        self, answer=right_answer, models=("tiny",), on_chat=None, on_models=None, certificate=None, port=0
    ):
        super().__init__(("127.0.0.1", port), Handler)
        listing = {"data": [{"id": name} for name in models]}
        self.on_models = on_models or (lambda request: request.send(200, listing))
        self.on_chat = on_chat or (lambda request, prompt: request.stream(events(answer(prompt))))
        self.seen = []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """gpuvet hangs up on a misbehaving server, as it should."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
