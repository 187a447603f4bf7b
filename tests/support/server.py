"""An OpenAI-compatible server on loopback, for tests that use the real client."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .models import digest, tokens

DROP = "drop the connection"
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


class OpenAIServer(ThreadingHTTPServer):
    """Serves chat, completions and embeddings, and keeps each request's body in `requests`.

    It replies with `answer(prompt)`, after first meeting one request with each of `faults`:
    an HTTP status or DROP.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer=digest):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.faults, self.requests = answer, [], []
        self.finish_reason = "stop"
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def chat_model(self, **fields):
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(**{"base_url": self.url, "api_key": "local", "model": "fake", **fields})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == DROP:
            return
        if fault:
            # OpenAI's 401 repeats the key.
            key = self.headers["Authorization"].split()[-1]
            message = f"Incorrect API key provided: {key}" if fault == 401 else "try again"
            self.send(json.dumps({"error": {"message": message}}), fault)
        elif "/embeddings" in self.path:
            self.send(json.dumps(embeddings(body)))
        elif body.get("stream"):
            events = [json.dumps(chunk) for chunk in self.chunks(body)] + ["[DONE]"]
            self.send("".join(f"data: {event}\n\n" for event in events), kind="text/event-stream")
        else:
            choices = [
                {"index": index, "finish_reason": self.server.finish_reason, **choice(text, body)}
                for index, text in enumerate(self.replies(body))
            ]
            self.send(json.dumps({**envelope(body), "choices": choices, "usage": USAGE}))

    def replies(self, body):
        if "messages" in body:
            prompts = ["\n".join(str(message["content"]) for message in body["messages"])]
        else:
            prompts = body["prompt"] if isinstance(body["prompt"], list) else [body["prompt"]]
        return [self.server.answer(prompt) for prompt in prompts for _ in range(body.get("n", 1))]

    def chunks(self, body):
        parts = [(token, None) for token in tokens(self.replies(body)[0])]
        for token, reason in [*parts, ("", self.server.finish_reason)]:
            delta = {"index": 0, "finish_reason": reason, **choice(token, body, "delta")}
            yield {**envelope(body), "choices": [delta]}

    def send(self, text, status=200, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())


def envelope(body):
    return {"id": "reply", "object": "chat.completion", "created": 0, "model": body["model"]}


def choice(text, body, field="message"):
    if "messages" in body:
        return {field: {"role": "assistant", "content": text}}
    return {"text": text, "logprobs": None}


def embeddings(body):
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    vectors = [[str(text).lower().count(letter) + 0.5 for letter in "etaoinsh"] for text in texts]
    data = [{"index": i, "object": "embedding", "embedding": v} for i, v in enumerate(vectors)]
    return {"object": "list", "model": body["model"], "data": data, "usage": USAGE}
