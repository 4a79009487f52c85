// Anthropic's streaming API on loopback, where the test says each piece of an answer when it likes.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/** Gives what `look` gives, as soon as that is truthy. */
export async function until(look) {
  for (const began = performance.now(); performance.now() - began < 60_000; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`This never held: ${look}`);
}

/** `answer(n)` waits for the nth request, from 1, and gives its `Answer`. */
export async function startSteered(t) {
  const answers = [];
  const server = createServer(async (incoming, outgoing) => {
    await incoming.toArray();
    answers.push(new Answer(outgoing, answers.length + 1));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, answers, answer: (n) => until(() => answers[n - 1]) };
}

class Answer {
  #outgoing;
  #serial;
  #index = -1;
  #open;
  #stop = "end_turn";

  constructor(outgoing, serial) {
    [this.#outgoing, this.#serial] = [outgoing, serial];
  }

  say(text) {
    if (this.#open !== "text") this.#block({ type: "text", text: "" });
    return this.#delta({ type: "text_delta", text });
  }

  think(thinking) {
    if (this.#open !== "thinking") this.#block({ type: "thinking", thinking: "" });
    return this.#delta({ type: "thinking_delta", thinking });
  }

  call(name) {
    this.#stop = "tool_use";
    this.#block({ type: "tool_use", id: `call_${this.#serial}_${this.#index + 1}`, name, input: {} });
    return this.#delta({ type: "input_json_delta", partial_json: "{}" });
  }

  end() {
    this.#closeBlock();
    this.#send({ type: "message_delta", delta: { stop_reason: this.#stop }, usage: { output_tokens: 9 } });
    this.#send({ type: "message_stop" });
    this.#outgoing.end();
  }

  /** As a status, or as an event if the stream has begun. */
  fail(status, message) {
    const error = { type: "error", error: { type: status < 500 ? "invalid_request_error" : "api_error", message } };
    if (this.#outgoing.headersSent) this.#send(error);
    else this.#outgoing.writeHead(status, { "content-type": "application/json" }).write(JSON.stringify(error));
    this.#outgoing.end();
  }

  #block(block) {
    if (this.#index < 0) {
      this.#outgoing.writeHead(200, { "content-type": "text/event-stream" });
      const message = { id: `msg_${this.#serial}`, type: "message", role: "assistant", model: "claude-sonnet-4-5" };
      this.#send({ type: "message_start", message: { ...message, content: [], usage: { input_tokens: 20 } } });
    }
    this.#closeBlock();
    this.#open = block.type;
    this.#send({ type: "content_block_start", index: ++this.#index, content_block: block });
  }

  #closeBlock() {
    if (this.#open === "thinking") this.#delta({ type: "signature_delta", signature: "signed" });
    if (this.#open) this.#send({ type: "content_block_stop", index: this.#index });
  }

  #delta(delta) {
    return this.#send({ type: "content_block_delta", index: this.#index, delta });
  }

  #send(event) {
    this.#outgoing.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    return this;
  }
}
