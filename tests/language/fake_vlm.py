"""A real HTTP server on loopback that speaks Chat Completions from a script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An answer as it is sent. Until the server stops, `stall` sends nothing and `trickle` a byte at a time."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    stall: bool = False
    trickle: bool = False


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    usage = {"prompt_tokens": 1200, "completion_tokens": 30, "total_tokens": 1230}
    return Raw(
        {"id": "fake", "object": "chat.completion", "created": 0, "model": "fake", "choices": [choice], "usage": usage}
    )


def failure(status, message, code=None, **headers):
    return Raw({"error": {"message": message, "type": code, "code": code}}, status, headers)


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class FakeVlm:
    """`with FakeVlm("p1 = p3 + [0, 0, 0]", "Done.") as vlm:`, then give `vlm.env` to the code under test.

    Each answer is a text, a `Raw`, or a function from the request's JSON to either. The last one is repeated.
    """

    def __init__(self, *answers):
        self.answers, self.requests = list(answers), []
        self.stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {
            "KEYPLAN_VLM_MODEL": "fake-vlm",
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": "sk-fake-0123456789",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        self.requests.append(request)
        answer = self.answers[min(len(self.requests), len(self.answers)) - 1]
        answer = answer(request) if callable(answer) else answer
        return completion(answer) if isinstance(answer, str) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fake = self.server.fake
        raw = fake.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if raw.stall:
            fake.stopping.wait()
            return
        is_text = isinstance(raw.body, str)
        body = (raw.body if is_text else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        headers = {"Content-Type": "text/html" if is_text else "application/json", **raw.headers}
        for name, value in {**headers, "Content-Length": 10**6 if raw.trickle else len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        try:
            while raw.trickle and not fake.stopping.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write(body)
        except ConnectionError:
            return

    def log_message(self, *_):
        """Tests stay quiet."""
