"""A chat that never outgrows its window, with `turnlog serve` and Python's standard library alone.

    turnlog serve &
    python3 conversation.py my-thread --endpoint http://127.0.0.1:8080 --model qwen3 --window 8192

Each line of input is a message. Run it again with the same thread to go on.
"""

import argparse
import json
import os
import sys
import time
import uuid
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

ATTEMPTS_MAX = 3
PAUSES_SECONDS = [0.1, 1, 5]


def call(method, url, body, token, headers=None):
    headers = {"content-type": "application/json", **(headers or {})}
    if token:
        headers["authorization"] = f"Bearer {token}"
    with urlopen(Request(url, json.dumps(body).encode(), headers, method=method), timeout=600) as response:
        return json.load(response)


class Conversation:
    def __init__(self, options):
        self.endpoint = options.endpoint
        self.url = f"{options.turnlog}/v1/sessions/{quote(options.thread, safe='')}"
        settings = {"dialect": "openai-chat", "model": options.model, "window": options.window}
        self.turnlog("", {"settings": settings}, "PUT")

    def turnlog(self, route, body, method="POST"):
        """An answer may be lost after its write has landed. Under one key, all attempts have one effect."""
        headers = {"idempotency-key": str(uuid.uuid4())}
        for pause in [*PAUSES_SECONDS, None]:
            try:
                return call(method, self.url + route, body, os.environ.get("TURNLOG_TOKEN"), headers)
            except (OSError, HTTPException) as failure:
                is_final = isinstance(failure, HTTPError) and failure.code < 500 and failure.code != 429
                if is_final or pause is None:
                    raise
                time.sleep(pause)

    def say(self, text):
        self.turnlog("/append", {"messages": {"role": "user", "content": text}})
        for _ in range(ATTEMPTS_MAX):
            request = self.turnlog("/prepare", {})
            url, basis = self.endpoint + request["path"], request["basis"]
            try:
                response = call("POST", url, request["body"], os.environ.get("MODEL_KEY"), request["headers"])
            except HTTPError as refusal:
                error = {"status": refusal.code, "message": refusal.read().decode()}
                if not self.turnlog("/recover", {"error": error, "basis": basis})["retry"]:
                    break
            else:
                return self.turnlog("/append-response", {"response": response, "basis": basis})["text"]
        sys.exit(f"The model refused: {error['message']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("thread")
    parser.add_argument("--turnlog", default="http://127.0.0.1:8787")
    parser.add_argument("--endpoint", required=True, help="an OpenAI-compatible server, without /v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--window", type=int)
    conversation = Conversation(parser.parse_args())
    for line in sys.stdin:
        if line.strip():
            print(conversation.say(line.strip()), flush=True)


if __name__ == "__main__":
    main()
